"""Load what ``suffice explain`` and ``suffice audit`` are given: a table, sentences or images."""

import math
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from suffice.cli import lists
from suffice.cli.explain.options import Breakdown, Goal, Units, parse_shape
from suffice.cli.inputs import Inputs, as_target, check_folder_options, load_inputs
from suffice.cli.options import Columns, Reading, Splitting
from suffice.data.column import Column
from suffice.data.features import positions
from suffice.data.matching import match_names
from suffice.data.row_keys import RowKeys
from suffice.data.table import without_codes
from suffice.io.images import read_images
from suffice.io.source import TableSource
from suffice.labelled.by import crossed_names
from suffice.labelled.rows import Examples
from suffice.labelled.settings import Settings, find_text_column
from suffice.support.errors import InputError, listing, notify

_LEAST_IMAGE_SIDE = 16


def load_labelled(
    file: Path, reading: Reading, columns: Columns, splitting: Splitting, goal: Goal, units: Units
) -> Inputs:
    """Read ``file`` by its kind, refusing the options that do not apply to it."""
    if file.is_dir():
        named = splitting.split_by, splitting.time, units.text, goal.weight, goal.columns([])[1:]
        check_folder_options(file, reading, columns, *named)
        data = _folder(file, goal, units)
    else:
        data = _file(reading.open(file), columns, splitting, goal, units)
    given = data.settings | {"positive": goal.positive, "decision_threshold": goal.threshold}
    given |= {"patch_size": units.patch_size, "horizon": goal.horizon, "encoder": units.encoder}
    if goal.task != "auto":
        given["task"] = goal.task
    return replace(data, settings={k: v for k, v in given.items() if v is not None})


def load_test(file: Path, like: Inputs, reading: Reading, goal: Goal) -> Inputs:
    """Read the rows of ``--test`` with the columns, types and image size of those in ``like``."""
    if file.is_dir() != (like.files is not None):
        raise InputError("FILE and --test must both be tables, or both be folders of images.")
    if file.is_dir():
        size = "x".join(map(str, np.atleast_3d(like.examples.X[0]).shape))
        return _folder(file, goal, Units(image_size=size, encoder=like.settings.get("encoder")))
    pixels = [name for name, kind in (like.columns or {}).items() if kind == "numeric"]
    known = [*like.table.columns, *pixels]
    source = reading.open(file, known)
    places = zip(known, match_names(known, source.names), strict=True)
    spelt = {name: source.names[j] for name, j in places if j >= 0}
    needed = [
        *like.targets,
        *pixels,
        *([] if like.examples.groups is None else [like.examples.groups.name]),
    ]
    if absent := [name for name in needed if name not in spelt]:
        raise InputError(f"{source.name} lacks {listing(absent, 3)}, which the test rows need.")
    if pixels and len(source.shape) > 1 and source.shape != like.examples.X.shape[1:]:
        raise InputError(
            f"{source.name} holds images of {source.shape}, not {like.examples.X.shape[1:]}."
        )
    text = like.table.select(pl.col(pl.String)).columns
    free = {*text, *like.settings.get("ignore", ()), *like.settings.get("categorical", ())}
    source.declare(
        lenient={*source.names} - {spelt[name] for name in spelt.keys() - free},
        missing={spelt[name]: codes for name, codes in like.missing.items() if name in spelt},
        verbatim=[spelt[name] for name in text if name in spelt],
        fitted={spelt[v.name]: _column_like(v) for v in like.table if v.name in spelt},
    )
    table = source.read()

    def beside(column: pl.Series | None) -> Any:
        if column is None or column.name not in spelt:
            return None
        return without_codes(table[spelt[column.name]], like.missing.get(column.name, []))

    groups = None if like.examples.groups is None else table[spelt[like.examples.groups.name]]
    X = table.drop(spelt[name] for name in like.targets)
    y = as_target([beside(like.table[name]).alias(name) for name in like.targets], goal)
    data = Inputs(Examples(X, y, groups, beside(like.examples.weights)), table, {})
    return (
        _as_images(data, [spelt[name] for name in pixels], like.examples.X.shape[1:])
        if pixels
        else data
    )


def _column_like(values: pl.Series) -> Column:
    """Describe a column well enough for another file's to be read as it was."""
    if values.dtype == pl.String:
        return Column(values.name, "categorical", tuple(values.drop_nulls().unique()))
    if values.dtype in (pl.Date, pl.Datetime) and values.count():
        years = values.drop_nulls().dt.year().to_numpy()
        return Column(values.name, "date", last_year=int(years.min() + years.max() + 100) // 2)
    return Column(values.name, "numeric" if values.dtype.is_numeric() else "ignored")


def subgroup_columns(breakdown: Breakdown, data: Inputs, scored: Inputs | None) -> Any:
    """Turn ``--by`` into the ``by`` of ``evaluate``. ``scored`` holds the rows of ``--test``."""
    if not breakdown.by:
        return None
    if data.files is not None:
        raise InputError("--by needs a column of a table, and a folder of images has none.")
    known = data.table.columns
    keys = [crossed_names(key, known) for key in lists.names(breakdown.by, known)]
    crosses = [[known[positions([key], known)[0]] for key in cross] for cross in keys]
    names = list(dict.fromkeys(chain(*crosses)))
    for name in set(data.targets) & set(names):
        raise InputError(f"{name!r} is the target, so it cannot be in --by. Name another.")
    table = (scored or data).table
    places = dict(zip(names, match_names(names, table.columns), strict=True))
    if absent := [name for name, j in places.items() if j < 0]:
        raise InputError(f"The test rows lack {listing(absent)}, which --by needs.")
    if not data.holds_images:
        return [cross[0] if len(cross) == 1 else "*".join(cross) for cross in crosses]
    # The array of pixels has no place for other columns, so their values go beside it.
    own = {n: without_codes(table[:, j], data.missing.get(n, [])) for n, j in places.items()}
    return {"*".join(cross): pl.DataFrame({n: own[n] for n in cross}) for cross in crosses}


def _folder(folder: Path, goal: Goal, units: Units) -> Inputs:
    if units.image_shape or units.group:
        raise InputError(
            "--image-shape and --group are for tables. For a folder, use --image-size and "
            "--patch-size."
        )
    size, colour = None, None
    if units.image_size:
        height, width, *channels = parse_shape(units.image_size, "--image-size")
        size, colour = (height, width), channels[0] > 1 if channels else None
    images, labels, files = read_images(folder, size, colour, lazy=units.encoder is not None)
    if labels is None:
        raise InputError(
            f"The images in {folder} have no classes. Put them in one subfolder a class."
        )
    y = pl.Series((goal.target or ["class"])[0], labels)
    table = pl.DataFrame([pl.Series("file" if y.name == "image" else "image", files), y])
    return Inputs(
        Examples(images, y),
        table,
        {"task": "classification"},
        columns={},
        files=files,
        targets=[y.name],
    )


def _file(
    source: TableSource, columns: Columns, splitting: Splitting, goal: Goal, units: Units
) -> Inputs:
    if goal.target is None:
        choices = listing(source.labels or source.names, 12)
        raise InputError(f"Name the column to predict with --target. The choices are {choices}.")
    if units.image_size:
        raise InputError("--image-size is for a folder of images. For a table, use --image-shape.")
    text = units.text and source.find(units.text)
    targets = [source.find(name) for name in goal.columns(source.names)]
    if text in targets:
        raise InputError(f"{text!r} cannot be both the target and the text.")
    groups = lists.named_sets(units.group, "--group", source.names)
    weight = goal.weight and source.find(goal.weight)
    if weight in targets:
        raise InputError(f"{weight!r} cannot be both the target and the weight.")
    if weight and weight not in map(source.find, columns.keep or ()):
        columns = replace(columns, ignore=[*(columns.ignore or []), weight])
    inputs = load_inputs(source, columns, splitting, goal)
    settings = inputs.settings | {"feature_groups": groups or None}
    if set(targets) <= set(map(source.find, columns.categorical or ())):
        settings["task"] = "classification"
    weights = (
        without_codes(inputs.table[weight], inputs.missing.get(weight, [])) if weight else None
    )
    data = replace(inputs.with_examples(weights=weights), settings=settings)
    ignored = set(inputs.settings["ignore"] or ())
    used = [name for name in inputs.examples.X.columns if name not in ignored]
    if not used:
        raise InputError(f"{source.name} has no column left to predict {listing(targets)} from.")
    if shape := _image_shape(source, units, len(used)):
        return _as_images(_with_keys(data, splitting), used, shape)
    if text := text or find_text_column(inputs.examples.X, Settings(**inputs.settings)):
        kinds = dict.fromkeys(inputs.examples.X.columns, "ignored") | {text: "text"}
        return replace(data, settings=settings | {"text": text}, columns=kinds)
    return data


def _with_keys(data: Inputs, splitting: Splitting) -> Inputs:
    """Look for the subject and the time in the columns that an array of images will not hold."""
    keys = RowKeys.find(
        data.examples.X, **splitting.arguments(data.examples.groups, data.examples.time)
    )
    groups = data.examples.X[keys.subject_column] if keys.subject_column else data.examples.groups
    return data.with_examples(groups=groups, time=keys.time)


def _image_shape(source: TableSource, units: Units, width: int) -> tuple[int, ...] | None:
    if units.image_shape is None:
        shape, side = source.shape, math.isqrt(width)
        square = side**2 == width and side >= _LEAST_IMAGE_SIDE
        if len(shape) < 2 and square and not source.has_header:
            notify(
                f"Took the rows for a table. If they are images, add --image-shape {side}x{side}."
            )
        return shape if len(shape) > 1 else None
    shape = parse_shape(units.image_shape, "--image-shape")
    if math.prod(shape) != width:
        raise InputError(
            f"An image of {units.image_shape} has {math.prod(shape):,} values, but the table has "
            f"{width:,} columns beside the target. Correct --image-shape, or --ignore the others."
        )
    return shape


def _as_images(data: Inputs, pixels: list[str], shape: tuple[int, ...]) -> Inputs:
    values = data.examples.X[pixels]
    if words := [name for name, kind in values.schema.items() if kind == pl.String]:
        raise InputError(f"Pixels must be numbers, but {listing(words, 3)} holds words.")
    return replace(
        data.with_examples(X=values.to_numpy().reshape(-1, *shape)),
        table=data.table.drop(pixels),
        settings=data.settings | {"ignore": None},
        columns=dict.fromkeys(data.examples.X.columns, "ignored")
        | dict.fromkeys(pixels, "numeric"),
    )
