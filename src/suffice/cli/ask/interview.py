"""The questionnaire behind ``suffice ask``."""

import sys
from dataclasses import dataclass, field
from typing import Any

from suffice.cli.ask.answers import category_named, describe, read_answer
from suffice.data.column import Column, spelling
from suffice.data.new_rows.drift import describe_range, far_out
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
_STOPS = {**STOPS, "stopped": "the answers ended early, so more would help"}


@dataclass
class Interview:
    """Asks for one row's values until the explainer has enough.

    ``given`` holds values that are known beforehand. Each of the ``turns`` is a feature with its
    columns' values, or with None if it is unobtainable.
    """

    explainer: Any
    given: dict[str, Any]
    stderr: bool
    turns: list[tuple[str, dict[str, Any] | None]] = field(default_factory=list)

    @property
    def known(self) -> dict[str, Any]:
        """The values so far, by column."""
        return self.given | {k: v for _, values in self.turns for k, v in (values or {}).items()}

    @property
    def unobtainable(self) -> list[str]:
        """The features that could not be had."""
        return [feature for feature, values in self.turns if values is None]

    def run(self) -> NextFeature:
        """Hold the interview, and return the last advice."""
        self._say(f"Predicting {self.explainer.outcome_.target.column.name}. ", _HELP)
        while True:
            with silenced(UnusualValues):  # Each answer is checked once, when it is typed.
                advice = self.explainer.next_feature(self.known, self.unobtainable)
            spent = f", at a cost of {advice.cost:g}" if self._is_priced and self.known else ""
            opening = f"So far{spent}: " if self.known else "Before any answer: "
            self._say((opening, "dim"), self._words(advice))
            if advice.feature is None:
                return advice
            self._say()
            reply = self._ask_feature(str(advice.feature))
            if reply is _QUIT:
                return advice
            if reply is _UNDO:
                del self.turns[-1:]
            else:
                self.turns.append((str(advice.feature), None if reply is _DONT_KNOW else reply))

    def conclude(self, advice: NextFeature) -> None:
        """Print the result."""
        say()
        say("Result: ", self._words(advice), style="bold")
        values = [f"{name} = {value_in_words(value)}" for name, value in self.known.items()]
        say(f"From {counted(len(values), 'answer')}", f": {'; '.join(values)}." if values else ".")
        if self.unobtainable:
            say(f"Not known: {', '.join(self.unobtainable)}.")
        if self._is_priced:
            say(f"The answers cost {advice.cost:g}.")
        verdict = "That is enough" if advice.stop in ("enough", "sure") else "It stopped"
        say(f"{verdict}: {_STOPS[advice.stop or 'stopped']}.")
        if guarantee := self.guarantee(advice):
            say(guarantee)
        elif getattr(self.explainer, "guarantee_", None):
            say("The guarantee covers only interviews that get just the answers they ask for.")

    def guarantee(self, advice: NextFeature) -> str | None:
        """State the explainer's guarantee, unless this interview has left the path it covers."""
        guarantee = getattr(self.explainer, "guarantee_", None)
        constraints = self.explainer.constraints_
        volunteered = constraints.open[self.explainer.space_.features.find(list(self.given))].any()
        covered = guarantee and advice.enough and not (volunteered or self.unobtainable)
        return str(guarantee) if covered else None

    @property
    def _is_priced(self) -> bool:
        return self.explainer.costs is not None

    def _words(self, advice: NextFeature) -> str:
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
            if reply in (_DONT_KNOW, _UNDO, _QUIT):
                # Undoing within a group asks for the group again.
                return self._ask_feature(feature) if reply is _UNDO and values else reply
            values[column.name] = reply
        return values

    def _ask_column(self, column: Column) -> Any:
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
            has_range = column.kind != "categorical"
            if has_range and far_out(column, column.encode(read_objects([value]))):
                far = f"That is far outside the range seen, {describe_range(column)}."
                self._say((f"{far} If it is a slip, type undo.", "yellow"))
            return value

    def _listen(self) -> str | None:
        print("> ", end="", file=sys.stderr if self.stderr else sys.stdout, flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        if not line or not sys.stdin.isatty():
            self._say(line.strip())  # A terminal would have shown it.
        return line.strip() if line else None

    def _say(self, *parts: str | tuple[str, str]) -> None:
        say(*parts, stderr=self.stderr)
