"""k-means, for the baselines that cluster rows or columns."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning


def cluster(
    points: NDArray[Any], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Return each point's cluster and its distance to that cluster's centre.

    Repeated points can leave fewer than ``count`` clusters.
    """
    model = KMeans(min(count, len(points)), n_init=3, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        labels = model.fit_predict(points)
    return labels, np.linalg.norm(points - model.cluster_centers_[labels], axis=1)
