"""Find the columns of a table that hold each row's subject and its time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from suffice.data.column import Column, SetAside, as_labels, spelling
from suffice.data.column_types import guess_column
from suffice.data.containers import columns_of, is_frame
from suffice.data.features import positions
from suffice.data.matching import match_names
from suffice.data.parsing.words import BIRTH_NAME, cell_kind, may_be_date
from suffice.data.schema import Schema
from suffice.data.splits import Dependence
from suffice.data.table import Dates, Labels, RawColumn, Table
from suffice.support.arrays import Array
from suffice.support.errors import InputError, listing, notify, silenced

# A heading is matched as lower-case words, so "PatientID" and "patient_id" are both "patient id".
_WORD = re.compile(r"#|[A-Z]+s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_PEOPLE = (
    "patient|participant|person|individual|respondent|proband|volunteer|customer|client|user"
    "|employee|worker|student|pupil|donor|applicant|borrower|policyholder|speaker|player|athlete"
    "|driver|rater|mouse|rat"
)
# Alone, these can head a count or a category: the size of a family, or the kind of an engine.
_THINGS = (
    "subject|subj|member|child|mother|family|household|animal|cow|pig|dog|specimen|sample|case"
    "|account|device|machine|engine|vehicle|unit|serial"
)
_LABEL = "id|identifier|uuid|no|nr|nbr|num|number|code|key|name|#"
_NAMED_SUBJECT = re.compile(
    rf"(\w+ )?({_PEOPLE}|{_THINGS}) ?({_LABEL})|(id|name) ({_PEOPLE}|{_THINGS})"
    r"|id|pid|ptid|usubjid|mrn|uuid"
)
_PERSON = re.compile(rf"{_PEOPLE}|(full |user)?name|e ?mail( address)?")
_THING = re.compile(_THINGS)
_ANY_ID = re.compile(r".+ (id|identifier|uuid)|id .+")
_CATEGORY = re.compile(
    r"\b(type|category|class|group|kind|status|source|level|grade|segment|channel|method|mode"
    r"|reason|disposition|diagnosis|code|brand|make|model|species|breed|genre|colou?r|language"
    r"|occupation|job|industry|department|plan|town|city|village|district|neighbou?rhood|county"
    r"|region|area|zone|state|province|country|location|zip|zipcode|postcode)\b"
)
_ADDRESS = re.compile(r"\S+@\S+\.\w+|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_LEAST_NAMED, _LEAST_PEOPLE, _LEAST_OTHERS = 3, 10, 20
# An identifier with a few namesakes or slips is no subject.
_LEAST_REPEATS = 0.05
_MOST_COMPARED = 30

_CALENDAR = re.compile(r"year|quarter|month|week|day|date|hour|period|date ?time|time ?stamp")
_LEAST_ROWS, _LEAST_DATES = 20, 8
_STEPS_A_REVERSAL = 19

SURVEY_DETAIL = re.compile(
    r"(?i)duration.*|(interview|total)[ _]?time|time[ _]?(taken|spent).*|progress|finished|status"
    r"|location[ _]?(lat|long)itude|distribution[ _]?channel|user[ _]?language"
)
"""The headings that survey platforms add. Their dates say when each person happened to answer."""
_LEAST_SURVEY_DETAILS = 3


@dataclass(frozen=True)
class RowKeys:
    """Each row's subject and time, or None.

    ``subject_column`` and ``time_column`` name those that were found in the table. ``aside`` gives
    the reason for each column that is no feature on their account.
    """

    groups: Any = None
    time: Any = None
    subject_column: str | None = None
    time_column: str | None = None
    aside: Mapping[str, SetAside] = field(default_factory=dict)

    @classmethod
    def find(
        cls, X: Any, groups: Any = None, time: Any = None, features: Any = (), splits: bool = True
    ) -> "RowKeys":
        """Take ``groups`` and ``time`` as given, find them in X if None, or do without if False.

        Columns that the arguments in ``features`` name stay features. Without ``splits``, the
        caller scores no held-out rows, so it need not know which of several subjects is meant.
        """
        if groups is True or time is True:
            raise InputError("groups and time take one value for each row, None or False.")
        keys = cls(None if groups is False else groups, None if time is False else time)
        if not is_frame(X) or not (table := Table(X)).named or len(table.names) < 2:
            return keys
        words = [j for j, series in enumerate(columns_of(X).values()) if not _is_numeric(series)]
        kept = named_in(features, table.names)
        if groups is not False:
            keys = keys._with_subjects(_subject_columns(table, words), kept, splits)
        if time is not False:
            keys = keys._with_times(_time_columns(table, words), kept)
        for given, reason in (groups, SetAside.SUBJECT), (time, SetAside.TIME):
            if (name := getattr(given, "name", None)) in table.names and name not in kept:
                keys = replace(keys, aside={**keys.aside, name: reason})
        if len(keys.aside) == len(table.names):
            keys = replace(keys, aside={})
        keys._announce(splits)
        return keys

    def of_new_rows(self, X: Any, groups: Any = None, time: Any = None) -> "RowKeys":
        """Read the columns that were found from other rows, unless their keys are given."""
        table = Table(X) if is_frame(X) else None
        wanted = [self.subject_column or "", self.time_column or ""]
        subject, date = match_names(wanted, table.names) if table else (-1, -1)
        if groups is None and self.subject_column and table and subject >= 0:
            groups = _names(table.column(subject))
        if time is None and self.time_column and table and date >= 0:
            time = _days(table.column(date))
        return RowKeys(None if groups is False else groups, None if time is False else time)

    def check_apart(self, test: "RowKeys") -> None:
        """Raise if test rows share subjects with these."""
        if self.groups is None or test.groups is None:
            return
        shared = {*np.asarray(self.groups).tolist()} & {*np.asarray(test.groups).tolist()}
        if shared := shared - {None}:
            raise InputError(
                f"The training and the test rows share subjects: {listing(shared, 3)}. Move each "
                "to one side, or pass --no-split-by (groups=False) to score new rows of known "
                "subjects."
            )

    def dependence(self, n_rows: int) -> Dependence:
        """Say which of the rows belong together."""
        return Dependence.of(n_rows, self.groups, self.time)

    def schema(self, X: Any, options: Mapping[str, Any]) -> Schema:
        """Infer the schema of X, by the ``options`` of ``Schema.infer``, without these keys."""
        if not self.aside:
            return Schema.infer(X, **options)
        names = Table(X).names
        ignored = [names[j] for j in positions(options.get("ignore"), names)]
        schema = Schema.infer(X, **{**options, "ignore": [*ignored, *self.aside]})
        reasons = {name: reason for name, reason in self.aside.items() if name not in ignored}
        found = self.subject_column, self.time_column
        for reason in dict.fromkeys(reasons.values()):
            if others := [n for n in reasons if reasons[n] is reason and n not in found]:
                why = Column("", "ignored", set_aside=reason).reason
                notify(f"Set aside {listing(others)}: {why}. To use it, pass --keep (keep=).")
        columns = (
            Column(c.name, "ignored", set_aside=reasons[c.name]) if c.name in reasons else c
            for c in schema.columns
        )
        return replace(schema, columns=tuple(columns))

    def _with_subjects(self, found: dict[str, Any], kept: set[str], splits: bool) -> "RowKeys":
        aside = dict.fromkeys((name for name in found if name not in kept), SetAside.IDENTIFIER)
        if self.groups is not None or not found:
            return replace(self, aside=aside)
        first, *others = aside or found
        codes = {name: Dependence.of(len(found[name]), found[name]).units for name in found}
        if any(not _same_partition(codes[first], codes[name]) for name in others):
            if not splits:
                return replace(self, aside=aside)
            raise InputError(
                f"Several columns could be the subject of each row: {listing([first, *others])}. "
                "Name the one whose rows must stay together with --split-by (groups=), or pass "
                "--no-split-by (groups=False) if the rows are independent."
            )
        if first in aside:
            aside[first] = SetAside.SUBJECT
        return replace(self, groups=found[first], subject_column=first, aside=aside)

    def _with_times(self, found: dict[str, Array], kept: set[str]) -> "RowKeys":
        aside = {**self.aside, **{name: SetAside.TIME for name in found if name not in kept}}
        if self.time is not None or not found:
            return replace(self, aside=aside)
        first = next(iter(found))
        return replace(self, time=found[first], time_column=first, aside=aside)

    def _announce(self, splits: bool) -> None:
        for name, role, effect, switch in (
            (self.subject_column, "subject", "each one's rows stay together", "split-by (groups"),
            (self.time_column, "time", "the latest rows are held out", "time (time"),
        ):
            if name is not None and splits:
                feature = "it is no feature, and " * (name in self.aside)
                notify(
                    f"Took {name!r} for the {role} of each row: {feature}{effect}. "
                    f"--no-{switch}=False) turns that off."
                )
            elif name in self.aside:
                notify(
                    f"Set aside {name!r}: the {role} of each row. To use it, pass --keep (keep=)."
                )


def named_in(arguments: Any, names: Sequence[str]) -> set[str]:
    """Find the columns that nested arguments name: by label, by position, or in a mask."""
    named = {spelling(leaf) for leaf in leaves(arguments)}
    return {name for j, name in enumerate(names) if {spelling(name), str(j)} & named}


def leaves(value: Any) -> Iterator[Any]:
    """Yield the names and positions in nested arguments, but no weight, cost or bound."""
    if not _is_list(value):
        yield from () if value is None else [value]
        return
    parts = list(value)
    if parts and all(isinstance(part, bool | np.bool_) for part in parts):
        parts = np.flatnonzero(parts).tolist()
    elif isinstance(value, Mapping):
        parts += [part for part in value.values() if not isinstance(part, Real)]
    elif any(map(_is_list, parts)) and isinstance(value, tuple):
        # A quota is a list of columns, followed by its bounds.
        parts = [part for part in parts if not isinstance(part, Real)]
    for part in parts:
        yield from leaves(part)


def _is_list(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)


def _is_numeric(series: Any) -> bool:
    dtype = series.dtype
    return dtype.is_numeric() if hasattr(dtype, "is_numeric") else dtype.kind in "biuf"


def heading_of(name: str) -> str:
    """Write a column's name as lower-case words."""
    return " ".join(_WORD.findall(name)).lower()


def _subject_columns(table: Table, words: list[int]) -> dict[str, Any]:
    """Find the columns that name people or things, and repeat, with their values.

    Their heading or their values say so. Failing that, a column of many labels counts if its
    rows resemble one another in most measurements.
    """
    found, unnamed, is_text = {}, {}, set(words)
    for j, name in enumerate(table.names):
        heading = heading_of(name)
        patterns = _NAMED_SUBJECT, _PERSON, _THING, _ANY_ID
        if j not in is_text and not any(pattern.fullmatch(heading) for pattern in patterns):
            continue
        if (labels := _repeated_labels(table, j)) is None:
            continue
        if _names_subjects(heading, labels):
            found[name] = _names(labels)
        elif j in is_text and len(labels.values) >= _LEAST_OTHERS and not _CATEGORY.search(heading):
            unnamed[name] = labels
    if found or not unnamed:
        return found
    numeric = [j for j in range(len(table.names)) if j not in is_text][:_MOST_COMPARED]
    measurements = [raw for raw in map(table.column, numeric) if isinstance(raw, np.ndarray)]
    return {n: _names(labels) for n, labels in unnamed.items() if _alike(labels, measurements)}


def _repeated_labels(table: Table, position: int) -> Labels | None:
    """Read a column as labels, if it has whole numbers or words that repeat, in most rows."""
    try:
        raw = table.column(position)
    except InputError:  # The schema refuses such a column, unless it is ignored.
        return None
    if isinstance(raw, Dates) or (isinstance(raw, np.ndarray) and _has_fractions(raw)):
        return None
    labels = as_labels(raw)
    dated = any(map(may_be_date, labels.values[:_LEAST_OTHERS]))
    present = np.count_nonzero(labels.index >= 0)
    repeats = present - len(labels.values) >= _LEAST_REPEATS * table.n_rows
    return labels if repeats and 2 * present > table.n_rows and not dated else None


def _has_fractions(numbers: Array) -> bool:
    return bool((numbers[np.isfinite(numbers)] % 1).any())


def _names_subjects(heading: str, labels: Labels) -> bool:
    count, values = len(labels.values), labels.values[:100]
    numbered = np.mean([bool(re.search(r"\d", str(value))) for value in values]) > 0.9
    coded = numbered and all(cell_kind(str(value)) != "number" for value in values)
    if _NAMED_SUBJECT.fullmatch(heading):
        # A subject's name may be Physics, and a device's name its model.
        is_kind = heading.endswith("name") and not (re.search(_PEOPLE, heading) or numbered)
        return count >= (_LEAST_OTHERS if is_kind else _LEAST_NAMED)
    if _PERSON.fullmatch(heading) or heading in ("subject", "subj"):
        if numbered:
            return count >= _LEAST_PEOPLE // 2
        return count >= _LEAST_PEOPLE and bool(_PERSON.fullmatch(heading))
    if _THING.fullmatch(heading):
        return bool(coded) and count >= _LEAST_PEOPLE
    if _ANY_ID.fullmatch(heading):
        return count >= _LEAST_OTHERS and not _CATEGORY.search(heading)
    return count >= _LEAST_NAMED and all(_ADDRESS.fullmatch(str(value)) for value in values)


def _alike(labels: Labels, measurements: list[Array]) -> bool:
    """Whether the labels account for most of the variance of most measurements, by rank."""
    rows, shares = labels.index >= 0, []
    index = np.unique(labels.index[rows], return_inverse=True)[1]
    sizes = np.bincount(index)
    for values in measurements:
        ranks = np.searchsorted(np.sort(values[rows]), values[rows]).astype(np.float64)
        if ranks.any():
            within = ((ranks - (np.bincount(index, ranks) / sizes)[index]) ** 2).sum()
            shares.append(1 - within / (len(index) - len(sizes)) / ranks.var(ddof=1))
    return len(shares) >= _LEAST_NAMED and bool(np.median(shares) > 0.5)


def _names(raw: RawColumn) -> Any:
    """Return each row's label, with spellings such as ``P01`` and ``p01`` made one."""
    labels = as_labels(raw)
    names = [None if cell_kind(str(v)) == "gap" else spelling(v) for v in labels.values]
    return np.array([*names, None], dtype=object)[labels.index]


def _same_partition(first: Any, second: Any) -> bool:
    return first.max() == second.max() == len(np.unique(np.c_[first, second], axis=0)) - 1


def _time_columns(table: Table, words: list[int]) -> dict[str, Array]:
    """Find the columns of dates, or of numbered days or years, by which the rows are sorted."""
    details = sum(bool(SURVEY_DETAIL.fullmatch(name)) for name in table.names)
    if table.n_rows < _LEAST_ROWS or details >= _LEAST_SURVEY_DETAILS:
        return {}
    found, is_text = {}, set(words)
    for j, name in enumerate(table.names):
        heading = heading_of(name)
        numbered = bool(_CALENDAR.fullmatch(heading)) or heading in ("time", "t")
        if not (j in is_text or numbered) or BIRTH_NAME.search(heading):
            continue
        try:
            days = _days(table.column(j), numbered)
        except InputError:  # As above.
            continue
        if days is None or not _is_sorted(days):
            continue
        steps = np.diff(np.unique(days))
        # A column headed "time" is as often a duration, such as survival, and then it is uneven.
        is_clock = _CALENDAR.fullmatch(heading) or np.allclose(steps, steps[0])
        if j in is_text or (is_clock and len(steps) >= _LEAST_ROWS):
            found[name] = days
    return found


def _days(raw: RawColumn, numbers_too: bool = True) -> Array | None:
    """Read times as numbers. A few gaps take the time of the row above."""
    if isinstance(raw, Labels):
        if not any(map(may_be_date, raw.values[:_LEAST_ROWS])):
            return None
        with silenced():
            column = guess_column("time", raw, categorical=False, keep=True, gap_codes=())
            raw = Dates(column.encode(raw)) if column.kind == "date" else raw
    if isinstance(raw, Labels) or not (isinstance(raw, Dates) or numbers_too):
        return None
    days = raw.days if isinstance(raw, Dates) else raw
    known = np.flatnonzero(np.isfinite(days))
    if len(known) < 0.9 * len(days):
        return None
    return days[known[(np.searchsorted(known, np.arange(len(days)), "right") - 1).clip(0)]]


def _is_sorted(days: Array) -> bool:
    """Whether times rise, or fall, in long runs: down the table, or within each shop or town."""
    steps = np.sign(np.diff(days))
    against, along = sorted([np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)])
    return len(np.unique(days)) >= _LEAST_DATES and bool(along >= _STEPS_A_REVERSAL * against)
