"""``evaluate``: fit an estimator, and judge it on rows that it did not see."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from suffice.data.containers import empty_frame
from suffice.labelled.rows import Examples
from suffice.provenance.record import recorded
from suffice.reporting.summary import with_record
from suffice.support.errors import recording
from suffice.workflows.families import refuse, run_step, workflow_of
from suffice.workflows.result import Evaluation


@recorded(lambda result, record: replace(result, details=with_record(result.details, record)))
def evaluate(
    estimator: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    time: Any = None,
    test: Sequence[Any] | None = None,
    by: Any = None,
    compare: Mapping[str, Iterable[Any]] | None = None,
    *,
    sample_weight: Any = None,
    batches: Any = None,
    layer: str | None = None,
    use_raw: bool = False,
    image_shape: Sequence[int] | None = None,
    stability: bool = False,
    scheduler: str | None = None,
    wording: Any = None,
    coordinates: Any = None,
    model_outputs: bool = False,
    row_names: Sequence[str] | None = None,
) -> Evaluation:
    """Fit a copy of a selector or an explainer, and judge it on rows that it did not see.

    This is what ``suffice select``, ``suffice rows`` and ``suffice explain`` do. An explainer is
    audited on a fifth of the rows, or by cross-validation if there are under 1,000. A selector
    is fitted on all rows, and its figures come from choosing again without the rows scored. If
    it has neither a size nor a target, it gets the knee of the held-out curve. The tests of a
    ``RelevanceSelector`` need no held-out rows.

    Parameters
    ----------
    estimator : selector, CoreRows or explainer
        It is not changed.
    X : table, images or sentences
        Whatever the estimator's ``fit`` takes, but no Dask collection. A selector also takes an
        array of images. A ``ColumnSelector`` streams a Polars LazyFrame, whose columns ``y``,
        ``groups``, ``time`` and ``batches`` then name.
    y : array of shape (n_rows,), optional
        The target, in any form that the estimator's ``fit`` takes.
    groups : array of shape (n_rows,) or False, optional
        Each row's subject. The rows of one subject stay on one side of every split. By default
        it is a column of X that names people or things, and repeats. False means there is none.
    time : array of shape (n_rows,) or False, optional
        Each row's date or time. The latest rows are held out. By default it is a date by which X
        is sorted. False means there is none.
    test : (X, y), optional
        The rows to score, so that all of X is fitted on. Their groups and then their weights may
        follow. A column selector also takes the rows alone.
    by : name, list of names, series, frame or {name: values}, optional
        For an explainer or a ``SupervisedSelector``: also give the figures of each subgroup, and
        point out any that is clearly worse. Numbers are cut into bands. A column of X stays a
        feature unless the estimator ignores or excludes it. Other values come one a row, and with
        ``test``, one a test row. "sex*age" crosses two columns, and so does a frame in a dict.
    compare : {name: columns}, optional
        For a column selector: other panels, to score on the same rows.
    sample_weight : array of shape (n_rows,), optional
        For an explainer or a ``SupervisedSelector``: how much each row counts, in training and in
        every figure.
    batches : array of shape (n_rows,), optional
        For a ``ColumnSelector``: each row's batch, within which the columns are centred.
    layer, use_raw
        For a column selector and AnnData: read this layer, or ``.raw``, in place of ``.X``.
    image_shape : tuple, optional
        For a column selector: each row of X is an image of (height, width[, channels]).
    stability : bool, default=False
        For a column selector: add the result of ``suffice.stability`` to the summary. A
        ``SupervisedSelector`` is instead resampled 40 times, and not 10.
    scheduler : str, optional
        The address of a Dask cluster on which to measure the chunks of a LazyFrame.
    wording : {column: text}, optional
        For a column selector: each item's question, to show beside it. For an explainer: your
        words for the chart and the report, in any form that ``export`` takes.
    coordinates : frame or {column: (x, y)}, optional
        For a ``ColumnSelector``: where each sensor stands, for a map in the report.
    model_outputs : bool, default=False
        For an explainer: whether y holds a model's outputs, and not labels.
    row_names : list of str, optional
        For an explainer: what the report calls each row of X or ``test``, such as an
        identifier. By default rows are numbered, so that a report names nobody.

    Returns
    -------
    Evaluation
        ``model`` is the fitted copy, and ``summary`` the dict that ``--json`` prints.

    Examples
    --------
    >>> import suffice
    >>> from suffice.datasets import make_synthetic
    >>> X, y, _, _ = make_synthetic("S1", 1000, random_state=0)
    >>> result = suffice.evaluate(suffice.SequentialExplainer(budget=4, effort=0.1), X, y)
    >>> result.summary["scored_rows"], result.model.budget_
    (200, 4)
    """
    workflow = workflow_of(estimator, "evaluate")
    facts = {"sample_weight": sample_weight, "row_names": row_names}
    refuse(estimator, {name: facts[name] for name in workflow.UNUSED})
    with recording() as notices:
        result = run_step(
            workflow.evaluate,
            estimator,
            Examples(X, y, groups, sample_weight, time, row_names),
            test=test,
            by=by,
            compare=compare,
            batches=batches,
            layer=layer,
            use_raw=use_raw,
            image_shape=image_shape,
            stability=stability,
            scheduler=scheduler,
            wording=wording,
            coordinates=coordinates,
            model_outputs=model_outputs,
        )
    return replace(result, details=result.details | {"notices": notices}, _like=empty_frame(X))
