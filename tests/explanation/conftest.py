import numpy as np
import pandas as pd
import pytest

import suffice


def make_patients(count, seed):
    """Where ``ward`` is "heart" the risk follows ``pressure``, and elsewhere ``sugar``."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "patient_id": [f"p{seed}-{row}" for row in range(count)],
            "ward": rng.choice(["heart", "general"], count),
            "pressure": rng.normal(120, 15, count),
            "sugar": rng.normal(5, 1, count),
            "height": np.where(rng.random(count) < 0.1, np.nan, rng.normal(170, 9, count)),
            "smoker": rng.random(count) < 0.3,
            "town": rng.choice(["north", "south", "east"], count),
        }
    )
    odds = np.where(X.ward == "heart", (X.pressure - 120) / 5, 3 * (X.sugar - 5))
    return X, np.where(rng.random(count) < 1 / (1 + np.exp(-odds)), "ill", "well")


@pytest.fixture(scope="session")
def train():
    return make_patients(2000, 0)


@pytest.fixture(scope="session")
def new():
    return make_patients(600, 1)


@pytest.fixture(scope="session")
def explainer(train):
    with pytest.warns(suffice.Notice, match="Set aside 'patient_id'"):
        return suffice.SequentialExplainer(budget=2, positive="ill", effort=0.5).fit(*train)
