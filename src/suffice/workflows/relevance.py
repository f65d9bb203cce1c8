"""The workflow of ``RelevanceSelector``, whose tests need no held-out rows."""

from sklearn.base import clone

from suffice.labelled.rows import Examples
from suffice.reporting import relevance
from suffice.reporting.summary import Summary
from suffice.supervised.relevance import RelevanceSelector
from suffice.support.errors import InputError
from suffice.workflows.applier import Applier
from suffice.workflows.result import Evaluation
from suffice.workflows.subsets import SubsetApplier

UNUSED = ("row_names",)


def evaluate(selector: RelevanceSelector, given: Examples) -> Evaluation:
    """Fit a copy of the selector. See ``suffice.evaluate``."""
    X, y, groups, weights, time, _ = given
    fitted = clone(selector).fit(X, y, sample_weight=weights, groups=groups, time=time)
    return Evaluation(fitted, relevance.of_selector(fitted))


def summarize(selector: RelevanceSelector, given: Examples) -> Summary:
    """Summarize a fitted selector."""
    if given.X is not None or given.y is not None:
        raise InputError("A fitted RelevanceSelector has its figures already. Leave X and y out.")
    return relevance.of_selector(selector)


def applier(selector: RelevanceSelector) -> Applier:
    """Cut new rows down."""
    return SubsetApplier(selector)
