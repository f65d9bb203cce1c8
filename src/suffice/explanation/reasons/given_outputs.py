"""Read a model's decisions from a column of its outputs, where the model itself is not at hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.data.column import Column
from suffice.data.containers import as_vector
from suffice.data.features import positions
from suffice.data.matching import match_names
from suffice.data.table import read_vector
from suffice.supervised.scores import decide
from suffice.support.arrays import Index
from suffice.support.errors import InputError, listing

FLAG = "--model-outputs (model_outputs=)"


def find_outputs(explainer: Any, names: Sequence[str], given: str | None) -> str | None:
    """Name the column that holds the model's outputs: the one ``given``, or else the fitted one."""
    if given is not None:
        return names[positions([given], names)[0]]
    fitted = explainer.outcome_.target.column.name
    # A target with no name is called y, and a column of that name more likely holds true labels.
    if explainer.model is not None or explainer.about_ != "model" or fitted == "y":
        return None
    (place,) = match_names([fitted], names)
    return None if place < 0 or fitted in explainer.schema_.names else names[place]


def scored_class(explainer: Any) -> int:
    """Return the class whose probability a column of outputs holds."""
    target = explainer.outcome_.target
    # Fitting on such a column numbered the classes, and took it for the probability of class 1.
    numbered = explainer.about_ == "model" and target.classes.tolist() == [0, 1]
    return 1 if numbered else target.positive


def read_decisions(explainer: Any, outputs: Any, title: str) -> tuple[Index, bool]:
    """Return each row's class, or -1 for a gap, and whether the outputs were probabilities."""
    target, raw = explainer.outcome_.target, read_vector(as_vector(outputs, "model_outputs"))
    if not (unseen := target.column.unseen(raw)):
        return np.nan_to_num(target.column.encode(raw), nan=-1).astype(np.intp), False
    classes = f"the explainer's classes, {listing(target.classes)}"
    if len(target.classes) > 2:
        raise InputError(f"{title} has {listing(unseen, 3)}. It must hold {classes}.")
    try:
        chances = Column(title, "numeric").encode(raw)
        odd = chances[(chances < 0) | (chances > 1)].tolist()
    except InputError:
        odd = [value for value in unseen if isinstance(value, str)] or list(unseen)
    if odd:
        raise InputError(
            f"{title} has {listing(odd[:3])}. It must hold {classes}, or else the probability of "
            f"{str(target.classes[scored_class(explainer)])!r}, from 0 to 1."
        )
    both = np.column_stack([1 - chances, chances][:: 1 if scored_class(explainer) else -1])
    decisions = decide(both, target.positive, explainer.decision_threshold)
    return np.where(np.isnan(chances), -1, decisions), True
