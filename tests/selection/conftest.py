"""Tables with known structure, and the brute-force answer that the search is held to."""

import numpy as np
import pandas as pd
import pytest


def _correlated(rows, columns, rank=4, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))
    return signal + noise * rng.normal(size=(rows, columns)) * rng.uniform(0.3, 2, columns)


def _rebuilt(X, columns, targets=None):
    targets = X if targets is None else targets
    inputs, targets = X[:, list(columns)] - X[:, list(columns)].mean(0), targets - targets.mean(0)
    residuals = targets - inputs @ np.linalg.lstsq(inputs, targets, rcond=1e-9)[0]
    return 1 - np.square(residuals).sum() / np.square(targets).sum()


@pytest.fixture(scope="session")
def correlated():
    """``correlated(rows, columns)`` mixes a few factors, with uneven noise."""
    return _correlated


@pytest.fixture(scope="session")
def rebuilt():
    """``rebuilt(X, columns)`` is the share of X's variance that least squares rebuilds."""
    return _rebuilt


@pytest.fixture
def survey():
    """A frame with numbers, categories, booleans, nullable integers, gaps and an identifier."""
    rng = np.random.default_rng(0)
    size, mood = rng.normal(size=(2, 400))
    frame = pd.DataFrame(
        {
            "person_id": np.arange(400) * 7 + 1000,
            "height": 170 + 10 * size + rng.normal(size=400),
            "weight": 70 + 9 * size + 3 * rng.normal(size=400),
            "shirt": pd.cut(size, [-9, -0.5, 0.5, 9], labels=["S", "M", "L"]),
            "smiles": mood > 0,
            "rating": pd.array(np.round(5 + 2 * mood).astype(int), dtype="Int64"),
            "city": rng.choice(["Oslo", "Lima", "Pune"], 400),
        }
    )
    frame.loc[::17, "weight"] = np.nan
    frame.loc[::23, "rating"] = pd.NA
    frame.loc[::29, "city"] = None
    return frame
