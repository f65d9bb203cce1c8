"""The base of the selector baselines, which score every column and keep the k best."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from suffice.selection.scoring import ScaledRows, ScoringSelector, linear_error, tune
from suffice.support.arguments import Keys, Missing, Seed, check_choice, check_count, check_number
from suffice.support.arrays import Array
from suffice.support.errors import InputError

ScoresAt = Callable[[float], NDArray[Any]]

_COUNTS = ("n_neighbors", "n_clusters", "rounds", "steps", "batch_size")
_POSITIVE = ("penalty", "regression_weight", "learning_rate")
_SHARES = ("explained", "mixing")


@dataclass(eq=False, repr=False)
class RankingSelector(ScoringSelector):
    """A subclass implements ``_scores``, and adds its settings as dataclass fields."""

    k: int = 10
    _: KW_ONLY
    scale: bool | None = None
    random_state: Seed = 0
    ignore: Keys = None
    keep: Keys = None
    categorical: Keys = None
    missing: Missing = None

    _choices: ClassVar[dict[str, tuple[Any, ...]]] = {}
    _tuned: ClassVar[str | None] = None
    _most_rows: ClassVar[int | None] = None
    _most_columns: ClassVar[int | None] = None

    def _scores(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> NDArray[Any]:
        """Score each column of ``rows``, higher being better.

        The columns are centred float32, none is constant, and their mean variance is 1.
        """
        raise NotImplementedError

    def check_settings(self, n_rows: int, width: int) -> None:
        sizes = (n_rows, self._most_rows, "rows"), (width, self._most_columns, "columns")
        for count, most, what in sizes:
            if most is not None and count > most:
                raise InputError(
                    f"{type(self).__name__} handles at most {most:,} {what}, and there are "
                    f"{count:,}. Use fewer {what}, or ColumnSelector."
                )
        for name in (field.name for field in fields(self)):
            value = getattr(self, name)
            if name in self._choices:
                check_choice(name, value, self._choices[name])
            elif name in _COUNTS:
                check_count(name, value)
            elif name in _POSITIVE + _SHARES and not (name == self._tuned and value == "auto"):
                share = name in _SHARES
                check_number(name, value, zero=share, most=1 if share else np.inf)

    def score_features(self, rows: ScaledRows) -> Array:
        matrix, k, by_feature = _varying(rows)
        return by_feature(self._scores(matrix, k, np.random.default_rng(rows.seed)) if k else [])


class TunedSelector(RankingSelector):
    """A baseline whose setting ``_tuned`` may be ``"auto"``, for the best value in ``_grid``."""

    _tuned: ClassVar[str] = "penalty"
    _grid: ClassVar[tuple[float, ...]]

    def _scorer(self, rows: NDArray[Any], k: int, rng: np.random.Generator) -> ScoresAt:
        """Do the work that all values share, and return the map from a value to the scores."""
        raise NotImplementedError

    def score_features(self, rows: ScaledRows) -> Array:
        value = getattr(self, self._tuned)
        if value == "auto":
            value = tune(self._tuned, self._grid, rows, self._validation_error)
        setattr(self, f"{self._tuned}_", float(value))
        return self._feature_scores(rows)(value)

    def _feature_scores(self, rows: ScaledRows) -> ScoresAt:
        matrix, k, by_feature = _varying(rows)
        scores = self._scorer(matrix, k, np.random.default_rng(rows.seed)) if k else None
        return lambda value: by_feature(scores(value) if scores else [])

    def _validation_error(self, rows: ScaledRows, held: Array) -> Callable[[float], float]:
        scores = self._feature_scores(rows)
        return lambda value: linear_error(rows, rows.best(scores(value)), held)


def _varying(rows: ScaledRows) -> tuple[NDArray[np.float32], int, Callable[[Any], Array]]:
    """Return the dimensions that vary, how many to choose, and a map from their scores.

    That map gives each feature the highest score of its dimensions, or NaN if none varies.
    """
    varies = np.ptp(rows.matrix, axis=0) > 0
    kept = rows.matrix[:, varies]
    kept -= kept.mean(axis=0)
    if kept.size:
        kept /= kept.std()

    def by_feature(scores: Any) -> Array:
        best = np.full(rows.owner[-1] + 1, np.nan)
        np.fmax.at(best, rows.owner[varies], scores)
        return best

    return np.ascontiguousarray(kept, dtype=np.float32), min(rows.k, kept.shape[1]), by_feature
