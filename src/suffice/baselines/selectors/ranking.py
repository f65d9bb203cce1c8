"""The base of the selector baselines, which score every column and keep the k best."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from suffice.selection.base import ScaledRows
from suffice.selection.inputs.sample import Sample
from suffice.selection.scoring import ScoringSelector
from suffice.selection.tuning import linear_error, tune
from suffice.support.arrays import Array, Index
from suffice.support.checks import check_choice, check_count, check_number
from suffice.support.errors import InputError

Scorer = Callable[[float], NDArray[Any]]

_COUNTS = ("n_neighbors", "n_clusters", "rounds", "steps", "batch_size")
_POSITIVE = ("penalty", "regression_weight", "learning_rate")
_SHARES = ("explained", "mixing")


@dataclass(eq=False, repr=False)
class RankingSelector(ScoringSelector):
    """A subclass implements ``_scores``, and adds its settings as dataclass fields."""

    k: int = 10
    _: KW_ONLY
    scale: bool = True
    random_state: Any = 0
    ignore: Any = None
    keep: Any = None
    categorical: Any = None
    missing: Any = None

    _choices: ClassVar[dict[str, tuple[Any, ...]]] = {}
    _tuned: ClassVar[str | None] = None
    _most_rows: ClassVar[int | None] = None
    _most_columns: ClassVar[int | None] = None

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        """Score each column of ``rows``, higher being better.

        The columns are centred float32, none is constant, and their mean variance is 1.
        """
        raise NotImplementedError

    def _read(self, X: Any, y: Any = None, batches: Any = None) -> Sample:
        sample, method = super()._read(X), type(self).__name__
        for count, most, what in (
            (len(sample), self._most_rows, "rows"),
            (sample.parts.width, self._most_columns, "columns"),
        ):
            if most is not None and count > most:
                raise InputError(
                    f"{method} handles at most {most:,} {what}, and there are {count:,}. "
                    f"Use fewer {what}, or ColumnSelector."
                )
        return sample

    def _check_settings(self) -> None:
        for name in (field.name for field in fields(self)):
            value = getattr(self, name)
            if name in self._choices:
                check_choice(name, value, self._choices[name])
            elif name in _COUNTS:
                check_count(name, value)
            elif name in _POSITIVE + _SHARES and not (name == self._tuned and value == "auto"):
                share = name in _SHARES
                check_number(name, value, zero=share, most=1 if share else np.inf)

    def _rank(self, rows: ScaledRows) -> Index:
        matrix, spread = _varying(rows.matrix)
        rng = np.random.default_rng(rows.seed)
        k = min(rows.k, matrix.shape[1])
        return self._keep_scores(rows, spread(self._scores(matrix, k, rng) if k else []))

    def _keep_scores(self, rows: ScaledRows, scores: Array) -> Index:
        best = np.full(rows.n_features, np.nan)
        np.fmax.at(best, rows.owner, scores)
        self._set_scores(best)
        return rows.best_first(scores)


class TunedSelector(RankingSelector):
    """A baseline whose setting ``_tuned`` may be ``"auto"``, for the best value in ``_grid``."""

    _tuned: ClassVar[str] = "penalty"
    _grid: ClassVar[tuple[float, ...]]

    def _scorer(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> Scorer:
        """Do what all values of the setting share, and return the rest of ``_scores``."""
        raise NotImplementedError

    def _rank(self, rows: ScaledRows) -> Index:
        value = getattr(self, self._tuned)
        if value == "auto":
            value = tune(self._tuned, self._grid, rows, self._judge)
        setattr(self, f"{self._tuned}_", float(value))
        return self._keep_scores(rows, self._prepare(rows)(value))

    def _prepare(self, rows: ScaledRows) -> Scorer:
        matrix, spread = _varying(rows.matrix)
        if matrix.size == 0:
            return lambda value: spread([])
        scorer = self._scorer(
            matrix, min(rows.k, matrix.shape[1]), np.random.default_rng(rows.seed)
        )
        return lambda value: spread(scorer(value))

    def _judge(self, rows: ScaledRows, validation: Array) -> Callable[[float], float]:
        scorer = self._prepare(rows)

        def error(value: float) -> float:
            return linear_error(rows, rows.best_first(scorer(value))[: rows.k], validation)

        return error


def _varying(matrix: Array) -> tuple[NDArray[np.float32], Callable[[Any], Array]]:
    """Drop the constant columns. Also return the function that puts NaN in their places."""
    varies = np.ptp(matrix, axis=0) > 0
    kept = matrix[:, varies]
    kept -= kept.mean(axis=0)
    if kept.size:
        kept /= kept.std()

    def spread(scores: Any) -> Array:
        everywhere = np.full(len(varies), np.nan)
        everywhere[varies] = scores
        return everywhere

    return np.ascontiguousarray(kept, dtype=np.float32), spread
