from functools import partial
from pathlib import Path
from types import SimpleNamespace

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
