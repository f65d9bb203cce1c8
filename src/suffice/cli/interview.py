"""The questions of ``suffice ask``, and what a person types in reply."""

import math
import sys
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from suffice.data.column import Column, as_number, spelling
from suffice.data.new_rows.parsed import describe_range, describe_value, implausible
from suffice.data.parsing.columns import number_forms, read_numbers
from suffice.data.parsing.values import PROVES, as_days
from suffice.data.parsing.words import GAP_WORDS
from suffice.data.table import read_objects, to_datetimes
from suffice.explanation.explanation import STOPS, value_in_words
from suffice.explanation.stepwise import NextFeature
from suffice.reporting.console import say
from suffice.support.errors import InputError, UnusualValues, counted, listing, nearest, silenced

_DONT_KNOW, _UNDO, _QUIT = object(), object(), object()
_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys([*GAP_WORDS, "missing"]),
    **dict.fromkeys(["", "?", "don't know", "dont know", "do not know"], _DONT_KNOW),
    **dict.fromkeys(["i don't know", "idk", "dk", "unknown", "skip"], _DONT_KNOW),
    "undo": _UNDO,
    "quit": _QUIT,
}
_HELP = (
    "Press Enter or type ? if you don't know. Type missing if the record itself is blank, "
    "undo to go back, or quit to stop."
)
_STOPS = STOPS | {
    "stopped": "the answers ended early, so more would help",
    "incomplete": "an answer that it wanted is lacking, so the result is less sure",
    "unanswered": "no question got a value, so there is nothing to predict from",
}
_LONGEST_MENU = 20


class _Turn(NamedTuple):
    """A feature and the values given for its columns, which are too few if it is unobtainable."""

    feature: str
    values: dict[str, Any]
    unobtainable: bool


@dataclass
class Interview:
    """Asks for one row's values until the explainer has enough.

    ``given`` holds values that are known beforehand.
    """

    explainer: Any
    given: dict[str, Any]
    stderr: bool
    turns: list[_Turn] = field(default_factory=list)

    @property
    def known(self) -> dict[str, Any]:
        """The values so far, by column."""
        return self.given | {k: v for turn in self.turns for k, v in turn.values.items()}

    @property
    def unobtainable(self) -> list[str]:
        """The features that could not be had."""
        return [turn.feature for turn in self.turns if turn.unobtainable]

    def run(self) -> NextFeature:
        """Hold the interview, and return the last advice."""
        self._say(f"Predicting {self.explainer.outcome_.target.column.name}. ", _HELP)
        self.explainer.next_feature(self.given)  # Its notices query the values that are not typed.
        while True:
            with silenced(UnusualValues):  # Each answer is checked once, when it is typed.
                advice = self.explainer.next_feature(self.known, self.unobtainable)
            if advice.feature is None:
                return advice
            spent = f", at a cost of {advice.cost:g}" if self._is_priced and self.known else ""
            opening = f"So far{spent}: " if self.known else "Before any answer: "
            self._say((opening, "dim"), self._words(advice))
            self._say()
            reply = self._ask_feature(str(advice.feature))
            if reply is _QUIT:
                return self._ended_early(advice)
            if reply is _UNDO:
                del self.turns[-1:]
            else:
                self.turns.append(reply)

    def conclude(self, advice: NextFeature) -> None:
        """Print the result."""
        say()
        say("Result: ", self._words(advice), style="bold")
        for caution in advice.cautions:
            say(f"Caution: {caution}.", style="yellow")
        values = [f"{name} = {value_in_words(value)}" for name, value in self.known.items()]
        say(f"From {counted(len(values), 'answer')}", f": {'; '.join(values)}." if values else ".")
        if self.unobtainable:
            say(f"Not known: {', '.join(self.unobtainable)}.")
        if self._is_priced:
            say(f"The answers cost {advice.cost:g}.")
        suffices = advice.stop in ("enough", "sure") and not advice.cautions
        say(f"{'That is enough' if suffices else 'It stopped'}: {_STOPS[str(advice.stop)]}.")
        if guarantee := self.guarantee(advice):
            say(guarantee)
        elif getattr(self.explainer, "guarantee_", None):
            say(
                "The guarantee covers only interviews that get just the answers they ask for, "
                "with values like those in fitting."
            )

    def guarantee(self, advice: NextFeature) -> str | None:
        """State the explainer's guarantee, unless this interview has left the path it covers."""
        guarantee = getattr(self.explainer, "guarantee_", None)
        constraints = self.explainer.constraints_
        volunteered = constraints.open[self.explainer.space_.features.find(list(self.given))].any()
        strayed = volunteered or self.unobtainable or advice.cautions or advice.stop == "stopped"
        return str(guarantee) if guarantee and not strayed else None

    def _ended_early(self, advice: NextFeature) -> NextFeature:
        with silenced(UnusualValues):
            cost = self.explainer.next_feature(self.known, self.unobtainable).cost
        advice = replace(advice, stop="stopped", cost=cost)
        used = [turn.values for turn in self.turns if not turn.unobtainable]
        if any(value is not None for values in (self.given, *used) for value in values.values()):
            return advice
        return replace(advice, prediction=None, probabilities=None)

    @property
    def _is_priced(self) -> bool:
        return self.explainer.costs is not None

    def _words(self, advice: NextFeature) -> str:
        if advice.prediction is None:
            return "no prediction"
        target = self.explainer.outcome_.target
        text = f"{target.column.name} = {value_in_words(advice.prediction)}"
        if advice.probabilities is None:
            return text
        chances = list(advice.probabilities.items())
        shown = (
            [chances[target.positive]]
            if len(chances) == 2
            else sorted(chances, key=lambda c: -c[1])
        )
        return f"{text} (chance of {', of '.join(f'{label} {p:.0%}' for label, p in shown[:3])})"

    def _ask_feature(self, feature: str) -> Any:
        features, schema = self.explainer.space_.features, self.explainer.schema_
        columns = [schema.columns[j] for j in features.columns(features.names.index(feature))]
        if self._is_priced and (
            cost := self.explainer.constraints_.costs[features.names.index(feature)]
        ):
            self._say((f"{feature} costs {cost:g}.", "dim"))
        if len(columns) > 1:
            self._say((feature, "bold"), f" has {len(columns)} values, which count only together.")
        values: dict[str, Any] = {}
        for column in columns:
            reply = self._ask_column(column)
            if reply is _DONT_KNOW:
                return _Turn(feature, values, unobtainable=True)
            if reply in (_UNDO, _QUIT):
                if reply is _QUIT and values:  # The test was begun, so it is charged.
                    self.turns.append(_Turn(feature, values, unobtainable=True))
                # Undoing within a group asks for the group again.
                return self._ask_feature(feature) if reply is _UNDO and values else reply
            values[column.name] = reply
        return _Turn(feature, values, unobtainable=False)

    def _ask_column(self, column: Column) -> Any:
        queried = None
        while True:
            self._say((f"{column.name}?", "bold"), f" {describe(column)}")
            text = self._listen()
            if text is None:
                return _QUIT
            word = spelling(text).replace("’", "'")
            if word in _KEYWORDS and category_named(column, text) is None:
                return _KEYWORDS[word]
            try:
                value = read_answer(column, text)
            except InputError as error:
                self._say((str(error), "yellow"))
                continue
            code = column.encode(read_objects([value]))[0]
            if value == queried or not implausible(column, code):
                return value
            queried, fault = value, describe_value(column, code)
            self._say((f"That is {fault}. Correct it, or type it again to use it.", "yellow"))

    def _listen(self) -> str | None:
        print("> ", end="", file=sys.stderr if self.stderr else sys.stdout, flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        if not line or not sys.stdin.isatty():
            self._say(line.strip())  # A terminal would have shown it.
        return line.strip() if line else None

    def _say(self, *parts: str | tuple[str, str]) -> None:
        say(*parts, stderr=self.stderr)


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
