"""Fit and judge selectors of columns or rows, on whatever container holds the table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import polars as pl
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from suffice.data.arrays.annotated import as_matrix, check_expression, expression, matrix_name
from suffice.data.containers import in_memory, is_annotated, is_dask
from suffice.data.features import positions
from suffice.data.row_keys import RowKeys
from suffice.data.splits import draw_seed
from suffice.data.table import Table
from suffice.reporting.select import core_rows, summary
from suffice.reporting.select import stability as stability_summary
from suffice.reporting.summary import Summary
from suffice.selection.base import PanelSelector, row_keys_of
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.core_rows.estimator import CoreRows
from suffice.selection.core_rows.evaluation import evaluate_rows, fit_core_rows
from suffice.selection.evaluation.fields.comparison import Context
from suffice.selection.evaluation.held_out import evaluate_fitted, fit_and_evaluate, fit_and_test
from suffice.selection.evaluation.streaming import ChunkedTable, evaluate_stream
from suffice.selection.stability import measure
from suffice.support.checks import check_count
from suffice.support.errors import InputError
from suffice.support.progress import track
from suffice.workflows.result import Evaluation
from suffice.workflows.sites import site_map

_CHUNK_VALUES = 4_000_000


def evaluate_panel(
    selector: PanelSelector,
    X: Any,
    y: Any,
    groups: Any,
    time: Any,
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
    panel, matrix, seed = clone(selector), None, _seed(selector)
    if isinstance(X, pl.LazyFrame):
        X = _as_stream(panel, X, y, batches, groups, time)
    if is_annotated(X):
        X, matrix = expression(X, layer, use_raw), matrix_name(layer, use_raw)
        check_expression(X, matrix)
    elif layer is not None or use_raw:
        raise InputError("layer and use_raw are for AnnData objects, and X is none.")
    X, image_shape = _flattened(X, image_shape)
    if image_shape is not None:
        image_shape = _choose_pixels(panel, X, image_shape)
        if panel.scale is None:
            panel.scale = False  # Pixels share one unit.
    if not isinstance(compare := compare or {}, Mapping):
        raise InputError("compare maps a name to a list of columns, as {'ours': ['a', 'b']}.")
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
    return Evaluation(panel, details)


def evaluate_core_rows(core: CoreRows, X: Any, groups: Any, time: Any) -> Evaluation:
    """Fit a copy of a ``CoreRows``, and judge it. See ``suffice.evaluate``."""
    if isinstance(X, pl.LazyFrame):
        raise InputError("CoreRows needs all rows at once, and X is a LazyFrame. Collect it first.")
    X = _flattened(X)[0]
    core = fit_core_rows(core, X, keys := row_keys_of(core, X, groups, time))
    return Evaluation(core, core_rows.summarize(core, evaluate_rows(core, X, keys)))


def summarize_fitted(
    model: PanelSelector | CoreRows,
    X: Any,
    y: Any,
    groups: Any,
    time: Any,
    image_shape: Any,
    batches: Any,
) -> Summary:
    """Summarize a fitted selector, with held-out figures if there is an X. See ``report``."""
    check_is_fitted(model)
    X, image_shape = _flattened(X, image_shape)
    keys = RowKeys.find(X, groups, time, [model.schema_.names[j] for j in model.schema_.usable])
    if isinstance(model, CoreRows):
        evidence = None if X is None else evaluate_rows(model, X, keys)
        return core_rows.summarize(model, evidence)
    if image_shape is not None:
        image_shape = _checked_shape(image_shape, len(model.schema_.usable))
    found = None if X is None else evaluate_fitted(model, X, y, batches, keys, _seed(model))
    return summary.summarize(model, found, image_shape=image_shape)


def _test_rows(
    test: Any, X: Any, batches: Any, layer: str | None, use_raw: bool
) -> tuple[Any, ...]:
    """Return the rows of ``test`` in the form of X, with whatever follows them."""
    if isinstance(X, ChunkedTable) or batches is not None:
        raise InputError("--test (test=) goes with neither batches nor a streamed table.")
    rows, *rest = test if isinstance(test, tuple) else (test,)
    return expression(rows, layer, use_raw) if is_annotated(rows) else _flattened(rows)[0], *rest


def _seed(selector: PanelSelector) -> int:
    state = selector.random_state
    return check_count("The seed", state, 0) if isinstance(state, Integral) else draw_seed(state)


def _flattened(X: Any, image_shape: Any = None) -> tuple[Any, Any]:
    """Make a row of each image in an array of them, and return their shape too."""
    if is_dask(X):
        raise InputError(
            "Rows cannot be held out from a Dask collection. Give X.compute(), or stream its "
            "files with a Polars LazyFrame, such as polars.scan_parquet(path)."
        )
    if getattr(X := in_memory(X), "ndim", 2) > 2:
        return X.reshape(len(X), -1), X.shape[1:]
    return X, image_shape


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
