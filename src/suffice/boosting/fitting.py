"""Fit boosted trees on arrays. This is the only module that imports LightGBM."""

import re
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.boosting.forest import Forest, predictions_from
from suffice.support.arrays import Array, Index
from suffice.support.errors import MissingExtraError
from suffice.support.threads import is_forked

# Below this many values, threads wait for each other longer than they work.
_THREADED_VALUES = 500_000
# Among fewer columns, LightGBM's sampler never draws some pairs together.
_FEW_COLUMNS = 10
_LEAST_PROBABILITY = 1e-12
# LightGBM takes any value within 1e-35 of zero for zero, and p-values go far below that.
_TINY = 1e-30
# Adding this makes the logarithm of every positive float positive.
_LOG_SHIFT = 745.0


@dataclass(frozen=True)
class TreeSettings:
    """How the trees grow.

    Each round adds a tree for each class, or one in all for two classes or a number. Boosting
    stops at ``max_rounds``, at ``max_trees``, or once ``patience`` rounds have not lowered the
    validation loss by a share of ``tolerance``. ``column_share`` is the share of the columns that
    each tree may use. ``smoothing`` draws each node's value toward its parent's, as that many more
    rows would. With very few rows, it and ``min_leaf_rows`` are lowered. ``randomised`` trees
    try one random threshold for each column. With ``plain_loss``, LightGBM computes the loss where
    it can, which halves the time on a small table.
    """

    learning_rate: float = 0.08
    max_rounds: int = 600
    max_trees: int = 6000
    patience: int = 30
    max_leaves: int = 31
    min_leaf_rows: int = 10
    l2: float = 1.0
    column_share: float = 0.8
    max_bins: int = 255
    smoothing: float = 0.0
    tolerance: float = 0.0
    randomised: bool = False
    plain_loss: bool = False


@dataclass(frozen=True, eq=False)
class Boosted:
    """A fit, up to its best round. ``held_out`` has the validation rows' predictions.

    LightGBM saw the ``logged`` columns as logarithms, because they hold tiny values. It saw
    no gap in the ``complete`` ones.
    """

    booster: Any
    rounds: int
    base: Array
    n_classes: int
    logged: NDArray[np.bool_]
    complete: NDArray[np.bool_]
    held_out: Array

    def forest(self) -> Forest:
        """Return the trees as arrays."""
        forest = Forest.from_dump(self._dump(), self.base, self.n_classes)
        logged, threshold = self.logged[forest.column], forest.threshold.copy()
        with np.errstate(over="ignore"):
            sizes = np.exp(np.abs(threshold[logged]) - _LOG_SHIFT)
        threshold[logged] = np.copysign(sizes, threshold[logged])
        return replace(forest, threshold=threshold)

    def gains(self) -> Array:
        """Return how much the splits on each column lowered the training loss."""
        if not self.rounds:
            return np.zeros(len(self.logged))
        return self.booster.feature_importance("gain", self.rounds)

    def mean_shap_values(self, values: NDArray[np.floating]) -> Array:
        """Return the mean size of each column's SHAP values in these rows, summed over outputs."""
        if not self.rounds:
            return np.zeros(len(self.logged))
        logs = _with_logs(values, self.logged)
        found = self.booster.predict(logs, 0, self.rounds, pred_contrib=True, num_threads=1)
        return abs(found.reshape(len(values), len(self.base), -1)).sum(axis=1).mean(axis=0)[:-1]

    def splits(self) -> tuple[Index, Array, Array]:
        """Return each split's column, its threshold and how much it lowered the training loss."""
        forest = self.forest()
        lines = re.findall("^split_gain=(.*)", self._dump(), re.MULTILINE)
        return (
            forest.column.astype(np.intp),
            forest.threshold,
            np.array(" ".join(lines).split(), float),
        )

    def _dump(self) -> str:
        return self.booster.model_to_string(self.rounds) if self.rounds else ""

    def predict(self, values: NDArray[np.floating]) -> Array:
        """Predict as ``forest`` does. LightGBM itself is quicker, but reads a new gap as 0."""
        if np.isnan(values[:, self.complete]).any():
            return self.forest().predict(values)
        scores = np.tile(self.base, (len(values), 1))
        if self.rounds and len(values):
            threads, values = _threads(values.size), _with_logs(values, self.logged)
            added = self.booster.predict(values, 0, self.rounds, True, num_threads=threads)
            scores += added.reshape(scores.shape)
        return predictions_from(scores, self.n_classes)


def boost(
    values: NDArray[np.floating],
    target: Array,
    *,
    categorical: NDArray[np.bool_] | None = None,
    weights: Array | None = None,
    validation: Index | None = None,
    settings: TreeSettings | None = None,
    seed: int = 0,
) -> Boosted:
    """Fit trees. The result depends on ``seed``, and not on the number of threads.

    Parameters
    ----------
    values : (rows, columns), with NaN for gaps.
    target : numbers, (rows,), or class probabilities, (rows, classes), which may be soft.
    categorical : which columns hold codes from 0 up, whose order means nothing.
    weights : one for each row. Only their ratios matter.
    validation : the positions of rows that are not fitted, and that choose the last round.
        Without any, every round that ``settings`` allows is kept.
    """
    settings = settings or TreeSettings()
    held = np.zeros(0, np.intp) if validation is None else validation
    fit = np.delete(np.arange(len(values)), held)
    weights = np.ones(len(values)) if weights is None else weights / weights[fit].mean()
    n_classes = target.shape[1] if target.ndim == 2 else 0
    training = _Objective(target[fit], weights[fit])
    base = training.best_constant()
    best_round, best = 0, predictions_from(np.tile(base, (len(held), 1)), n_classes)

    logged = ((np.abs(values) < _TINY) & (values != 0)).any(axis=0)
    complete = ~np.isnan(values)[fit].any(axis=0)
    own = training if settings.plain_loss and not len(held) and training.is_plain else None
    booster = _booster(
        _with_logs(values, logged), fit, held, categorical, len(base), settings, seed, own
    )
    if booster is None:
        return Boosted(None, 0, base, n_classes, logged, complete, best)

    held_target, held_weights = target[held], weights[held]
    least = float(held_weights @ row_losses(held_target, best))

    def predictions(added: Array) -> Array:
        return predictions_from(added.reshape(-1, len(base)) + base, n_classes)

    def gradients(added: Array, _: Any) -> tuple[Array, Array]:
        return training.gradients(predictions(added))

    def validate(added: Array, _: Any) -> tuple[str, float, bool]:
        nonlocal best_round, best, least
        loss = float(held_weights @ row_losses(held_target, predicted := predictions(added)))
        if loss < least * (1 - settings.tolerance):
            best_round, best, least = booster.current_iteration(), predicted, loss
        return "loss", loss, False

    for done in range(1, 1 + min(settings.max_rounds, max(1, settings.max_trees // len(base)))):
        # A round finds no split if it drew only useless columns, so the next one may still.
        booster.update(fobj=None if own else gradients)
        if len(held):
            booster.eval_valid(validate)
        else:
            best_round = booster.current_iteration()
        if done - best_round >= settings.patience:
            break
    return Boosted(booster.free_dataset(), best_round, base, n_classes, logged, complete, best)


def row_losses(target: Array, predictions: Array) -> Array:
    """Return each row's log loss, or its squared error if the target is a number."""
    if target.ndim == 1:
        return (target - predictions) ** 2
    return -np.einsum("ij,ij->i", target, np.log(np.maximum(predictions, _LEAST_PROBABILITY)))


class _Objective:
    """The loss on the training rows. LightGBM's own takes no soft labels for several classes."""

    def __init__(self, target: Array, weights: Array) -> None:
        self.target, self.weights = target, weights

    @property
    def is_plain(self) -> bool:
        """Whether the target is a number of modest size, or one whole class for each row."""
        if self.target.ndim == 1:
            return bool(_TINY < np.ptp(self.target) < 1 / _TINY**0.5)
        return bool((self.target.max(axis=1) == 1).all())

    def in_lightgbm(self) -> tuple[str, dict[str, Any]]:
        """Return LightGBM's name for this loss, and the arguments of its ``Dataset``."""
        base, weights = self.best_constant(), self.weights
        if self.target.ndim == 1:
            return "l2", {"label": self.target - base, "weight": weights, "init_score": 0 * weights}
        given = {"label": self.target.argmax(axis=1), "weight": weights}
        given["init_score"] = np.repeat(base, len(weights))
        return "binary" if len(base) == 1 else "multiclass", given

    def best_constant(self) -> Array:
        if self.target.ndim == 1:
            return np.atleast_1d(np.average(self.target, weights=self.weights))
        # A hundredth of a row keeps the score of an absent class finite.
        logs = np.log(self.weights @ self.target + 0.01)
        return np.diff(logs) if len(logs) == 2 else logs

    def gradients(self, predictions: Array) -> tuple[Array, Array]:
        """Return the first and second derivatives of the loss by each row's scores."""
        if self.target.ndim == 1:
            return self.weights * (predictions - self.target), self.weights
        classes = self.target.shape[1]
        if classes == 2:
            chance = predictions[:, 1]
            return self.weights * (chance - self.target[:, 1]), self.weights * chance * (1 - chance)
        # Friedman's factor makes up for the one score too many that a softmax has.
        weights, factor = self.weights[:, None], classes / max(1, classes - 1)
        curvature = factor * predictions * (1 - predictions)
        return weights * (predictions - self.target), weights * curvature


def _booster(
    values: NDArray[np.floating],
    fit: Index,
    held: Index,
    categorical: NDArray[np.bool_] | None,
    outputs: int,
    settings: TreeSettings,
    seed: int,
    objective: _Objective | None,
) -> Any:
    """Bin the rows and set up LightGBM, with any ``objective`` that it is to compute itself.

    Returns None if no column can be split.
    """
    if not values.shape[1]:
        return None
    lightgbm = _lightgbm()
    least_rows = min(settings.min_leaf_rows, max(1, len(fit) // 10))
    name, labels = objective.in_lightgbm() if objective else ("none", {})
    parameters = {
        "objective": name,
        "extra_trees": settings.randomised,
        "metric": "None",
        "num_class": outputs,
        "learning_rate": settings.learning_rate,
        "num_leaves": settings.max_leaves,
        "min_data_in_leaf": least_rows,
        "min_data_per_group": least_rows,
        "lambda_l2": settings.l2,
        # LightGBM's smoothing is in rows, and needs two of them in a leaf.
        "path_smooth": min(settings.smoothing, len(fit) / 20) if least_rows > 1 else 0,
        "feature_fraction": settings.column_share if values.shape[1] >= _FEW_COLUMNS else 1,
        "max_bin": settings.max_bins,
        "seed": seed % 2**31,
        # Histograms that are built by column are summed in one order by any number of threads.
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": _threads(values.size),
        "verbosity": -1,
    }
    codes = [] if categorical is None else np.flatnonzero(categorical).tolist()
    rows = values[fit] if len(held) else values
    training = lightgbm.Dataset(
        rows, categorical_feature=codes, params=parameters, **labels
    ).construct()
    if not any(training.feature_num_bin(j) for j in range(values.shape[1])):
        return None
    booster = lightgbm.Booster(parameters, training)
    if len(held):
        booster.add_valid(training.create_valid(values[held], params=parameters), "validation")
    return booster


def _with_logs(values: NDArray[np.floating], logged: NDArray[np.bool_]) -> NDArray[np.floating]:
    """Replace some columns by logarithms that keep each value's sign, and so their order."""
    if not logged.any():
        return values
    values = values.astype(np.float64)
    part = values[:, logged]
    values[:, logged] = np.sign(part) * (np.log(np.abs(part) + (part == 0)) + _LOG_SHIFT)
    return values


def _threads(n_values: int) -> int:
    """Return 1, or 0 for as many threads as OpenMP allows. In a forked process, those hang."""
    return int(n_values < _THREADED_VALUES or is_forked())


def _lightgbm() -> ModuleType:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise MissingExtraError(
            "Fitting boosted trees needs LightGBM, which did not load. It has no build for "
            "Windows on ARM. If it is installed, it lacks OpenMP: run 'brew install libomp' on "
            f"macOS, or 'apt install libgomp1' on Debian. The cause: {error}"
        ) from error
    return lightgbm
