"""The workflow of ``CoreRows``."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from suffice.labelled.rows import Examples
from suffice.reporting.select import core_rows
from suffice.reporting.summary import Summary
from suffice.selection.base import row_keys_of
from suffice.selection.core_rows.estimator import CoreRows
from suffice.selection.core_rows.evaluation import evaluate_rows, fit_core_rows
from suffice.support.errors import InputError, counted
from suffice.workflows.applier import Applier, ColumnValues, rebuilt_columns
from suffice.workflows.panels import as_flat_rows, fitted_row_keys
from suffice.workflows.result import Evaluation

UNUSED = ("sample_weight", "row_names")


def evaluate(core: CoreRows, given: Examples) -> Evaluation:
    """Fit a copy, and judge it. See ``suffice.evaluate``."""
    if isinstance(given.X, pl.LazyFrame):
        raise InputError("CoreRows needs all rows at once, and X is a LazyFrame. Collect it first.")
    X = as_flat_rows(given.X)[0]
    core = fit_core_rows(core, X, keys := row_keys_of(core, X, given.groups, given.time))
    return Evaluation(core, core_rows.summarize(core, evaluate_rows(core, X, keys)))


def summarize(core: CoreRows, given: Examples, *, image_shape: Any) -> Summary:
    """Summarize fitted core rows, with held-out figures if there is an X."""
    check_is_fitted(core)
    X = as_flat_rows(given.X, image_shape)[0]
    keys = fitted_row_keys(core, X, given)
    return core_rows.summarize(core, None if X is None else evaluate_rows(core, X, keys))


def applier(core: CoreRows, *, rebuild: bool | None) -> Applier:
    """Rebuild new rows, or give their weights."""
    return CoreRowsApplier(core, rebuild)


class CoreRowsApplier(Applier):
    """Rebuild each row from the core rows, or give the weight of each of those in it."""

    def __init__(self, core: Any, rebuild: bool | None) -> None:
        self.schema, self.needed = core.schema_, core.schema_.usable.tolist()
        self._core, self._rebuild = core, rebuild is not False

    def results(self, X: Any) -> ColumnValues:
        if self._rebuild:
            return rebuilt_columns(self._core, X)
        names = [f"row_{position + 1}" for position in self._core.selected_]
        return dict(zip(names, np.asarray(self._core.transform(X)).T, strict=True))

    def describe(self, rows: str) -> str:
        few = f"the {counted(len(self._core.selected_), 'core row')}"
        if self._rebuild:
            return f"Rebuilt {rows} from {few}"
        return f"Found the weights of {few} in {rows}"
