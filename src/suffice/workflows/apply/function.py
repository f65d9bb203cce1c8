"""The public function, and finding out what kind of model it is given."""

import os
from collections.abc import Mapping
from typing import Any

from sklearn.utils.validation import check_is_fitted

from suffice.data.containers import as_frame, build_frame, in_memory, is_annotated, is_frame
from suffice.data.new_rows.records import as_table_of_rows
from suffice.data.table import Table
from suffice.explanation.estimator import MaskedEstimator
from suffice.selection.base import PanelSelector
from suffice.selection.core_rows.estimator import CoreRows
from suffice.storage.model_file import load
from suffice.supervised.selector import SupervisedSelector
from suffice.support.errors import InputError, notify
from suffice.workflows.apply.cells import as_annotated, cell_table
from suffice.workflows.apply.explainers import ExplainerUse
from suffice.workflows.apply.new_rows import NewRows
from suffice.workflows.apply.reasons import with_reasons
from suffice.workflows.apply.selectors import CoreRowsUse, FillUse, PanelUse, SubsetUse
from suffice.workflows.apply.use import Use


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
    use = use_of(model, rebuild, fill, intervals)
    use = with_reasons(use, model, reasons, top, wording, model_outputs, threshold)
    if is_annotated(X):
        table, alone = cell_table(model, X, fill or intervals)
        result = apply(model, table, rebuild=alone if rebuild is None else rebuild, missing=missing)
        return as_annotated(result, model, X)
    X = in_memory(X)
    X = as_table_of_rows(X, use.schema, [j for j in use.needed if j not in use.unread])
    if use.image_shape is not None and not is_frame(X):
        return build_frame(use.results(X), like=None)
    frame = as_frame(X)
    header = Table(frame).header
    if not is_frame(X):
        header = header._replace(named=False)
    (result,) = NewRows(use, header, missing).through([frame])
    return result


def use_of(model: Any, rebuild: bool | None, fill: bool = False, intervals: bool = False) -> Use:
    """Find what ``apply`` does with a fitted model."""
    if fill or intervals:
        if not isinstance(model, PanelSelector) or rebuild is False:
            raise InputError(
                "--fill (fill=) and --intervals (intervals=) need a panel that rebuilds columns."
            )
        check_is_fitted(model)
        return FillUse(model, intervals) if fill else PanelUse(model, rebuild, intervals)
    if isinstance(model, PanelSelector | CoreRows):
        check_is_fitted(model)
        return (CoreRowsUse if isinstance(model, CoreRows) else PanelUse)(model, rebuild)
    if not isinstance(model, MaskedEstimator | SupervisedSelector):
        raise InputError(f"apply needs one of suffice's models, not a {type(model).__name__}.")
    check_is_fitted(model)
    if rebuild is not None:
        raise InputError(
            f"--rebuild (rebuild=) is for selectors that rebuild a table, not for "
            f"{type(model).__name__}. Leave it out."
        )
    return SubsetUse(model) if isinstance(model, SupervisedSelector) else ExplainerUse(model)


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
