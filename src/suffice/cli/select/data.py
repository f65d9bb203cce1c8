"""Open what ``suffice select`` is given: a table, an ``.h5ad`` file or a folder of images."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from suffice.cli.inputs import column_params
from suffice.cli.options import Columns, Reading, Splitting
from suffice.cli.select.options import Cells
from suffice.data.arrays import annotated
from suffice.data.arrays.matrix import Matrix
from suffice.data.containers import default_names
from suffice.data.schema import Schema
from suffice.io.h5ad import read_h5ad
from suffice.io.source import TableSource
from suffice.selection.evaluation.streaming import Stream
from suffice.support.errors import InputError

# Beyond these, a table is streamed if the method allows it.
_MANY_VALUES, _MANY_BYTES = 10_000_000, 64 * 2**20
_BATCH_VALUES = 4_000_000


@dataclass(frozen=True)
class Roles:
    """The columns that are no features, but play another part."""

    splitting: Splitting
    outside: Sequence[str]
    batch: str | None


@dataclass(frozen=True)
class Loaded:
    """Rows in memory, with what goes beside them."""

    X: Any
    y: Any = None
    batches: Any = None
    groups: Any = None
    time: Any = None


@dataclass
class Data:
    """An opened input. ``cut`` yields its rows with the given columns, and their identifiers."""

    names: list[str]
    params: dict[str, Any]
    load: Callable[[], Loaded]
    cut: Callable[[Schema, np.ndarray], Iterable[pl.DataFrame]]
    stream: Stream | None = None
    large: bool = False
    image_shape: tuple[int, ...] | None = None
    matrix: str | None = None
    adata: Any = field(default=None, repr=False)


def open_data(file: Path, reading: Reading, columns: Columns, roles: Roles, cells: Cells) -> Data:
    """Open ``file`` by its kind, refusing the options that do not apply to it."""
    if file.suffix.lower() == ".h5ad":
        return _annotated(file, columns, roles, cells)
    if cells.layer or cells.raw or cells.annotate:
        raise InputError(f"--layer, --raw and --annotate are for .h5ad files, and {file} is none.")
    if file.is_dir():
        return _images(file, roles)
    return _table(reading.open(file), columns, roles)


def _table(source: TableSource, columns: Columns, roles: Roles) -> Data:
    outside = [source.find(name) for name in roles.outside]
    batch, split_by, time = (
        name and source.find(name)
        for name in (roles.batch, roles.splitting.split_by, roles.splitting.time)
    )
    aside = [*(columns.ignore or []), *outside, *([batch] if batch else [])]
    columns = Columns(aside, columns.keep, columns.categorical, columns.missing)
    params = column_params(source, columns, roles.splitting)
    height = source.height
    classes = tuple(source.find(name) for name in columns.categorical or ())
    stream = Stream(source.batches, height, tuple(outside), batch, split_by, time, classes)
    held: list[pl.DataFrame] = []

    def load() -> Loaded:
        held.append(table := source.read())
        keys = (name and table[name].to_numpy() for name in (split_by, time))
        return Loaded(*stream.pieces(table), *keys)

    def cut(schema: Schema, chosen: np.ndarray) -> Iterable[pl.DataFrame]:
        labels = [j for j, column in enumerate(schema.columns) if column.identifies_rows]
        return (frame[:, sorted([*labels, *chosen.tolist()])] for frame in held or source.batches())

    large = (
        source.size > _MANY_BYTES if height is None else height * len(source.names) > _MANY_VALUES
    )
    shape = source.shape
    return Data(source.names, params, load, cut, stream, large, shape if len(shape) > 1 else None)


def _annotated(file: Path, columns: Columns, roles: Roles, cells: Cells) -> Data:
    adata = read_h5ad(file)
    matrix = annotated.expression(adata, cells.layer, cells.raw)
    name = annotated.matrix_name(cells.layer, cells.raw)
    annotated.check_expression(matrix, name)
    keys = roles.batch, roles.splitting.split_by, roles.splitting.time
    beside = [key and annotated.cell_labels(adata, key) for key in keys]
    for key in roles.outside:
        annotated.cell_labels(adata, key)
    loaded = Loaded(matrix, adata.obs[list(roles.outside)] if roles.outside else None, *beside)
    params = {
        "ignore": columns.ignore,
        "categorical": columns.categorical,
        "missing": columns.missing,
    }
    cut = _cutter(matrix, "cell", [str(cell) for cell in adata.obs_names])
    return Data(matrix.names or [], params, lambda: loaded, cut, matrix=name, adata=adata)


def _images(folder: Path, roles: Roles) -> Data:
    from suffice.io.images import read_images

    if roles.outside or roles.batch or roles.splitting.split_by or roles.splitting.time:
        raise InputError("A folder of images has no columns to split by, batch by or rebuild.")
    images, _, files = read_images(folder)
    pixels = images.reshape(len(images), -1)
    names = default_names(pixels.shape[1])
    cut = _cutter(Matrix(pixels, names), "image", files)
    return Data(names, {}, lambda: Loaded(pixels), cut, image_shape=images.shape[1:])


def _cutter(matrix: Matrix, label: str, rows: list[str]) -> Callable[..., Iterable[pl.DataFrame]]:
    def cut(schema: Schema, chosen: np.ndarray) -> Iterable[pl.DataFrame]:
        names, values = [schema.names[j] for j in chosen], matrix.values[:, chosen]
        title = f"({label})" if label in names else label
        step = max(1, _BATCH_VALUES // len(names))
        for start in range(0, len(rows), step):
            block = values[start : start + step]
            frame = pl.from_numpy(
                block.toarray() if sparse.issparse(block) else block, names, orient="row"
            )
            yield frame.insert_column(0, pl.Series(title, rows[start : start + step]))

    return cut
