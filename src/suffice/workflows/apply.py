"""``apply`` and ``score_panel``: use a fitted model on new rows."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suffice.data.containers import (
    as_frame,
    build_frame,
    columns_of,
    count_rows,
    in_memory,
    is_annotated,
    is_frame,
)
from suffice.data.new_rows.records import as_table_of_rows
from suffice.data.table import Table
from suffice.provenance.record import recorded
from suffice.reporting.select import scored
from suffice.reporting.summary import Summary, with_record
from suffice.selection.base import PanelSelector
from suffice.selection.evaluation.fields.comparison import score_new_rows
from suffice.storage.model_file import load
from suffice.support.errors import InputError, listing, notify, silenced
from suffice.workflows.applier import Applier, NewRows
from suffice.workflows.cells import as_annotated, cell_table
from suffice.workflows.families import run_step, workflow_of


def apply(
    model: Any,
    X: Any,
    *,
    rebuild: bool | None = None,
    budget: float | None = None,
    missing: Mapping[Any, Any] | None = None,
    fill: bool = False,
    intervals: bool = False,
    reasons: Any = None,
    top: int | None = None,
    wording: Any = None,
    model_outputs: str | None = None,
    threshold: float | None = None,
) -> Any:
    """Cut down, rebuild or explain new rows, and return the frame that ``suffice apply`` writes.

    Columns match by name, and those that the model does not use, such as identifiers, pass
    through. A ``Notice`` reports unseen categories, implausible values and new gaps. Predictions
    from a table have a column ``caution``, which names each row's doubtful values.

    Parameters
    ----------
    model : estimator, str or path
        A fitted selector, ``CoreRows``, explainer or ``EvalX``, or the path of a saved one.
    X : frame, array, list, dict, Series or AnnData
        A table, images or sentences. An array has its columns in the fitted order. One row may
        be a dict or a pandas Series, and several a list of dicts.
    rebuild : bool, optional
        For a selector, whether to rebuild all columns or return the chosen ones. By default it
        rebuilds if X has only the chosen ones. For ``CoreRows``, False gives the rows' weights.
    budget : float, optional
        Another budget, for a sequential explainer or a flow chart.
    missing : dict, optional
        For a column, or ``"*"`` for all, more values that stand for a gap.
    fill : bool, default=False
        For a panel: return all columns, with measured values as they are and gaps filled.
    intervals : bool, default=False
        For a ``ColumnSelector``: rebuild, and add the ends of each value's 95% interval.
    reasons : label, optional
        For an explainer: return only the rows that have this decision, with their reasons.
    top, wording, model_outputs, threshold : optional
        For ``reasons``, as in an explainer's ``reason_codes``.
        ``model_outputs`` names a column.

    Returns
    -------
    frame
        One row for each of X, in X's library and with its index. An array, a list or a dict
        gives a Polars frame. AnnData gives AnnData, with any predictions in ``.obs``.

    Notes
    -----
    - Columns are matched by name, in any order. A difference in case or spacing gives only a
      notice. A column that was excluded in fitting may be absent.
    - A file with no header must have its columns in the fitted order. It may have all the fitted
      columns, all but the ignored ones, or only the chosen ones.
    - Columns are read with their saved types. The ``--missing`` codes from fitting still apply, and
      you can add more.
    - Identifiers, ignored columns and unknown columns are copied to the output. In CSV and TSV they
      keep their exact text. If one has the name of a result column, it is renamed ``NAME (input)``.
    - CSV and Parquet files are processed in batches, so memory does not grow with the number of
      rows.
    - An explainer of images takes a folder or an array of images. For a panel of pixels, ``apply``
      does not read folders; use ``suffice.load`` and ``transform``.

    **Written files.**

    - A cell of the input is copied to a text file as it was typed. Other formats get numbers and
      dates, but keep a column with values such as ``<0.5`` as text.
    - An output path that is also an input is refused, before the work starts.
    - A file is replaced only by one of its own kind, in Python too: a model by a model, a report by
      a report, a form by a form, and a table by a table of the same format.
    - An interrupted command leaves the old file intact. If one output fails, the others are still
      written.
    - Text that a spreadsheet would run as a formula, such as ``=1+1``, gets a leading apostrophe in
      CSV and TSV, which suffice removes when it reads the file.
    - In ``.xlsx``, such cells and whole numbers of over 15 digits are stored as text. A time with a
      zone is stored as UTC.
    - Durations are written as seconds, except to Parquet.
    - On a terminal, control codes in names and cells are spelt out, as ``\\x1b``. Files and pipes
      get them unchanged.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from suffice import ColumnSelector, apply
    >>> flowers = load_iris(as_frame=True).data
    >>> panel = ColumnSelector(k=2).fit(flowers)
    >>> short = apply(panel, flowers.assign(garden="east"))
    >>> list(short.columns)
    ['sepal width (cm)', 'petal length (cm)', 'garden']
    """
    model = load_model(model, budget)
    applier = applier_of(
        model, rebuild, fill, intervals, reasons, top, wording, model_outputs, threshold
    )
    if is_annotated(X):
        table, alone = cell_table(model, X, fill or intervals)
        result = apply(model, table, rebuild=alone if rebuild is None else rebuild, missing=missing)
        return as_annotated(result, model, X)
    X = in_memory(X)
    X = as_table_of_rows(X, applier.schema, [j for j in applier.needed if j not in applier.unread])
    if applier.image_shape is not None and not is_frame(X):
        return build_frame(applier.results(X), like=None)
    frame = as_frame(X)
    header = Table(frame).header
    if not is_frame(X):
        header = header._replace(named=False)
    (result,) = NewRows(applier, header, missing).through([frame])
    return result


def applier_of(
    model: Any,
    rebuild: bool | None = None,
    fill: bool = False,
    intervals: bool = False,
    reasons: Any = None,
    top: int | None = None,
    wording: Any = None,
    model_outputs: str | None = None,
    threshold: float | None = None,
) -> Applier:
    """Find what ``apply`` does with a fitted model, given these of its arguments."""
    workflow = workflow_of(model, "apply")
    check_is_fitted(model)
    return run_step(
        workflow.applier,
        model,
        rebuild=rebuild,
        fill=fill,
        intervals=intervals,
        reasons=reasons,
        top=top,
        wording=wording,
        model_outputs=model_outputs,
        threshold=threshold,
    )


def load_model(model: Any, budget: float | None = None) -> Any:
    """Load ``model`` if it is a path, and move it to another ``budget`` if one is given."""
    if isinstance(model, str | os.PathLike):
        model = load(model)
    if budget is None:
        return model
    if not hasattr(model, "with_budget"):
        raise InputError(
            "--budget (budget=) is for sequential explainers and flow charts, not for "
            f"{type(model).__name__}. Leave it out."
        )
    other = model.with_budget(budget)
    if getattr(model, "guarantee_", None):
        notify(f"The model's guarantee does not hold at a budget of {budget:g}.")
    return other


@recorded(with_record)
def score_panel(model: Any, X: Any, y: Any = None, groups: Any = None, time: Any = None) -> Summary:
    """Judge a panel on new rows, and return the dict that ``suffice apply --score --json`` prints.

    Nothing is fitted again. The figures are those of the panel's field, as in ``evaluate``.

    Parameters
    ----------
    model : selector, str or path
        A fitted selector of columns that rebuild others, or the path of a saved one.
    X : table or AnnData
        New rows, with the chosen columns and those to rebuild. One that a frame lacks is a gap.
    y : array of shape (n_rows,), optional
        The outside quantities, for a panel that was fitted to some.
    groups, time : array of shape (n_rows,) or False, optional
        Each row's subject, or its time. Intervals then count subjects or periods, and not rows.
        By default they are looked for among the columns of X, and False turns that off.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from suffice import ColumnSelector, score_panel
    >>> X = load_wine().data
    >>> round(score_panel(ColumnSelector(k=5).fit(X[::2]), X[1::2])["explained"], 1)
    0.7
    """
    panel = checked_panel(model)
    if is_frame(X := in_memory(X)) and panel.schema_.named:
        with silenced():
            sources = panel.schema_.locate(Table(X).header, panel.selected_.tolist())
        if absent := [panel.schema_.names[j] for j in panel.schema_.usable if sources[j] < 0]:
            notify(f"The new rows lack {listing(absent)}, so the figures leave that out.")
            X = build_frame(
                columns_of(X) | dict.fromkeys(absent, np.full(count_rows(X), np.nan)), X
            )
    if panel.parts_.batch is not None:
        notify(
            "The panel was fitted within batches, but these figures are about the overall means."
        )
    return scored.summarize(panel, *score_new_rows(panel, X, y, groups, time))


def checked_panel(model: Any) -> PanelSelector:
    """Load ``model`` if it is a path, and raise unless it is a fitted panel."""
    if not isinstance(panel := load_model(model), PanelSelector):
        raise InputError(
            f"--score (score_panel) is for panels that rebuild, not for {type(panel).__name__}."
        )
    check_is_fitted(panel)
    return panel
