"""Open what ``suffice select`` is given: a table, an ``.h5ad`` file or a folder of images."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from suffice.cli.inputs import Inputs, as_target, check_folder_options, column_params
from suffice.cli.options import Columns, Prediction, Reading, Splitting
from suffice.cli.select.options import SingleCellOptions
from suffice.data import matrices
from suffice.data.labels import default_names
from suffice.data.matrices import Matrix, dense
from suffice.data.schema import Schema
from suffice.io.format import is_h5ad
from suffice.io.h5ad import read_h5ad, write_h5ad
from suffice.io.source import TableSource
from suffice.labelled.rows import Examples
from suffice.selection.base import PanelSelector
from suffice.selection.evaluation.streaming import ChunkedTable
from suffice.selection.genes import record_panel
from suffice.support.errors import InputError

# Beyond these, a table is streamed if the method allows it.
_MANY_VALUES, _MANY_BYTES = 10_000_000, 64 * 2**20
_BATCH_VALUES = 4_000_000


@dataclass(frozen=True)
class OpenedFile:
    """An input, with an estimator's ``params`` for reading its columns.

    ``load`` returns its rows as arguments of ``evaluate``. ``cut`` yields them with only the
    given columns and their identifiers, for a file to be written.
    """

    names: list[str]
    params: dict[str, Any]
    load: Callable[[], dict[str, Any]]
    cut: Callable[[Schema, np.ndarray, Path], Iterable[pl.DataFrame]]
    image_shape: tuple[int, ...] | None = None
    stream: ChunkedTable | None = None
    large: bool = False
    genes: bool = False
    wording: dict[str, str] = field(default_factory=dict)


def open_data(
    file: Path,
    reading: Reading,
    columns: Columns,
    splitting: Splitting,
    outside: list[str],
    cells: SingleCellOptions,
) -> OpenedFile:
    """Open ``file`` by its kind, refusing the options that do not apply to it."""
    keys = {"batches": cells.batch, **splitting.arguments(splitting.split_by, splitting.time)}
    if is_h5ad(file):
        return _annotated(file, columns, outside, keys, cells)
    if cells.layer or cells.raw or cells.annotate:
        raise InputError(f"--layer, --raw and --annotate are for .h5ad files, and {file} is none.")
    if not file.is_dir():
        return _table(reading.open(file), columns, outside, keys)
    if outside or any(keys.values()):
        raise InputError("A folder of images has no columns to split by, batch by or rebuild.")
    check_folder_options(file, reading, columns)
    return _images(file)


def scored_rows(data: OpenedFile) -> tuple[Any, ...]:
    """Load a file as the ``test`` of ``evaluate``."""
    rows = data.load()
    return tuple(rows.get(name) for name in ("X", "y", "groups", "time"))


def annotate(data: OpenedFile, panel: PanelSelector, cells: SingleCellOptions, path: Path) -> None:
    """Write a copy of the ``.h5ad`` file with the panel recorded in it."""
    rows = data.load()
    adata, labels = rows["X"], None if rows["y"] is None else ", ".join(rows["y"].columns)
    record_panel(adata, panel, cells.key_added, batch_key=cells.batch, label_key=labels)
    write_h5ad(adata, path)


def _table(
    source: TableSource, columns: Columns, outside: list[str], keys: dict[str, Any]
) -> OpenedFile:
    outside = [source.find(name) for name in outside]
    batch, groups, time = (name and source.find(name) for name in keys.values())
    aside = [*(columns.ignore or []), *outside, *([batch] if batch else [])]
    params = column_params(
        source, replace(columns, ignore=aside), Splitting(groups or None, time or None)
    )
    names, height, classes = source.names, source.height, tuple(params["categorical"] or ())
    stream = ChunkedTable(source.batches, names, tuple(outside), batch, groups, time, classes)
    held: list[pl.DataFrame] = []

    def load() -> dict[str, Any]:
        held.append(table := source.read())
        values = *stream.fit_arguments(table), *stream.split_keys(table)
        return dict(zip(("X", "y", *keys), values, strict=True))

    def cut(schema: Schema, chosen: np.ndarray, output: Path) -> Iterable[pl.DataFrame]:
        labels = [j for j, column in enumerate(schema.columns) if column.identifies_rows]
        frames = source.as_typed(output) or held or source.batches()
        return (frame[:, sorted([*labels, *chosen.tolist()])] for frame in frames)

    large = source.size > _MANY_BYTES if height is None else height * len(names) > _MANY_VALUES
    shape = source.shape if len(source.shape) in (2, 3) else None
    return OpenedFile(names, params, load, cut, shape, stream, large, wording=source.wording)


def _annotated(
    file: Path, columns: Columns, outside: list[str], keys: dict[str, Any], cells: SingleCellOptions
) -> OpenedFile:
    adata = read_h5ad(file)
    matrix = partial(matrices.expression, adata, cells.layer, cells.raw)
    for key in outside:
        matrices.cell_labels(adata, key)
    rows = {"X": adata, "y": adata.obs[outside] if outside else None}
    rows |= {name: key and matrices.cell_labels(adata, key) for name, key in keys.items()}
    rows |= {"layer": cells.layer, "use_raw": cells.raw}
    params = asdict(columns) | {"keep": None}
    cut = partial(_cut_matrix, matrix, "cell", [str(cell) for cell in adata.obs_names])
    return OpenedFile(matrix().names or [], params, lambda: rows, cut, genes=True)


def _images(folder: Path) -> OpenedFile:
    from suffice.io.images import read_images

    images, _, files = read_images(folder)
    pixels = images.reshape(len(images), -1)
    cut = partial(_cut_matrix, lambda: Matrix(pixels), "image", files)
    names, shape = default_names(pixels.shape[1]), images.shape[1:]
    return OpenedFile(names, {}, lambda: {"X": pixels}, cut, shape)


def _cut_matrix(
    matrix: Callable[[], Matrix],
    label: str,
    rows: list[str],
    schema: Schema,
    chosen: np.ndarray,
    _: Path,
) -> Iterable[pl.DataFrame]:
    names, values = [schema.names[j] for j in chosen], matrix().values[:, chosen]
    title = f"({label})" if label in names else label
    step = max(1, _BATCH_VALUES // len(names))
    for start in range(0, len(rows), step):
        frame = pl.from_numpy(dense(values[start : start + step]), names, orient="row")
        yield frame.insert_column(0, pl.Series(title, rows[start : start + step]))


def load_cells(file: Path, columns: Columns, splitting: Splitting, goal: Prediction) -> Inputs:
    """Read an ``.h5ad`` file, whose target, subjects, weights and times are columns of ``.obs``."""
    adata, names = read_h5ad(file), (splitting.split_by, goal.weight, splitting.time)
    matrices.check_expression(matrices.expression(adata), ".X")
    targets = goal.columns(list(adata.obs))
    parts = [matrices.cell_labels(adata, name) for name in targets]
    keys = (name and matrices.cell_labels(adata, name) for name in names)
    settings = asdict(columns) | {"task": goal.task, "missing": columns.missing_codes() or None}
    given = {
        "positive": goal.positive,
        "decision_threshold": goal.threshold,
        "horizon": goal.horizon,
    }
    cells = {"cell": list(map(str, adata.obs_names))} | {part.name: part.tolist() for part in parts}
    return Inputs(
        Examples(adata, as_target(parts, goal), *keys),
        pl.DataFrame(cells, strict=False),
        settings | {name: value for name, value in given.items() if value is not None},
        targets=targets,
    )
