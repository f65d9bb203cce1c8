"""The questionnaire behind ``suffice ask``."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from suffice.cli.ask.answers import category_named, describe, read_answer
from suffice.data.column import Column, spelling
from suffice.data.new_rows.drift import describe_value, implausible
from suffice.data.parsing.words import GAP_WORDS
from suffice.data.table import read_objects
from suffice.explanation.explanation import STOPS, value_in_words
from suffice.explanation.next_feature import NextFeature
from suffice.reporting.console import say
from suffice.support.errors import InputError, UnusualValues, counted, silenced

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
