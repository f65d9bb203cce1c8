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

    Notes
    -----
    **What a page holds.**

    - ``report(result)``: the result of ``evaluate``, ``audit`` or ``stability``, as the command
      would show it.
    - ``report(selector)``: only figures from the training rows, which are marked as such.
    - ``report(selector, X)``, with y if it has a target: held-out figures. The selection is
      repeated within X, so X may contain the training rows.
    - ``report(explainer)``: a sequential explainer's score at each budget on its validation rows,
      or a flow chart's drawing.
    - ``report(explainer, X)``: also the use of each feature, the commonest paths, and the rows
      themselves.
    - ``report(explainer, X, y)``: also an audit on these rows, which the explainer should not have
      seen. This takes about as long as a fit.
    - ``report(explanation, X)``: the rows and paths, without scores.

    For a panel, the summary's ``fitted_explained`` is the fitted panel's own score on X, which is
    fair only if all of X is new.

    For an explainer, the paths and the use of features are counted on at most 5,000 rows. The page
    lists at most 1,500 rows or 48 images. It takes them from each decision in turn, so rare
    decisions are over-represented.

    **The record.**

    - ``command``: the command as you typed it, without output options such as ``--report`` and
      ``-o``. Null from Python.
    - ``call``: from Python, the call, as code. A bare name such as ``X`` or ``model`` stands for
      the object that you passed.
    - ``seed``: the seed. It is null if ``random_state`` was not a whole number, in which case
      another run may differ.
    - ``estimator``, ``constraints``: the class and all its settings, with the contents of any
      ``@FILE``.
    - ``data``: the SHA-256 of each input, under its path or the name of its argument.
    - ``date``: the day, in UTC.
    - ``version``, ``libraries``: the versions of suffice, Python and the numerical libraries.

    **What is hashed.**

    - A file: its bytes, as by ``sha256sum``. Standard input is listed under the name ``-``.
    - A folder of images: the output of ``sha256sum`` for the images that were read, with their
      paths relative to the folder, sorted by bytes.
    - A frame or a series: its names, its values, and which columns are categorical, but not its
      index. pandas and Polars give the same hash. A LazyFrame is read once more to hash it.
    - An array, a sparse matrix or a list: its shape and values, and an array's dtype. For AnnData,
      the gene names and the matrix that was read.

    The record has these limits:

    - For your own objects, such as ``model=``, it holds only the name of the class or function.
    - A setting with over 300 values is recorded by its hash.
    - ``report(fitted, X)`` records X, and not the rows that the estimator was fitted on. Use
      ``evaluate`` to get a complete record.
    - Paths appear as you typed them. Use relative paths if the page should not show your folders.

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
