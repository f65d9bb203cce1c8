"""The workflow of ``SupervisedSelector``."""

from collections.abc import Sequence
from typing import Any

from suffice.data.containers import in_memory
from suffice.data.matching import check_same_columns
from suffice.data.matrices import as_matrix
from suffice.labelled.by import read_by
from suffice.labelled.rows import Examples, read_test
from suffice.reporting import subset
from suffice.reporting.summary import Summary
from suffice.supervised.evaluation import assess_subset
from suffice.supervised.selector import SupervisedSelector
from suffice.support.errors import InputError, counted
from suffice.workflows.applier import Applier, ColumnValues
from suffice.workflows.result import Evaluation, record_figures

UNUSED = ("row_names",)


def evaluate(
    selector: SupervisedSelector,
    given: Examples,
    *,
    test: Sequence[Any] | None,
    by: Any,
    stability: bool,
) -> Evaluation:
    """Fit a copy of the selector, and judge its choice. See ``suffice.evaluate``."""
    scored = read_test(test)
    columns = read_by(by, selector, given, scored)
    found = assess_subset(selector, given, scored, 40 if stability else 10, by=columns)
    record_figures(found.selector, details := subset.of_assessment(found))
    return Evaluation(found.selector, details)


def summarize(selector: SupervisedSelector, given: Examples) -> Summary:
    """Summarize a fitted selector, whose choice is repeated within any rows that are given."""
    if (given.X is None) != (given.y is None):
        raise InputError("A report on a SupervisedSelector needs both X and y, or neither.")
    own = subset.of_selector(selector)
    if given.X is None:
        return own
    check_same_columns(selector, as_matrix(given.X) or in_memory(given.X))
    return subset.of_assessment(assess_subset(selector, given, fitted=True))


def applier(selector: SupervisedSelector) -> Applier:
    """Cut new rows down, and predict them."""
    return SubsetApplier(selector)


class SubsetApplier(Applier):
    """Cut a table down to the chosen columns, and predict any target from them."""

    def __init__(self, selector: Any) -> None:
        self.schema, self.needed = selector.schema_, selector.selected_.tolist()
        self._selector, self.targets = selector, selector.target_.names
        self._predicts = getattr(selector, "_predicts", False)
        self._chosen = {self.schema.names[j] for j in self.needed}

    def passes(self, name: str) -> bool:
        return name in self._chosen

    def results(self, X: Any) -> ColumnValues:
        if not self._predicts:
            return {}
        found, parts = {}, self._selector.target_.each
        has_chances = self._selector.estimator is None or self._selector._gives_chances
        outputs = zip(parts, *self._selector._predictions(X), strict=True)
        for part, predictions, estimates in outputs:
            tag = f"_{part.column.name}" * (len(parts) > 1)
            found["risk" if part.task == "survival" else f"prediction{tag}"] = predictions.tolist()
            if len(part.classes) and has_chances:
                names = [f"probability{tag}_{label}" for label in part.classes]
                found |= zip(names, estimates.T, strict=True)
        return self.with_cautions(found, X)

    def describe(self, rows: str) -> str:
        few = f"the {counted(len(self._chosen), 'chosen column')}"
        return f"Predicted {rows} from {few}" if self._predicts else f"Cut {rows} down to {few}"
