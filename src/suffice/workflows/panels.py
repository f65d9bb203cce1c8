"""The workflow of the selectors whose columns rebuild others, on any container of a table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from suffice.data.containers import build_frame, columns_of, in_memory, is_annotated, is_dask
from suffice.data.features import positions
from suffice.data.matrices import as_matrix, check_expression, expression, matrix_name
from suffice.data.row_keys import RowKeys
from suffice.data.splits import draw_seed
from suffice.data.table import Table, read_vector
from suffice.labelled.rows import Examples
from suffice.reporting.select import stability as stability_summary
from suffice.reporting.select import summary
from suffice.reporting.select.words import REBUILT_VALUES
from suffice.reporting.summary import Summary
from suffice.selection.base import PanelSelector, row_keys_of
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.estimates import column_margins, predict_labels
from suffice.selection.evaluation.fields.comparison import Context
from suffice.selection.evaluation.held_out import evaluate_fitted, fit_and_evaluate, fit_and_test
from suffice.selection.evaluation.streaming import ChunkedTable, evaluate_stream
from suffice.selection.stability import measure
from suffice.support.arguments import check_count
from suffice.support.errors import InputError, counted, notify
from suffice.support.progress import track
from suffice.workflows.applier import Applier, ColumnValues, rebuilt_columns
from suffice.workflows.result import Evaluation, record_scale_figures
from suffice.workflows.sites import site_map

UNUSED = ("sample_weight", "row_names")
_CHUNK_VALUES = 4_000_000


def evaluate(
    selector: PanelSelector,
    given: Examples,
    *,
    batches: Any,
    layer: str | None,
    use_raw: bool,
    image_shape: Sequence[int] | None,
    stability: bool,
    scheduler: str | None,
    test: Sequence[Any] | None,
    compare: Mapping[str, Iterable[Any]] | None,
    wording: Mapping[str, str] | None,
    coordinates: Any,
) -> Evaluation:
    """Fit a copy of a column selector, and judge it. See ``suffice.evaluate``."""
    X, y, groups, time = given.X, given.y, given.groups, given.time
    panel, matrix, seed = clone(selector), None, _seed(selector)
    if isinstance(X, pl.LazyFrame):
        X = _as_stream(panel, X, y, batches, groups, time)
    if is_annotated(X):
        X, matrix = expression(X, layer, use_raw), matrix_name(layer, use_raw)
        check_expression(X, matrix)
    elif layer is not None or use_raw:
        raise InputError("layer and use_raw are for AnnData objects, and X is none.")
    X, image_shape = as_flat_rows(X, image_shape)
    if image_shape is not None:
        image_shape = _choose_pixels(panel, X, image_shape)
        if panel.scale is None:
            panel.scale = False  # Pixels share one unit.
    if not isinstance(compare := compare or {}, Mapping):
        raise InputError("compare maps a name to a list of columns, as {'ours': ['a', 'b']}.")
    if wording is not None and not hasattr(wording, "get"):
        raise InputError("For a column selector, wording maps each column to its question.")
    context = Context(compare, genes=matrix is not None, sites=coordinates is not None)
    if scheduler is not None and not isinstance(X, ChunkedTable):
        raise InputError("scheduler is for a streamed table. Give X as a Polars LazyFrame.")
    keys = RowKeys() if isinstance(X, ChunkedTable) else row_keys_of(panel, X, groups, time)
    with track("Choosing columns", None):
        if test is not None:
            test = _test_rows(test, X, batches, layer, use_raw)
            found = fit_and_test(panel, X, y, keys, test, seed, context)
        elif not isinstance(X, ChunkedTable):
            found = fit_and_evaluate(panel, X, y, batches, keys, seed, context)
        elif isinstance(panel, ColumnSelector) and not stability:
            found = evaluate_stream(panel, X, seed, context, scheduler)
        else:
            raise InputError("Only a ColumnSelector without stability streams. Collect X first.")
    if matrix is not None:
        panel.source_ = {"layer": layer, "use_raw": use_raw}
    details = summary.summarize(panel, found, matrix, image_shape, wording)
    if coordinates is not None:
        if details["sensors"] is None:
            raise InputError(
                "--coordinates (coordinates=) needs a table of numbers, of which the greedy search "
                "rebuilds all columns from some. Ignore any other columns."
            )
        names = [site["name"] for site in details["sensors"]["sites"]]
        details["sensors"]["map"] = site_map(coordinates, names)
    if stability:
        groups, time = (False if key is None else key for key in (keys.groups, keys.time))
        result = measure.stability(
            panel, X, y, groups=groups, batches=batches, time=time, random_state=seed
        )
        details["stability"] = stability_summary.summarize(result)
    if details["questionnaire"] and details["held_out"]:
        record_scale_figures(panel, details)
    return Evaluation(panel, details)


def summarize(panel: PanelSelector, given: Examples, *, image_shape: Any, batches: Any) -> Summary:
    """Summarize a fitted selector, with held-out figures if there is an X. See ``report``."""
    if batches is not None and (given.X is None or not isinstance(panel, ColumnSelector)):
        raise InputError("batches is for a ColumnSelector with X. Leave it out.")
    check_is_fitted(panel)
    X, image_shape = as_flat_rows(given.X, image_shape)
    keys = fitted_row_keys(panel, X, given)
    if image_shape is not None:
        image_shape = _checked_shape(image_shape, len(panel.schema_.usable))
    found = None if X is None else evaluate_fitted(panel, X, given.y, batches, keys, _seed(panel))
    return summary.summarize(panel, found, image_shape=image_shape)


def applier(panel: PanelSelector, *, rebuild: bool | None, fill: bool, intervals: bool) -> Applier:
    """Choose between cutting new rows down, rebuilding them and filling their gaps."""
    if (fill or intervals) and rebuild is False:
        raise InputError(
            "--fill (fill=) and --intervals (intervals=) need a panel that rebuilds columns."
        )
    return FillApplier(panel, intervals) if fill else PanelApplier(panel, rebuild, intervals)


def fitted_row_keys(model: Any, X: Any, given: Examples) -> RowKeys:
    """Find the subject and the time of X among the columns that a fitted model does not use."""
    used = [model.schema_.names[j] for j in model.schema_.usable]
    return RowKeys.find(X, given.groups, given.time, used)


def _test_rows(
    test: Any, X: Any, batches: Any, layer: str | None, use_raw: bool
) -> tuple[Any, ...]:
    """Return the rows of ``test`` in the form of X, with whatever follows them."""
    if isinstance(X, ChunkedTable) or batches is not None:
        raise InputError("--test (test=) goes with neither batches nor a streamed table.")
    rows, *rest = test if isinstance(test, tuple) else (test,)
    return expression(rows, layer, use_raw) if is_annotated(rows) else as_flat_rows(rows)[0], *rest


def _seed(selector: PanelSelector) -> int:
    state = selector.random_state
    return check_count("The seed", state, 0) if isinstance(state, Integral) else draw_seed(state)


def _choose_pixels(panel: PanelSelector, X: Any, shape: Sequence[int]) -> tuple[int, ...]:
    """Keep every pixel, even a constant one, and make one feature of each pixel's colours."""
    names = (X if isinstance(X, ChunkedTable) else Table(as_matrix(X) or X)).names
    ignored = set(positions(panel.ignore, names))
    panel.keep = pixels = [name for j, name in enumerate(names) if j not in ignored]
    shape = _checked_shape(shape, len(pixels))
    if len(shape) == 3 and isinstance(panel, ColumnSelector) and panel.feature_groups is None:
        _, width, depth = shape
        panel.feature_groups = {
            f"pixel {i // width + 1},{i % width + 1}": pixels[i * depth : (i + 1) * depth]
            for i in range(len(pixels) // depth)
        }
    return shape


def _checked_shape(shape: Sequence[int], n_columns: int) -> tuple[int, ...]:
    if len(shape) not in (2, 3) or math.prod(shape) != n_columns:
        raise InputError(
            f"Images of {' x '.join(map(str, shape))} have {math.prod(shape):,} values, and the "
            f"table has {n_columns:,} columns. Give the image shape as height x width, with "
            "x channels for colour, and ignore any other columns."
        )
    return tuple(shape[:2] if tuple(shape[2:]) == (1,) else shape)


def _as_stream(
    panel: PanelSelector, X: pl.LazyFrame, y: Any, batches: Any, groups: Any, time: Any
) -> ChunkedTable:
    """Read a LazyFrame in chunks. The other arguments name columns, which are set aside."""
    names = X.collect_schema().names()
    outside = [] if y is None else y if isinstance(y, list) else [y]
    given = [
        *outside,
        *(key for key in (batches, groups, time) if key is not None and key is not False),
    ]
    if not all(isinstance(name, str) for name in given):
        raise InputError("With a LazyFrame, y, groups, time and batches name its columns.")
    aside = positions(given, names) + positions(panel.ignore, names)
    panel.ignore = [names[j] for j in dict.fromkeys(aside)] or None
    classes = tuple(names[j] for j in positions(panel.categorical, names))
    chunks = partial(X.collect_batches, chunk_size=max(_CHUNK_VALUES // len(names), 1))
    return ChunkedTable(chunks, names, tuple(outside), batches, groups, time, classes)


def as_flat_rows(X: Any, image_shape: Any = None) -> tuple[Any, Any]:
    """Make a row of each image in an array of them, and return their shape too."""
    if is_dask(X):
        raise InputError(
            "Rows cannot be held out from a Dask collection. Give X.compute(), or stream its "
            "files with a Polars LazyFrame, such as polars.scan_parquet(path)."
        )
    if getattr(X := in_memory(X), "ndim", 2) > 2:
        return X.reshape(len(X), -1), X.shape[1:]
    return X, image_shape


class PanelApplier(Applier):
    """Cut a table down to the chosen columns, or rebuild the others if it has only those."""

    def __init__(self, panel: Any, rebuild: bool | None, intervals: bool = False) -> None:
        self.schema, self.needed = panel.schema_, panel.selected_.tolist()
        self._panel, self._rebuild, self._intervals = panel, intervals or rebuild, intervals
        self._chosen = dict.fromkeys(self.schema.names[j] for j in self.needed)

    def prepare(self, names: Sequence[str]) -> None:
        if self._rebuild is None:
            others = {self.schema.names[j] for j in self.schema.usable} - self._chosen.keys()
            self._rebuild = others.isdisjoint(names)
        if self._rebuild:
            notify(REBUILT_VALUES)

    def passes(self, name: str) -> bool:
        return not self._rebuild and name in self._chosen

    def inputs(self, columns: ColumnValues, like: Any) -> Any:
        return build_frame({name: columns[name] for name in self._chosen}, like)

    def results(self, X: Any) -> ColumnValues:
        return self._with_estimates(rebuilt_columns(self._panel, X) if self._rebuild else {}, X, {})

    def _with_estimates(
        self, results: ColumnValues, X: Any, measured: ColumnValues
    ) -> ColumnValues:
        """Add intervals and estimates. ``measured`` marks the values that were not rebuilt."""
        for name, margin in (column_margins(self._panel, X) if self._intervals else {}).items():
            margin = np.where(measured.get(name, False), 0, margin)
            values = np.asarray(results[name], dtype=np.float64)
            results |= {f"{name} (low)": values - margin, f"{name} (high)": values + margin}
        if self._panel.targets_.kind == "columns":
            return results
        estimates = columns_of(self._panel.estimate(X))
        results |= {f"{name} (estimate)": values for name, values in estimates.items()}
        labels = predict_labels(self._panel, X)
        return results | {f"{name} (predicted)": values for name, values in labels.items()}

    def describe(self, rows: str) -> str:
        few = f"the {counted(len(self._chosen), 'chosen column')}"
        if self._rebuild:
            return f"Rebuilt all columns of {rows} from {few}"
        return f"Cut {rows} down to {few}"


class FillApplier(PanelApplier):
    """Fill the gaps among a table's numbers from the chosen columns, and leave all else."""

    def __init__(self, panel: Any, intervals: bool) -> None:
        super().__init__(panel, True, intervals)
        self._gaps = 0

    def inputs(self, columns: ColumnValues, like: Any) -> Any:
        return super().inputs(columns, like), columns

    def results(self, X: Any) -> ColumnValues:
        chosen, given = X
        results, measured = rebuilt_columns(self._panel, chosen), {}
        for column in self.schema.columns:
            if (name := column.name) not in given or (
                column.kind == "ignored" and not column.never_varied
            ):
                continue
            if column.kind == "numeric":
                measured[name] = ~np.isnan(numbers := column.encode(read_vector(given[name])))
                results[name] = np.where(measured[name], numbers, np.asarray(results[name]))
                self._gaps += int(np.count_nonzero(~measured[name]))
            else:
                results[name] = given[name]
        return self._with_estimates(results, chosen, measured)

    def describe(self, rows: str) -> str:
        few = counted(len(self._chosen), "chosen column")
        return f"Filled {counted(self._gaps, 'gap')} in {rows} from the {few}"
