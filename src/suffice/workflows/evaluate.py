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

    Notes
    -----
    **The rivals and figures of a selector for a target.**

    - AUROC or R²: the held-out score, with a 95% interval. With several classes, AUROC is the mean
      over the classes, each against the rest.
    - Mean error: the mean absolute error, in the target's units.
    - All features: the same predictor on every feature that is not excluded. On a small table, a
      few features can beat this.
    - Boosting's top k: the features with the highest gain in boosted trees, under the same limits
      on size and cost.
    - The lasso's choice: as many features from the lasso, in a ridge or logistic regression alone.
    - Random subsets: their mean and range, under the same limits.
    - So far: the score of the first one, two, three... listed features, refitted without the scored
      rows. Those rows helped to choose them, so it is left out where that lifts them above the
      method's interval.
    - Chosen: how often the winning procedure chose the feature, in 10 random halves of the rows (40
      with ``--stability``). A low share means that other features would do as well.
    - q-value, Direction: whether the feature is related to the target beyond chance, and how. Both
      ignore the other chosen features.
    - Substitutes: features that could replace this one, with the loss in score on the rows used for
      selection. They are listed if dropping the feature clearly hurts, and they recover over half
      of that loss.

    **A panel's verdict.** The first line says that the panel is no better than random unless it
    passes four tests. Expect it to fail with a few dozen rows and thousands of columns.

    1. The 95% interval of its lead over random panels lies above a margin. The margin is 2% of the
       variance that they rebuild, or 2% of the variance that they miss, whichever is less.
    2. It beats three out of four random panels.
    3. If the columns are weighted equally, it rebuilds something besides its own columns.
    4. In a series, it beats its own last readings held still. Columns that merely drift score above
       zero without that.

    **The rows that score a panel.**

    - Under 2,000 rows, or under 40 subjects: by five-fold cross-validation.
    - More: on a quarter of the rows. This is capped at between 1,000 and 20,000 rows, depending on
      the table's width.
    - With a time: the later half of the rows is scored in four successive periods, each by a fit on
      all earlier rows. With under 80 rows, or with subjects, the latest quarter is scored.
    - ``--test FILE``: the printed panel itself is scored, on that file.

    **A field's usual method.** Unless there are groups or costs, the panel is also compared with
    the usual method of its field, at the same size. That method ignores quotas and ``--min-alpha``,
    but follows the other constraints.

    - With a scoring key, each scale in turn takes its item with the highest corrected item-total
      correlation. ``mean_r`` decides the verdict.
    - For AnnData, it is highly variable genes, by Seurat's binned dispersion, or by variance if the
      values are not log1p. ``neighbours_kept`` decides.
    - With a label, each type in turn also takes the gene with the highest Welch's t against the
      other types. ``balanced_accuracy`` decides.
    - For numeric columns that are all rebuilt and not sketched, it is pivoted QR on the first k
      principal axes, with means for missing values unless the table is streamed.

    **Streaming.** A streamed table is scored on a single split, or on successive periods with
    ``--time``. Memory holds the scored rows, and a hash, subject and time for every row.
    ``--stability``, ``--test`` and ``--method autoencoder`` cannot stream.

    **The rows that score an explainer.**

    - With 1,000 rows or more, or a time, it is fitted on four fifths and scored on the other fifth,
      which with a time is the latest.
    - With fewer, it is fitted on all rows, so the report lists training rows. Every row is scored
      by four-fold cross-validation.
    - With ``test``, it is fitted on all of X, and scored on the test rows that copy no row of X.

    A test file needs the target, the features and any ``--split-by`` column.

    **Subgroups.** A column of ``by`` gives these:

    - Up to 12 categories, or up to 8 distinct numbers: one for each value.
    - More categories: the 11 commonest that have at least 20 held-out rows, and one for all the
      others.
    - More numbers, or dates: up to five bands of similar size, with round edges. To use your own
      bands, put them in a column.

    A row's main reason is its first reason code for the positive class, counted in up to 2,000 rows
    with that decision. Where reason codes do not apply, it is the shown feature that moved the
    prediction furthest toward the positive class, or upward for a regression. With more than two
    classes and no ``--positive``, it is toward the row's own decision.

    **Subjects, time and copies.** A subject has a heading such as ``patient_id``, ``subject#``,
    ``customer`` or ``device no``, or holds e-mail addresses or UUIDs. Failing that, a column of 20
    or more labels counts if its rows resemble each other in most measurements. A town, a product
    type and their like stay features. If several columns could be the subject, the command stops
    and lists them.

    A time is a column of dates that rise or fall, down the table or within each shop or site. A
    sorted number counts if it is headed ``year``, ``day`` or the like. Dates of birth do not, and
    nor do the time stamps of a survey's export.

    Near copies differ in up to three stamps, such as the time of logging, or by noise that is far
    smaller than the distance to any other row. In a sparse or streamed table only exact copies are
    found. Equal rows with different targets are no copies.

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
