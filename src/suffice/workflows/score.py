"""``score_panel``: judge a fitted panel on new rows."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from suffice.data.containers import build_frame, columns_of, count_rows, in_memory, is_frame
from suffice.data.table import Table
from suffice.provenance.record import recorded
from suffice.reporting.select import scored
from suffice.reporting.summary import Summary, with_record
from suffice.selection.base import PanelSelector
from suffice.selection.evaluation.fields.new_rows import score_new_rows
from suffice.support.errors import InputError, listing, notify, silenced
from suffice.workflows.apply import load_model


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
