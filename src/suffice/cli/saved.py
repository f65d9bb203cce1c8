"""Load the model that ``suffice apply`` or ``suffice ask`` is given."""

from pathlib import Path
from typing import Any

from suffice.storage.model_file import load
from suffice.support.errors import InputError


def load_model(path: Path, budget: float | None) -> Any:
    """Load a model, and move it to another ``budget`` if one is given."""
    model = load(path)
    if budget is None:
        return model
    if not hasattr(model, "with_budget"):
        raise InputError(
            f"--budget is for sequential explainers, and {path} holds a {type(model).__name__}. "
            "Drop the option."
        )
    return model.with_budget(budget)
