import numpy as np
import pandas as pd
import pytest

import suffice


@pytest.fixture(scope="session")
def loans():
    """A table with a column of each kind, and an outcome that depends on most of them."""
    rng, count = np.random.default_rng(0), 500
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 91, count),
            "income": np.where(rng.random(count) < 0.1, np.nan, rng.uniform(1e3, 9e3, count)),
            "town": rng.choice(["Leeds", "York", "Hull"], count),
            "owner": rng.random(count) < 0.4,
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, count), "D"),
            "band": rng.integers(1, 4, count),
            "debt": np.where(rng.random(count) < 0.1, -9, rng.integers(0, 50, count)),
            "sex": rng.choice(["f", "m"], count),
        }
    )
    points = (X.age > 50) + 1.0 * (X.town == "York") + X.owner + (X.opened > "2021-03-01")
    return X, np.where(points + (X.band == 2) + (X.income > 5e3) > 2, "approve", "decline")


@pytest.fixture(scope="session")
def reading():
    return {"categorical": "band", "missing": {"debt": -9}}


@pytest.fixture(scope="session")
def chart(loans, reading):
    """It shows every column but the excluded one, so that each one's value can be compared."""
    shown = ["age", "income", "town", "owner", "opened", "band"]
    chart = suffice.Flowchart(include=shown, exclude="sex", max_leaves=24, effort=0.2, **reading)
    return chart.fit(*loans)


@pytest.fixture
def row():
    return {
        "age": 41,
        "income": 3200.5,
        "town": "Leeds",
        "owner": True,
        "opened": "2021-06-01",
        "band": 2,
        "debt": 7,
        "sex": "f",
    }
