"""``report``: a page for any result, judged on the rows that come with it."""

from collections.abc import Sequence
from typing import Any

from suffice.labelled.rows import Examples
from suffice.provenance.record import recorded
from suffice.reporting.document import is_summary
from suffice.reporting.report import Report
from suffice.reporting.select import stability as stability_summary
from suffice.reporting.summary import Summary, jsonable, with_record
from suffice.selection.stability.result import StabilityResult
from suffice.support.errors import InputError
from suffice.workflows.families import refuse, run_step, workflow_of
from suffice.workflows.result import Evaluation


@recorded(lambda page, record: Report(with_record(page.summary, record)))
def report(
    result: Any,
    X: Any = None,
    y: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    image_shape: Sequence[int] | None = None,
    batches: Any = None,
) -> Report:
    """Make a page that opens with the finding, to show in a notebook or to save.

    Parameters
    ----------
    result : Evaluation, selector, CoreRows, explainer, Explanation, AuditResult or StabilityResult
        Estimators must be fitted.
    X : table, images or sentences, optional
        For a selector: any rows, within which the choice is repeated for held-out figures.
        For an explainer: new rows to explain. For an ``Explanation``: the rows that it explains.
    y : array of shape (n_rows,), optional
        The target of X. With it, an explainer is also audited on these rows, which takes about
        as long as a fit. A selector needs it only if it was fitted to one.
    groups, time : array of shape (n_rows,) or False, optional
        Each row's subject and time, as in ``evaluate``.
    image_shape : tuple, optional
        For a selector of pixels: (height, width) or (height, width, channels).
    batches : array of shape (n_rows,), optional
        For a ``ColumnSelector``: each row's batch, within which the columns are centred.

    Returns
    -------
    Report
        It has ``save(path)``, ``html`` and ``summary``, and ``suffice.plots`` can draw from it.

    Examples
    --------
    >>> import suffice
    >>> from sklearn.datasets import load_wine
    >>> X = load_wine().data
    >>> page = suffice.report(suffice.ColumnSelector(k=3).fit(X), X)
    >>> page.summary["explained"] > page.summary["random_explained"]
    True
    """
    return Report(summarize(result, X, y, groups, time, image_shape, batches))


def summarize(
    result: Any,
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    time: Any = None,
    image_shape: Sequence[int] | None = None,
    batches: Any = None,
) -> Summary:
    """Summarize ``result``. A summary passes through. See ``suffice.report``."""
    options = {"image_shape": image_shape, "batches": batches}
    if not (isinstance(result, Report | Evaluation | StabilityResult) or is_summary(result)):
        given = Examples(X, y, groups, time=time)
        return run_step(workflow_of(result, "report").summarize, result, given, **options)
    if X is not None or y is not None:
        raise InputError("A finished result needs no X or y. Leave them out.")
    refuse(result, options)
    match result:
        case Evaluation(details=details) | Report(summary=details):
            return details
        case StabilityResult():
            found = stability_summary.summarize(result)
            page = {"kind": "stability", "finding": found["conclusions"][0], "stability": found}
            return page | {"provenance": jsonable(result.provenance)}
    return result
