"""Fit and judge a ``SupervisedSelector``, and summarize one."""

from collections.abc import Sequence
from typing import Any

from suffice.data.containers import in_memory
from suffice.data.matching import check_same_columns
from suffice.reporting.summary import Summary
from suffice.reporting.supervised import summary
from suffice.supervised.evaluation import assess_subset
from suffice.supervised.labelled import Examples, read_test
from suffice.supervised.selector import SupervisedSelector
from suffice.supervised.subgroups.grouping import read_by
from suffice.support.errors import InputError
from suffice.workflows.result import Evaluation


def evaluate_subset(
    selector: SupervisedSelector,
    given: Examples,
    test: Sequence[Any] | None,
    by: Any,
    stability: bool,
) -> Evaluation:
    """Fit a copy of the selector, and judge its choice. See ``suffice.evaluate``."""
    scored = read_test(test)
    columns = read_by(by, selector, given, scored)
    found = assess_subset(selector, given, scored, 40 if stability else 10, by=columns)
    return Evaluation(found.selector, summary.of_assessment(found))


def summarize_subset(selector: SupervisedSelector, given: Examples) -> Summary:
    """Summarize a fitted selector, whose choice is repeated within any rows that are given."""
    if (given.X is None) != (given.y is None):
        raise InputError("A report on a SupervisedSelector needs both X and y, or neither.")
    own = summary.of_selector(selector)
    if given.X is None:
        return own
    check_same_columns(selector, in_memory(given.X))
    return summary.of_assessment(assess_subset(selector, given, fitted=True))
