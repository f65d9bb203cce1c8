"""A target that is the time to an event, which some rows have not had when last seen."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from suffice.data.column import Column, as_labels, spelling
from suffice.data.containers import as_vector, columns_of, is_frame
from suffice.data.parsing.words import yes_or_no
from suffice.data.row_keys import heading_of
from suffice.data.schema import Schema
from suffice.data.table import read_vector
from suffice.labelled.rows import by_row
from suffice.labelled.survival import (
    chance_of_being_followed,
    cox,
    had_event,
    rank_scores,
    signed_times,
)
from suffice.labelled.target import Target, Task, describe_values, read_values
from suffice.labelled.task import standardised_terms
from suffice.support.arguments import check_number
from suffice.support.arrays import Array
from suffice.support.errors import InputError, counted, listing, notify, silenced, unknown_name

_UNIT = "time|days?|weeks?|months?|years?"
_ENDPOINT = "os|pfs|dfs|rfs|dss|efs|dmfs|(overall )?surv(ival)?|follow ?up|fu"
_DURATION = re.compile(
    rf"(fu|s|obs)?time( ({_UNIT}))?|duration|lenfol|(overall )?survival|follow ?up"
    rf"|({_ENDPOINT}|event|death) ?({_UNIT})( ({_UNIT}))?|({_UNIT}) (to|until) .+|t ({_ENDPOINT})"
)
_UNITS = re.compile("days|weeks|months|years")
_HAPPENED = "event|death|died|dead|deceased|relapsed?|recurrence|recurred|failure|failed"
_CENSORED = re.compile(r"(is |right )?cens(or(ed|ing)?)?|cnsr")
_FLAG = re.compile(
    rf"((is|{_ENDPOINT}|death|vital|event) ?)?(status|{_HAPPENED})( observed)?|fu?stat"
    rf"|os|pfs|dfs|rfs|dss|{_CENSORED.pattern}"
)
_LEAST_EVENTS, _LEAST_AT_HORIZON = 5, 5
# The terms that predict censoring: at most one for this many censored rows, at this level in all.
_ROWS_A_TERM, _MOST_TERMS, _CENSORING_LEVEL = 20, 10, 0.05
_MOST_WEIGHT = 50


class Pair(NamedTuple):
    """Each row's event and its duration, as the caller gave them, with their names."""

    event: Any
    time: Any
    names: tuple[str, str]


def as_pair(y: Any, expected: bool = False) -> Pair | None:
    """Recognise (event, time): as a tuple, as a structured array, or as a frame's two columns.

    A frame needs headings that say so, unless a pair is ``expected``.
    """
    if isinstance(y, Pair):
        return y
    if fields := isinstance(y := by_row(y), np.ndarray) and y.dtype.names:
        columns = {name: y[name] for name in fields}
    else:
        columns = columns_of(y) if is_frame(y) else {}
    if len(columns) != 2:
        return None
    event, time = sorted(columns, key=lambda name: _count_values(columns[name]) > 2)
    if fields or expected or (_is_named(_FLAG, event) and _is_named(_DURATION, time)):
        return Pair(columns[event], columns[time], (str(event), str(time)))
    return None


@dataclass(frozen=True, kw_only=True)
class FollowUp(Target):
    """``column`` holds the durations, and the category ``happened`` of ``event`` marks an event.

    Its codes are signed times, as ``survival.py`` takes them.
    """

    event: Column
    happened: Any

    @classmethod
    def of(cls, pair: Pair, positive: Any = None) -> "FollowUp":
        """Learn how both are written. ``positive`` is the value that means an event."""
        (event_name, time_name), events = pair.names, read_values(pair.event)[1]
        time = describe_values(time_name, read_values(pair.time)[1], False, "regression")
        if time.kind != "numeric":
            raise InputError(
                f"The time {time_name!r} holds {'dates' if time.kind == 'date' else 'words'}. Give "
                "each row's duration as a number, from its start to the event or its last contact."
            )
        event = describe_values(event_name, events, False, "classification")
        codes = event.encode(events)
        values = event.decode(np.unique(codes[~np.isnan(codes)])).tolist()
        if event.kind != "categorical":
            values = [int(value) if value % 1 == 0 else value for value in values]
        event = Column(event_name, "categorical", tuple(values), gap_codes=event.gap_codes)
        found = cls(time, np.array([]), event=event, happened=_event_value(event, positive))
        times = found.encode(pair)
        if (count := int(had_event(times[~np.isnan(times)]).sum())) < _LEAST_EVENTS:
            raise InputError(
                f"{event_name!r} marks {counted(count, 'event') if count else 'no events'}, and at "
                f"least {_LEAST_EVENTS} are needed to learn what hastens one."
            )
        return found

    @property
    def task(self) -> Task:
        return "survival"

    @property
    def names(self) -> list[str]:
        return [self.column.name, self.event.name]

    def encode(self, y: Any) -> Array:
        """Turn (event, time) into signed times, with NaN where either is missing."""
        if (pair := as_pair(y, expected=True)) is None:
            raise InputError("The target is a time to an event, so y must be (event, time).")
        durations, raw = self.column.encode(read_values(pair.time)[1]), read_values(pair.event)[1]
        with silenced():
            events = self.event.encode(raw)
        if len(self.event.categories) + len(unseen := self.event.unseen(raw)) > 2:
            raise InputError(f"{self.event.name!r} has values unknown so far: {listing(unseen)}.")
        if unseen:
            events = np.where(np.isnan(events) & (as_labels(raw).index >= 0), -1, events)
        if len(negative := np.flatnonzero(durations < 0)):
            raise InputError(
                f"The time {self.column.name!r} is negative in {counted(len(negative), 'row')}, "
                f"first in row {negative[0] + 1:,}. Correct it, or leave it blank."
            )
        times = signed_times(events == self.event.categories.index(self.happened), durations)
        return np.where(np.isnan(events), np.nan, times)

    encode_to_score = encode

    def outputs(self, codes: Array, weights: Array) -> Array:
        """Rank scores are higher the sooner the event came."""
        return rank_scores(codes, weights)[0]

    def labels_of(self, codes: Array) -> NDArray[Any]:
        """Write them as scikit-survival takes them."""
        found = np.empty(len(codes), [("event", bool), ("time", float)])
        found["event"], found["time"] = had_event(codes), abs(codes)
        return found


@dataclass(frozen=True, kw_only=True)
class EventBy(Target):
    """Whether the event came by the ``horizon``. That is unknown if a row was lost before then."""

    follow_up: FollowUp
    horizon: float

    @classmethod
    def of(cls, pair: Pair, horizon: float, positive: Any = None) -> "EventBy":
        """Read the target, and refuse a horizon that the rows say nothing about."""
        check_number("horizon", horizon)
        follow_up = FollowUp.of(pair, positive)
        times = (codes := follow_up.encode(pair))[~np.isnan(codes)]
        event = follow_up.event.name
        if isinstance(follow_up.happened, str) and yes_or_no(follow_up.happened) is None:
            event = follow_up.happened
        elif _is_named(_CENSORED, event) or "stat" in event.lower():
            event = "event"
        column = Column(f"{event} by {follow_up.column.name} {horizon:g}", "categorical", _ANSWERS)
        found = cls(column, np.array(_ANSWERS), 1, follow_up=follow_up, horizon=float(horizon))
        free, events = np.bincount(found._answers(times) + 1, minlength=3)[1:]
        if free < _LEAST_AT_HORIZON:
            raise InputError(
                f"The horizon {horizon:g} is beyond the follow-up: "
                f"{counted(int(free), 'row')} reached it free of the event, and the longest "
                f"{follow_up.column.name!r} is {abs(times).max():g}. Give an earlier one, in the "
                "same unit."
            )
        if events < _LEAST_EVENTS:
            raise InputError(
                f"By the horizon {horizon:g}, {counted(int(events), 'row')} had the event, and at "
                f"least {_LEAST_EVENTS} are needed. Give a later one, in the unit of "
                f"{follow_up.column.name!r}."
            )
        return found

    @property
    def names(self) -> list[str]:
        return self.follow_up.names

    def encode(self, y: Any) -> Array:
        """Turn (event, time), or predictions, into 0 and 1. A row that was lost is a gap."""
        if as_pair(y, expected=True) is None:
            return super().encode(y)
        answers = self._answers(times := self.follow_up.encode(y))
        return np.where((answers < 0) | np.isnan(times), np.nan, answers)

    def encode_to_score(self, y: Any) -> Array:
        return super().encode_to_score(y) if as_pair(y, True) is None else self.encode(y)

    def weighted(self, y: Any, weights: Array, values: Any = None, schema: Any = None) -> Array:
        """Let each row whose outcome is known stand for the like rows that were lost.

        Its weight is divided by its chance of being followed for so long. That chance comes from a
        Cox model of those of a table's ``values`` that clearly predict censoring.
        """
        if as_pair(y, expected=True) is None:
            return weights
        times = self.follow_up.encode(y)
        rows = np.flatnonzero(~np.isnan(times) & (weights > 0))
        times, given = times[rows], weights[rows] / weights[rows].mean()
        if not (lost := self._answers(times) < 0).any():
            return weights
        until = np.minimum(abs(times), self.horizon)
        is_table = schema is not None and isinstance(values, np.ndarray)
        terms = standardised_terms(values[rows], schema) if is_table else np.zeros((len(rows), 0))
        ratios = _censoring_ratios(terms, signed_times(lost, until), given)
        chances = chance_of_being_followed(times, given, until, ratios)
        found = weights.copy()
        found[rows] = np.where(lost, 0, weights[rows] / np.maximum(chances, 1 / _MOST_WEIGHT))
        notify(
            f"{counted(int(lost.sum()), 'row')} of {len(rows):,} were censored before "
            f"{self.horizon:g}. The others are weighted to stand for them, in every figure."
        )
        return found

    def _answers(self, times: Array) -> NDArray[np.intp]:
        """Return 1 for an event by the horizon, 0 for none, and -1 where that is unknown."""
        by_then = had_event(times) & (times <= self.horizon)
        return np.where(by_then, 1, np.where(abs(times) >= self.horizon, 0, -1))


_ANSWERS = (False, True)


def is_followed_unevenly(flag: Target, codes: Array, durations: Array, terms: Array) -> bool:
    """Whether the ``terms`` clearly predict which rows were lost before the last event."""
    answers = [_says_it_happened(spelling(label)) for label in flag.classes]
    is_event = codes == (answers.index(True) if True in answers else 1)
    is_event ^= _is_named(_CENSORED, flag.column.name)
    known = ~np.isnan(durations)
    ranks: Array = np.unique(durations[known], return_inverse=True)[1].astype(np.float64) + 1
    is_event = is_event[known]
    if not (lost := ~is_event & (ranks < ranks[is_event].max(initial=0))).any():
        return False
    ratios = _censoring_ratios(terms[known], signed_times(lost, ranks), np.ones(len(ranks)))
    return bool(np.ptp(ratios))


def _censoring_ratios(terms: Array, times: Array, weights: Array) -> Array:
    """Return the rows' relative hazards of being lost, which is the event of these ``times``."""
    scores, variances = rank_scores(times, weights)
    spread = np.sqrt((weights**2 * variances) @ terms**2)
    strength = abs((weights * scores) @ terms) / np.maximum(spread, 1e-300)
    best = np.argsort(-strength)[: min(had_event(times).sum() // _ROWS_A_TERM, _MOST_TERMS)]
    clear = terms[:, best[2 * special.ndtr(-strength[best]) * len(strength) < _CENSORING_LEVEL]]
    return np.exp(clear @ cox(clear, times, weights, 1)) if clear.size else np.ones(len(times))


def _event_value(event: Column, positive: Any) -> Any:
    """Find the value that means an event, where it is named or evident."""
    values, name = event.categories, event.name
    if len(values) > 2:
        raise InputError(
            f"The event {name!r} has {len(values):,} values: {listing(values)}. It needs one for "
            "the event, and one for rows without it."
        )
    if positive is not None:
        if (label := spelling(positive)) not in (labels := list(map(spelling, values))):
            raise unknown_name(positive, map(str, values), "event")
        return values[labels.index(label)]
    answers = [_says_it_happened(spelling(value)) for value in values]
    if not _is_named(_CENSORED, name):
        if answers in ([], [False]):
            raise InputError(f"{name!r} marks no events, so there is nothing to predict.")
        if answers.count(True) == 1 and None not in answers:
            return values[answers.index(True)]
    raise InputError(
        f"It is not evident which value of {name!r}, {listing(values)}, means that the event "
        "happened. Name it with --positive (positive=)."
    )


def _says_it_happened(label: str) -> bool | None:
    label = re.sub(r"^[01]:", "", label)
    if re.fullmatch(rf"alive|living|censored|(no|not)[-_ ]?({_HAPPENED})", label):
        return False
    return True if re.fullmatch(_HAPPENED, label) else yes_or_no(label)


def follow_up_columns(values: NDArray[Any], schema: Schema) -> tuple[list[str], list[str]]:
    """Name the features that look like an event's flag, and those that look like its duration."""
    flags, durations = [], []
    for place, j in enumerate(schema.usable):
        if _is_named(_FLAG, (column := schema.columns[j]).name):
            flags += [column.name] * (_count_values(values[:, place]) == 2)
        elif _is_named(_DURATION, column.name) and column.kind == "numeric" and column.low >= 0:
            durations += [column.name] * (_count_values(values[:, place]) > 2)
    return flags, durations


def looks_like_duration(target: Target) -> bool:
    """Whether a plain target is named as the time to an event is."""
    name = target.column.name
    return target.task == "regression" and (_is_named(_DURATION, name) or _is_named(_UNITS, name))


def looks_like_flag(target: Target) -> bool:
    """Whether a plain target is named as an event is."""
    return len(target.classes) == 2 and _is_named(_FLAG, target.column.name)


def _is_named(pattern: re.Pattern[str], name: Any) -> bool:
    return bool(pattern.fullmatch(heading_of(str(name))))


def _count_values(values: Any) -> int:
    return len(as_labels(read_vector(as_vector(values, "y"))).values)
