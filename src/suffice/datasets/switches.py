"""The sets S1 to S3 of Jethani et al. (2021), in which one feature decides which others matter."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from suffice.support.errors import unknown_name

_BRANCHES = {"S1": ("A", "B"), "S2": ("A", "C"), "S3": ("B", "C")}
_COLUMNS = {"A": slice(0, 2), "B": slice(2, 6), "C": slice(6, 10)}
_SWITCH = 10


class Synthetic(NamedTuple):
    """Rows, labels, each row's true features, and its true P(y = 1)."""

    X: NDArray[np.float64]
    y: NDArray[np.int64]
    masks: NDArray[np.bool_]
    probabilities: NDArray[np.float64]


def make_synthetic(name: str = "S1", n_rows: int = 10_000, random_state: Any = None) -> Synthetic:
    """Draw rows of S1, S2 or S3: eleven standard normal columns and a binary label.

    The sign of the last column chooses one of two formulas for the label's odds. A row's true
    features are that formula's columns and the last one.

    Examples
    --------
    >>> X, y, masks, _ = make_synthetic("S1", 1000, random_state=0)
    >>> sorted(set(masks.sum(axis=1).tolist()))
    [3, 5]
    """
    if name.upper() not in _BRANCHES:
        raise unknown_name(name, _BRANCHES, "synthetic set")
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((n_rows, 11))
    log_odds_against = {
        "A": X[:, 0] * X[:, 1],
        "B": (X[:, 2:6] ** 2).sum(axis=1) - 4,
        "C": -10 * np.sin(0.2 * X[:, 6]) + abs(X[:, 7]) + X[:, 8] + np.exp(-X[:, 9]) - 2.4,
    }
    below, above = _BRANCHES[name.upper()]
    negative = X[:, _SWITCH] < 0
    probabilities = expit(-np.where(negative, log_odds_against[below], log_odds_against[above]))
    masks = np.zeros(X.shape, dtype=bool)
    masks[:, _SWITCH] = True
    masks[negative, _COLUMNS[below]] = True
    masks[~negative, _COLUMNS[above]] = True
    return Synthetic(X, (rng.random(n_rows) < probabilities).astype(np.int64), masks, probabilities)


def selection_rates(masks: NDArray[np.bool_], true_masks: NDArray[np.bool_]) -> dict[str, float]:
    """Compare masks with the true ones, in percent, averaging over rows.

    ``tpr`` is the share of true features selected, ``fdr`` the share of selected features that
    are not true, and ``cfsr`` the share of rows that select the switch, the last column.
    """
    hits, sizes = (masks & true_masks).sum(axis=1), masks.sum(axis=1)
    return {
        "tpr": 100 * float(np.mean(hits / true_masks.sum(axis=1))),
        "fdr": 100 * float(np.mean((sizes - hits) / np.maximum(sizes, 1))),
        "cfsr": 100 * float(masks[:, -1].mean()),
    }
