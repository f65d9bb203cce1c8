from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import suffice

SAVED = Path(__file__).parents[2] / "storage"


@pytest.fixture(scope="session")
def saved():
    """``saved("version_1/sequential")`` loads a model of the patients in write_fixtures.py."""
    return lambda name: suffice.load(SAVED / f"{name}.suffice")


@pytest.fixture
def open_form(visit):
    """Export a model, and open its form as ``visit`` does."""
    return lambda model, **options: visit(
        SimpleNamespace(save=partial(suffice.export, model, **options))
    )


@pytest.fixture
def open_in_each(visit_in_each):
    """The same, in each browser. The tab has only ``evaluate``."""
    return lambda model, **options: visit_in_each(
        SimpleNamespace(save=partial(suffice.export, model, **options))
    )


@pytest.fixture(scope="session")
def questionnaire():
    """Two scales of six items from 1 to 5, of which the first is reversed, and new people."""
    rng = np.random.default_rng(0)
    answers = np.repeat(rng.normal(size=(2600, 2)), 6, axis=1) + rng.normal(size=(2600, 12))
    answers[:, 0] *= -1.5
    X = pd.DataFrame((3 + answers).round().clip(1, 5)).add_prefix("q")
    key = {"calm": dict.fromkeys(X.columns[:6], 1) | {"q0": -1}, "tidy": list(X.columns[6:])}
    short = suffice.ColumnSelector(5, rebuild=key, item_range=(1, 5), include="q0")
    return suffice.evaluate(short, X[:600]), X[600:]
