"""Decide what kind of column a run of values is."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, SetAside, as_labels, spelling, without_unit
from suffice.data.containers import has_long_integers
from suffice.data.parsing.words import GAP_WORDS, IDENTIFIER_NAME, cell_kind, yes_or_no
from suffice.data.privacy import least_rows
from suffice.data.spikes import find_codes, has_spike_at_zero, is_code, is_plain_code
from suffice.data.table import Dates, Labels, RawColumn, to_datetimes
from suffice.support.errors import InputError, listing, notify_about, silenced

_DECLARE = "pass --categorical (categorical=)."
_FEWEST_ROWS = 5
# Below this many, distinct values say little about what a column is.
_ENOUGH_VALUES = 20
_MOST_CATEGORIES = 1000
_ROW_LABELS_NAME = re.compile(
    r"(?i)^(index|idx|row|row[ _.]?(names?|num(ber)?|no)|unnamed: \d+|__index_level_\d+__"
    r"|\.\.\.1)?$"
)
# 12 kg, CHF 1200, 1.5k, 12:30 and 120/80 start like this, and are more than digits.
_QUANTITY = re.compile(r"([A-Z]{3} |[A-Z]{1,2}\$ ?)\d|-?\d[\d.,]*[^\d.,]")
_AMOUNT = re.compile(
    r"(AUD|BRL|CAD|CHF|CNY|DKK|EUR|GBP|INR|JPY|NOK|PLN|SEK|USD|ZAR|[A-Z]{1,2}\$) ?-?\d[\d.,' ]*"
    r"|[<>≤≥]? ?-?\d(?:[\d.,' ]*\d)? ?((?:°|[^\W\d_]){1,10}(?:/[^\W\d_]{1,5})?2?)"
)
_MOST_BANDS = 12
_MOST_UNITS = 3
_GENOTYPE = re.compile(r"(?i)(([a-z])[/|]?\2 ?)+")
# A scale from 0 to 10 has this many.
_MOST_WHOLE_VALUES = 11


def guess_column(
    name: str,
    raw: RawColumn,
    *,
    categorical: bool,
    keep: bool,
    gap_codes: tuple[Any, ...],
    verbatim: bool = False,
    row_labels: bool = False,
) -> Column:
    """Describe a column. Unless ``keep``, one that cannot serve as a feature is ignored.

    With ``verbatim``, categories that differ in any way stay apart. ``row_labels`` says that the
    column stands where pandas and R write theirs: first, and without a name.
    """
    column = Column(name, "numeric", gap_codes=gap_codes)
    gaps = GAP_WORDS | {spelling(code) for code in gap_codes}
    named_as_id = row_labels or bool(_ROW_LABELS_NAME.search(name) or IDENTIFIER_NAME.search(name))
    merged: list[Any] = []
    if isinstance(raw, Dates):
        column = replace(column, kind="date")
    elif isinstance(raw, Labels) and _are_long_integers(raw.values):
        categorical |= len(set(map(float, raw.values))) < len(raw.values)
    elif isinstance(raw, Labels) and not categorical:
        if not (named_as_id or verbatim):
            column = replace(column, unit=_unit(name, raw, gaps))
        column = _typed_text(column, raw, lenient=keep and len(raw.values) <= _ENOUGH_VALUES)
    if categorical or column.kind == "categorical":
        labels = as_labels(raw)
        if verbatim and not _are_numbers_and_gaps(labels, gaps):
            gaps = gaps - GAP_WORDS | {""}
        categories, merged = _categories(labels, gaps, verbatim, gap_codes)
        column = replace(column, kind="categorical", categories=categories, unit="")
    codes = column.encode(raw)
    column = _with_range(column, codes)
    present = codes[~np.isnan(codes)]
    reason = None if keep or len(codes) < _FEWEST_ROWS else _unusable(column, present, named_as_id)
    if not reason:
        if column.kind == "categorical" and not verbatim:
            _announce_categories(column, raw, merged)
        if column.unit:
            notify_about(name, "Dropped the unit from the numbers in {columns}.", column.unit)
        return column
    constant = tuple(column.decode(present[:1]).tolist()) if reason is SetAside.CONSTANT else ()
    if column.kind == "date":
        constant = tuple(map(str, constant))
    return Column(name, "ignored", categories=constant, set_aside=reason)


def without_rare_categories(column: Column, raw: RawColumn) -> Column:
    """Forget the categories of a few rows, which could name a person. They then count as gaps.

    A short list of answers belongs to the question, and is kept whole. Where small categories
    make up much of the column, as towns may, it loses only those that are small even among them.
    """
    if len(column.categories) <= _MOST_BANDS:
        return column
    codes = column.encode(raw)
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(column.categories))
    typical = np.median(np.repeat(counts, counts)) if counts.any() else 0
    least = min(least_rows(len(codes)), max(3, int(typical / 3)))
    if counts[counts < least].sum() > counts.sum() / 4:
        least = min(least, 3)
    common = tuple(compress(column.categories, counts >= least))
    if not common:
        return Column(column.name, "ignored", set_aside=SetAside.RARE_CATEGORIES)
    if len(common) == len(counts):
        return column
    return replace(column, categories=common, has_gaps=True, has_rare=True)


def may_have_codes(column: Column, wide: bool) -> bool:
    """Whether a column's range ends at a number that may stand for a gap.

    Pixels, counts and scaled signals often end at 0, -1 or 9, so those pass in a ``wide`` table.
    """
    if column.kind != "numeric" or not np.isfinite(column.high - column.low):
        return False
    code = is_plain_code if wide else is_code
    return (column.low == 0 and not wide) or code(column.low) or code(column.high)


def with_found_codes(column: Column, raw: RawColumn, remedy: str) -> Column:
    """Make gaps of the codes, such as -999, that stand apart from a column's numbers."""
    with silenced():
        numbers = column.encode(raw)
    if not (found := find_codes(numbers)):
        return column
    shown = ", ".join(f"{code:.7g}" for code in found)
    message = f"Read a code that lies far from the other values as a gap in {{columns}}. {remedy}"
    notify_about(column.name, message, shown)
    column = replace(column, gap_codes=(*column.gap_codes, *found))
    return _with_range(column, np.where(np.isin(numbers, found), np.nan, numbers))


def warn_of_zeros(column: Column, raw: RawColumn) -> None:
    """Point out a spike at 0, which stays a value, because it often is one."""
    with silenced():
        spike = column.low == 0 and has_spike_at_zero(column.encode(raw))
    if spike:
        notify_about(
            column.name,
            "The value 0 lies far from the others in {columns}. If it stands for a gap, pass "
            "--missing COLUMN=0 (missing=).",
        )


def few_whole_values(codes: NDArray[Any], columns: NDArray[np.intp]) -> dict[int, list[int]]:
    """List the values of each of the ``columns`` whose ``codes`` are only a few whole numbers.

    So as not to give away a rare value, a column that has one lists its whole range, or nothing.
    """
    found = {}
    # The first rows rule out most columns, which then need no sorting.
    for place in np.flatnonzero(~(codes[:100] % 1 > 0).any(axis=0)):
        values, counts = np.unique(codes[~np.isnan(codes[:, place]), place], return_counts=True)
        if len(values) > _MOST_WHOLE_VALUES or (values % 1).any():
            continue
        if (counts[1:-1] >= least_rows(len(codes))).all():
            found[int(columns[place])] = [int(value) for value in values]
        elif values[-1] - values[0] < _MOST_WHOLE_VALUES:
            found[int(columns[place])] = list(range(int(values[0]), int(values[-1]) + 1))
    return found


def _with_range(column: Column, codes: NDArray[np.float64]) -> Column:
    present = codes[~np.isnan(codes)]
    column = replace(column, has_gaps=len(present) < len(codes))
    if len(present) == 0 or column.kind == "categorical":
        return column
    whole = bool((present == np.floor(present)).all())
    column = replace(column, low=float(present.min()), high=float(present.max()), whole=whole)
    if column.kind == "date" and np.isfinite(column.high - column.low):
        ends = to_datetimes(np.array([column.low, column.high])).astype("M8[Y]").astype(int) + 1970
        if np.ptp(ends) < 100:  # New rows' two-digit years are those nearest to the fitted ones.
            return replace(column, last_year=int(ends.sum() + 100) // 2)
    return column


def _unit(name: str, labels: Labels, gaps: frozenset[str]) -> str:
    """Find the unit of amounts such as 12 kg or CHF 1200, if they are too many to be bands."""
    values = [text for value in labels.values if spelling(text := str(value).strip()) not in gaps]
    if len(values) <= _MOST_BANDS or not any(map(_AMOUNT.fullmatch, values[:_MOST_BANDS])):
        return ""
    found = [match[match.lastindex or 0] for v in values if (match := _AMOUNT.fullmatch(v))]
    units = {unit.lower(): unit for unit in found}
    units = {key: unit for key, unit in units.items() if not _is_plural(key, units)}
    ordinals = units.keys() <= {"st", "nd", "rd", "th", "am", "pm"}
    if len(found) < 0.8 * len(values) or len(units) > _MOST_UNITS or ordinals:
        return ""
    if len(units) > 1 and all(len(unit) == 1 and unit.isupper() for unit in units.values()):
        return ""  # 12A and 12B are seats or rooms.
    # 900 beside 1.5k has another scale, where 13 beside 12 kg has not.
    if len(units) == 1 and (len(found) == len(values) or not units.keys() <= {"k", "m", "b"}):
        return next(iter(units.values()))
    raise InputError(
        f"Column {name!r} mixes units, such as {listing(units.values())}. Convert it to one unit, "
        f"or pass --categorical (categorical=) or --ignore (ignore=) with {shlex.quote(name)}."
    )


def _is_plural(unit: str, units: Collection[str]) -> bool:
    """Whether it is days beside day, or lbs beside lb. ms beside m is another unit."""
    return len(unit) > 2 and unit.endswith("s") and unit[:-1] in units


def _announce_categories(column: Column, raw: RawColumn, merged: list[Any]) -> None:
    name, declared = column.name, set(map(spelling, column.gap_codes))
    for value in raw.values if isinstance(raw, Labels) else []:
        if (word := str(value).strip()).lower() not in {"na", "nan", "null"} - declared:
            continue
        if word in column.categories:
            remedy = f"If it is a gap, pass --missing COLUMN={word} (missing=)."
            notify_about(name, f"Read {word!r} as a category in {{columns}}. {remedy}")
        else:
            remedy = f"If it is a category, {_DECLARE}"
            notify_about(name, f"Read {word!r} as a gap in {{columns}}. {remedy}")
    if _are_quantities(column.categories):
        notify_about(
            name,
            "Read {columns} as categories. If they are amounts or times, write them as plain "
            "numbers.",
            repr(column.categories[0]),
        )
    if merged:
        notify_about(
            name,
            "Spellings that differ only in case or spacing count as one category in {columns}. "
            f"To keep them apart, {_DECLARE}",
            listing(merged, 2),
        )


def _are_numbers_and_gaps(labels: Labels, gaps: frozenset[str]) -> bool:
    """Beside words, NA may be a country and ? an answer. Beside numbers alone, both are gaps."""
    values = [value for value in labels.values if spelling(value) not in gaps]
    return bool(values) and all(cell_kind(str(value)) == "number" for value in values)


def _are_quantities(categories: tuple[Any, ...]) -> bool:
    """Whether most look like numbers with a unit, and are too many to be bands such as 18-25."""
    alike = sum(bool(_QUANTITY.match(str(category))) for category in categories)
    return alike > max(_MOST_BANDS, len(categories) / 2)


def _are_long_integers(values: list[Any]) -> bool:
    """These are numbers, unless some differ only in digits that a float would lose."""
    return all(isinstance(value, int) for value in values) and has_long_integers(values)


def _typed_text(column: Column, labels: Labels, lenient: bool) -> Column:
    """Type a column of text by the rules that files are read by."""
    gaps = {str(code).lower() for code in column.gap_codes}
    labels = Labels(labels.index, without_unit(labels.values, column.unit))
    words = [str(v).lower() not in gaps and cell_kind(str(v)) == "word" for v in labels.values]
    counts = labels.counts()
    # A column that is plainly words needs no survey, and so no Polars.
    if 2 * counts[np.array(words, dtype=bool)].sum() <= counts.sum() or np.mean(words) < 0.2:
        from suffice.data.parsing.rules import guess_format

        found = guess_format(column.name, labels, column.gap_codes, lenient)
        if found.dtype.is_numeric():
            return replace(column, decimal=found.decimal)
        if found.dtype.is_temporal():
            return replace(
                column, kind="date", day_first=found.day_first, last_year=found.last_year
            )
    empty = all(spelling(value) in GAP_WORDS | gaps for value in labels.values)
    return column if empty else replace(column, kind="categorical")


def is_like_the_others(word: str, others: list[str]) -> bool:
    """Whether a word for a gap is written as the categories beside it are, as NA beside EU and AS.

    No program writes Na, Nan or Null for a gap. Beside YES and NO, NA is always one.
    """
    if not others or any(cell_kind(o) != "word" or yes_or_no(o) is not None for o in others):
        return False
    shape = {"NA": "[A-Z]{2,5}", "na": "[a-z]{2}"}.get(word)
    alike = sum(bool(re.fullmatch(shape, other)) for other in others) if shape else 0
    return word in ("Na", "Nan", "Null") or 2 * alike > len(others)


def _categories(
    labels: Labels, gaps: frozenset[str], verbatim: bool, gap_codes: tuple[Any, ...]
) -> tuple[tuple[Any, ...], list[Any]]:
    """Sort the categories, each under its commonest spelling, and list the other spellings."""
    counts = labels.counts()
    variants: dict[str, dict[Any, None]] = defaultdict(dict)
    for i in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        value = labels.values[i]
        value = value.item() if isinstance(value, np.number | np.bool_) else value
        if not isinstance(value, int | float):
            value = str(value) if verbatim else str(value).strip()
        variants[spelling(value)][value] = None
    groups = [list(group) for key, group in variants.items() if key not in gaps]
    apart = verbatim or _variants_are_values(groups)
    chosen = [value for group in groups for value in (group if apart else group[:1])]
    merged = [] if apart else [value for group in groups for value in group[1:]]
    guessed = (variants.keys() & gaps) - set(map(spelling, gap_codes))
    words = [word for key in sorted(guessed) for word in variants[key]]
    chosen += [word for word in words if is_like_the_others(word, list(map(str, chosen)))]
    numeric = all(isinstance(value, int | float) for value in chosen)
    return tuple(sorted(chosen, key=None if numeric else spelling)), merged


def _variants_are_values(groups: list[list[Any]]) -> bool:
    """Whether spellings that would merge differ on purpose, as AA, Aa and aa, or 428 and 428.0."""
    varied = [str(value) for group in groups if len(group) > 1 for value in group]
    if not varied:
        return False
    if all(_GENOTYPE.fullmatch(value) for value in varied):
        return len(groups) == 1 or not all(v.isupper() or v.islower() for v in varied)
    if all(cell_kind(value) == "number" for value in varied):
        return any(re.fullmatch(r"\w+\.\d*[1-9]\d*", str(group[0])) for group in groups)
    return len(groups) == 1 and all(len(v) <= 2 and yes_or_no(v) is None for v in varied)


def _unusable(column: Column, present: NDArray[np.float64], named_as_id: bool) -> SetAside | None:
    """Say why a column is no feature, or return None if it is one."""
    if len(present) == 0:
        return SetAside.EMPTY
    if present.min() == present.max() and not column.has_gaps:
        return SetAside.CONSTANT
    if column.kind == "categorical":
        return _unusable_words(column, len(present), named_as_id)
    if column.kind == "date" or (present[:100] % 1).any() or len(present) < _FEWEST_ROWS:
        return None
    counts_up = len(present) >= _ENOUGH_VALUES and (np.diff(present[:100]) == 1).all()
    years = 1800 <= present[0] <= present[-1] <= 2200
    if counts_up and not years and (np.diff(present) == 1).all():
        return SetAside.ROW_NUMBERS
    if named_as_id and len(np.unique(present)) >= min(_ENOUGH_VALUES, len(present)):
        return SetAside.IDENTIFIER
    return None


def _unusable_words(column: Column, rows: int, named_as_id: bool) -> SetAside | None:
    distinct = len(column.categories)
    named_as_id &= distinct >= min(_ENOUGH_VALUES, rows)
    if (
        named_as_id
        or distinct == rows >= _ENOUGH_VALUES / 2
        or _ENOUGH_VALUES <= distinct > rows / 2
    ):
        spaces = np.mean([str(value).count(" ") for value in column.categories[:200]])
        return SetAside.FREE_TEXT if spaces >= 2 else SetAside.IDENTIFIER
    return SetAside.MANY_CATEGORIES if distinct > _MOST_CATEGORIES else None
