"""Word the question for a column, and read what a person types in reply."""

import math
from typing import Any

import numpy as np
import polars as pl

from suffice.data.column import Column, as_number, spelling
from suffice.data.new_rows.drift import describe_range
from suffice.data.parsing.numerals import number_forms, read_numbers
from suffice.data.parsing.patterns import PROVES
from suffice.data.parsing.values import as_days
from suffice.data.table import read_objects, to_datetimes
from suffice.support.errors import InputError, listing, nearest

_LONGEST_MENU = 20


def describe(column: Column) -> str:
    """Say what kind of answer a column takes."""
    if column.kind != "categorical":
        return (
            f"(a {'date' if column.kind == 'date' else 'number'}; seen: {describe_range(column)})"
        )
    if _has_menu(column):
        return "  ".join(f"[{n}] {category}" for n, category in enumerate(column.categories, 1))
    return f"(one of {listing(column.categories, _LONGEST_MENU)})"


def category_named(column: Column, text: str) -> Any:
    """Return the category that ``text`` spells, or None."""
    typed = read_objects([text])
    if column.kind != "categorical" or column.unseen(typed):
        return None
    return column.decode(column.encode(typed))[0]


def read_answer(column: Column, text: str) -> Any:
    """Turn an answer into a value of the column, or raise with what is wrong with it."""
    if column.kind == "categorical":
        return _category(column, text)
    return _date(text) if column.kind == "date" else _number(text)


def _has_menu(column: Column) -> bool:
    # Among categories that are numbers, 2 must not mean the second.
    words = all(as_number(category) is None for category in column.categories)
    return words and len(column.categories) <= _LONGEST_MENU


def _category(column: Column, text: str) -> Any:
    categories, word = column.categories, spelling(text)
    if (named := category_named(column, text)) is not None:
        return named
    if _has_menu(column) and word.isdecimal() and 1 <= int(word) <= len(categories):
        return categories[int(word) - 1]
    if categories and isinstance(categories[0], bool):
        word = {"y": "true", "yes": "true", "n": "false", "no": "false"}.get(word, word)
    begun = [c for c in categories if spelling(c).startswith(word) and as_number(word) is None]
    if len(begun) == 1:
        return begun[0]
    if begun:
        raise InputError(f"{text!r} could be {listing(begun)}. Type more of it.")
    hint = nearest(text, map(str, categories)) or "Type one of them, or ? if none fits."
    raise InputError(f"{text!r} is not one of the choices. {hint}")


def _number(text: str) -> float:
    typed = pl.Series([text])
    form = number_forms(typed)["form"].item()
    if form == "one comma":
        raise InputError(f"In {text!r} the comma is ambiguous. Use a decimal point, or no comma.")
    number = read_numbers(typed, "," if form in PROVES[","] else ".", pl.Float64).item()
    if form is None or number is None or not math.isfinite(number):
        raise InputError(f"{text!r} is not a number.")
    return number


def _date(text: str) -> str:
    readings = {as_days([text], day_first)[0] for day_first in (True, False)} - {None}
    if len(readings) != 1:
        fault = "ambiguous" if readings else "not a date"
        raise InputError(f"{text!r} is {fault}. Write it as 2024-01-31.")
    time = to_datetimes(np.array(readings.pop())).astype("datetime64[s]")
    return str(time).removesuffix("T00:00:00")
