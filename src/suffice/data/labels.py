"""Column labels of any type, as names.

Inside the package a column's name is text. One that stands for another kind of label is a
``Name``, from which the label returns in whatever goes back to the caller.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np


class Name(str):
    """The name of a column whose ``label`` is no string, such as 3 or ``("height", "cm")``."""

    label: Any

    def __new__(cls, text: str, label: Any = None) -> "Name":
        name = super().__new__(cls, text)
        name.label = label
        return name


def default_names(count: int) -> list[str]:
    """Name the columns of a table that has no header."""
    return list(_numbered_names(count))


@lru_cache(maxsize=4)
def _numbered_names(count: int) -> tuple[str, ...]:
    return tuple(f"column_{position + 1}" for position in range(count))


def name_of(label: Any) -> str:
    """Name a column by its label."""
    if isinstance(label, str):
        return label if isinstance(label, Name) else str(label)
    return Name(str(_plain(label)), _plain(label))


def names_of(labels: Iterable[Any]) -> list[str]:
    """Name a frame's columns. pandas's default labels, 0 onward, are named as an array's are."""
    labels = [_plain(label) for label in labels]
    if all(type(label) is int and label == j for j, label in enumerate(labels)):
        return list(map(Name, default_names(len(labels)), labels))
    return list(map(name_of, labels))


def label_of(name: str) -> Any:
    """Return the label that a frame has for this name."""
    return name.label if isinstance(name, Name) else name


def is_made_up(name: str) -> bool:
    """Whether this name was given to one of pandas's default labels."""
    return isinstance(name, Name) and type(name.label) is int and name != str(name.label)


def public_name(name: str) -> Any:
    """Return what results call a column: its label, or ``column_1`` onward if it had none."""
    return str(name) if is_made_up(name) else label_of(name)


def are_strings(names: Iterable[str]) -> bool:
    """Whether every label is a string, as scikit-learn requires of feature names."""
    return not any(isinstance(name, Name) for name in names)


def numbered(names: Sequence[str]) -> bool:
    """Whether some label is a number, so that a number which a user gives is one too."""
    return any(isinstance(n, Name) and isinstance(public_name(n), Real) for n in names)


def _plain(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
