"""The result of ``explain``: each row's features in order, and what each one changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import is_pandas
from suffice.data.features import cost_in_words
from suffice.data.labels import public_name
from suffice.labelled.spaces.space import Space
from suffice.labelled.target import Outcome
from suffice.labelled.user_model import ModelOutputs
from suffice.support.display import Displayed
from suffice.support.errors import InputError

#: The column in which ``Explanation.to_frame`` lists each row's features, and what parts them.
LISTED, SEPARATOR = "features", "; "

STOPS = {
    "enough": "no other feature was worth its cost",
    "sure": "it was sure enough of the full model's decision",
    "referred": "it was still unsure with every feature shown, which leaves it to the model",
    "max_features": "it reached the most features allowed",
    "max_cost": "it reached the most that one row may cost",
    "exhausted": "no feature was left to reveal",
    "selected": "these are the features selected",
    "confirmed": "the model gives nearly the same for these words as for the whole text",
    "extended": "the model agreed, once words were added with its output for the whole in view",
}


class Reveal(NamedTuple):
    """A feature, its value, the prediction once it is shown, and the change that it made."""

    feature: Any
    value: Any
    prediction: float
    change: float


@dataclass(frozen=True, repr=False)
class RowExplanation(Displayed):
    """One row of an ``Explanation``. Printing it gives a sentence.

    The numbers are the probability of the class ``tracked``, or a regression's estimate if that
    is None. ``baseline`` is the number before any feature, and ``stop`` says why the row stopped.
    ``cost`` is what its features cost together, if the explainer was given costs.
    """

    decision: Any
    tracked: Any
    baseline: float
    reveals: list[Reveal]
    stop: str
    model_decision: Any = None
    model_prediction: float | None = None
    differs: bool | None = None
    cost: float | None = None

    @property
    def prediction(self) -> float:
        """The number after the last feature."""
        return self.reveals[-1].prediction if self.reveals else self.baseline

    def __repr__(self) -> str:
        def number(value: float) -> str:
            return value_in_words(value) if self.tracked is None else chance_in_words(value)

        if self.tracked is None:
            text = f"{number(self.decision)}. The estimate starts at {number(self.baseline)}"
        else:
            text = (
                f"{self.decision}. The chance of {self.tracked} starts at {number(self.baseline)}"
            )
        for reveal in self.reveals:
            text += (
                f"; {reveal.feature} = {value_in_words(reveal.value)} → {number(reveal.prediction)}"
            )
        text += "." if self.stop == "selected" else f". It stopped because {STOPS[self.stop]}."
        if self.cost is not None:
            text += f" It cost {cost_in_words(self.cost)}."
        if self.model_decision is not None:
            text += f" The model says {value_in_words(self.model_decision)}"
            if self.tracked is not None and self.model_prediction is not None:
                text += f" ({number(self.model_prediction)})"
            text += ", which differs." if self.differs else "."
        return text


def chance_in_words(chance: float) -> str:
    """Write a chance in whole points, but a small one to two digits, and none as a certainty."""
    if chance >= 0.995:
        return "over 99%"
    if chance >= 0.025:
        return f"{chance:.0%}"
    return f"{100 * chance:.2g}%" if chance >= 1e-5 else "under 0.001%"


def value_in_words(value: Any) -> str:
    """Write a feature's value or an estimate briefly."""
    if value is None:
        return "missing"
    if isinstance(value, dict):
        return "(" + ", ".join(f"{name} {value_in_words(v)}" for name, v in value.items()) + ")"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
    return str(value)


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Displayed):
    """Each row's features in the order shown, their values, and the prediction after each.

    A prediction is a regression's estimate, or else a probability: of the positive class if
    there are two, and of the row's final class if there are more. The size of a change depends
    on the features before it, so it is no measure of importance. Index or iterate to get a
    ``RowExplanation``.

    Attributes
    ----------
    features, values : list of lists
        For each row, its features' labels and values.
    names : list of lists
        The labels as text.
    predictions, changes : list of arrays
        For each row, the prediction after each feature, and the signed change that it made.
    baseline : array of shape (n_rows,)
        The prediction before any feature.
    decisions : array of shape (n_rows,)
        What ``predict`` returns.
    masks : boolean array
        What ``select`` returns.
    stops : array of shape (n_rows,)
        Why each row stopped: "enough", "max_features", "max_cost", "exhausted", or "selected"
        for explainers that choose all features at once. Under a guarantee "sure" takes the place
        of "enough", and a "referred" row is for the user's model to decide. With text and a model,
        a row is "confirmed" by it, or "extended" if words had to be added.
    model_decisions, model_predictions, differs : arrays of shape (n_rows,), or None
        With ``model=``: its own decision and number, and whether the decision differs.
    costs : array of shape (n_rows,), or None
        With ``costs=``: what each row's features cost together. Included ones are free.
    """

    decisions: NDArray[Any]
    masks: NDArray[np.bool_]
    stops: NDArray[np.str_]
    outcome: Outcome
    space: Space
    _lengths: NDArray[np.intp]
    _features: NDArray[np.intp]
    _values: list[Any]
    _before: NDArray[np.float64]
    _after: NDArray[np.float64]
    _model: ModelOutputs | None
    _index: Any = None
    costs: NDArray[np.float64] | None = None

    @property
    def _like(self) -> Any:
        return None if self._index is None else self._index[:0].to_frame().iloc[:, :0]

    def __len__(self) -> int:
        return len(self.decisions)

    def __iter__(self) -> Iterator[RowExplanation]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, row: int) -> RowExplanation:
        tracked = None if self._tracked is None else self._classes[self._tracked[row]]
        optional = [self.model_decisions, self.model_predictions, self.differs, self.costs]
        return RowExplanation(
            _plain(self.decisions[row]),
            tracked,
            float(self.baseline[row]),
            self._reveals(row, self.predictions[row], self.changes[row]),
            str(self.stops[row]),
            *(None if column is None else _plain(column[row]) for column in optional),
        )

    def __repr__(self) -> str:
        lines = [
            f"Explanation of {len(self):,} rows, with {self._lengths.mean():.1f} features a row"
        ]
        lines += [f"{row}: {self[row]}" for row in range(min(len(self), 5))]
        return "\n".join(lines + ["..."] * (len(self) > 5))

    @cached_property
    def features(self) -> list[list[Any]]:
        labels = list(map(public_name, self.space.features.names))
        return self._by_row([labels[feature] for feature in self._features.tolist()])

    @cached_property
    def names(self) -> list[list[str]]:
        return [list(map(str, labels)) for labels in self.features]

    @cached_property
    def values(self) -> list[list[Any]]:
        return self._by_row(self._values)

    @cached_property
    def baseline(self) -> NDArray[np.float64]:
        return _pick(self._before, self._tracked)

    @cached_property
    def predictions(self) -> list[NDArray[np.float64]]:
        return self._by_row(self._course(self._tracked)[0])

    @cached_property
    def changes(self) -> list[NDArray[np.float64]]:
        return self._by_row(self._course(self._tracked)[1])

    @property
    def model_decisions(self) -> NDArray[Any] | None:
        return None if self._model is None else self._model.decisions

    @cached_property
    def model_predictions(self) -> NDArray[np.float64] | None:
        if self._model is None or self.outcome.is_regression:
            return self.model_decisions
        probabilities = self._model.probabilities
        return None if probabilities is None else _pick(probabilities, self._tracked)

    @cached_property
    def differs(self) -> NDArray[np.bool_] | None:
        if self._model is None or self.outcome.is_regression:
            return None
        encode = self.outcome.target.encode
        return encode(self._model.decisions) != encode(self.decisions)

    def reasons(self, outcome: Any = None, top: int | None = None) -> list[list[Reveal]]:
        """List, for each row, the shown features that pushed toward ``outcome``, largest first.

        ``outcome`` is a class, by default each row's own decision. For a regression it is
        "higher", the default, or "lower". The sizes depend on the order of the reveals.
        """
        sign, classes = 1, None
        if self.outcome.is_regression:
            if outcome not in (None, "higher", "lower"):
                raise InputError(
                    f"outcome is {outcome!r}. For a regression, give 'higher' or 'lower'."
                )
            sign = -1 if outcome == "lower" else 1
        elif outcome is None:
            classes = self.outcome.target.encode(self.decisions).astype(int)
        else:
            classes = np.full(len(self), self.outcome.target.class_index(outcome))
        courses = zip(*map(self._by_row, self._course(classes)), strict=True)
        pushes = [
            [r for r in self._reveals(row, *c) if sign * r.change > 0]
            for row, c in enumerate(courses)
        ]
        return [sorted(row, key=lambda reveal: -abs(reveal.change))[:top] for row in pushes]

    def agreement(self) -> dict[Any, float]:
        """For each of the model's decisions, return the share of its rows decided alike."""
        if self.differs is None or self._model is None:
            raise InputError("Agreement needs a classifier passed as model=.")
        codes = self.outcome.target.encode(self._model.decisions)
        shares = {name: ~self.differs[codes == k] for k, name in enumerate(self._classes)}
        return {name: float(same.mean()) for name, same in shares.items() if len(same)}

    def to_frame(self, backend: str = "polars") -> Any:
        """Return a "polars" or "pandas" frame with a line for each row. pandas keeps X's index."""
        import narwhals as nw

        rows = list(self)
        columns: dict[str, Any] = {"prediction": self.decisions.tolist()}
        if self._tracked is not None:
            name = f"probability_{rows[0].tracked}" if len(self._classes) == 2 else "probability"
            columns[name] = [row.prediction for row in rows]
        columns[LISTED] = [SEPARATOR.join(names) for names in self.names]
        columns["values"] = [SEPARATOR.join(map(value_in_words, values)) for values in self.values]
        columns["changes"] = [SEPARATOR.join(f"{c:+.4g}" for c in row) for row in self.changes]
        columns["stop"] = self.stops.tolist()
        if self.model_decisions is not None:
            columns["model"] = self.model_decisions.tolist()
        if self.differs is not None:
            columns["differs"] = self.differs
        if self.costs is not None:
            # Rounding spares a file such sums as 0.30000000000000004.
            columns["cost"] = [float(f"{cost:.12g}") for cost in self.costs.tolist()]
        frame = nw.from_dict(columns, backend=backend).to_native()  # type: ignore[arg-type]
        return (
            frame.set_axis(self._index) if is_pandas(frame) and self._index is not None else frame
        )

    @cached_property
    def _classes(self) -> list[Any]:
        return self.outcome.target.classes.tolist()

    @cached_property
    def _tracked(self) -> NDArray[np.intp] | None:
        target = self.outcome.target
        if self.outcome.is_regression:
            return None
        if len(target.classes) == 2:
            return np.full(len(self), target.positive)
        return target.encode(self.decisions).astype(np.intp)

    def _course(
        self, classes: NDArray[np.intp] | None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the prediction after every reveal, and its change, for one class a row."""
        after = _pick(self._after, None if classes is None else np.repeat(classes, self._lengths))
        previous, some = np.roll(after, 1), self._lengths > 0
        firsts = np.cumsum(self._lengths) - self._lengths
        previous[firsts[some]] = _pick(self._before, classes)[some]
        return after, after - previous

    def _reveals(self, row: int, predictions: NDArray[Any], changes: NDArray[Any]) -> list[Reveal]:
        fields = self.features[row], self.values[row], predictions.tolist(), changes.tolist()
        return list(map(Reveal, *fields))

    def _by_row(self, flat: Any) -> list[Any]:
        ends = np.cumsum(self._lengths).tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _pick(estimates: NDArray[np.float64], classes: NDArray[np.intp] | None) -> NDArray[np.float64]:
    return estimates if classes is None else estimates[np.arange(len(classes)), classes]


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
