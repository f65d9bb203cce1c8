"""Read what ``suffice audit --masks`` names: masks, attributions or a saved explainer."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from suffice.cli.explain.command import HELD_OUT
from suffice.cli.explain.data import Labelled
from suffice.cli.explain.options import Units
from suffice.explanation.given_masks import LISTED
from suffice.io.format import FileFormat
from suffice.io.read import open_table
from suffice.support.errors import InputError, listing, notify

_FITTED_ON = "Rows that it was fitted on flatter the score, and can show a leak that new rows lack."


def read_masks(path: Path) -> Any:
    """Return a fitted explainer, an array if rows have several axes, or else a frame."""
    if _is_model(path):
        from suffice.storage.model_file import load

        model = load(path)
        if not hasattr(model, "explain"):
            raise InputError(
                f"{path} holds a {type(model).__name__}, which is no explainer. Give a file from "
                "'suffice explain --save'."
            )
        notify(f"{path.name} holds an explainer, so give it new rows. {_FITTED_ON}")
        return model
    source = open_table(path, FileFormat())
    if LISTED in source.names:
        source.declare(source.names)  # Its values are numbers in some rows and words in others.
    frame, shape = source.read(), source.shape
    return frame.drop(source.labels).to_numpy().reshape(-1, *shape) if len(shape) > 1 else frame


def _is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ".suffice" or file.read(24)[8:].startswith(b'{"__metadata__"')


def units_for(masks: Any, units: Units, file: Path) -> Units:
    """A saved explainer brings its own features, and the file is read to suit them."""
    space = getattr(masks, "space_", None)
    if space is None:
        return units
    if units != Units():
        raise InputError(
            "A saved explainer brings its own features. Drop --group, --text and the image options."
        )
    if not hasattr(space, "patch_size"):
        return Units(text=getattr(space, "column", None))
    shape = "x".join(map(str, space.shape))
    return Units(image_size=shape) if file.is_dir() else Units(image_shape=shape)


def held_out_only(data: Labelled, masks: Any) -> tuple[Labelled, Any]:
    """Keep the rows that an ``-o`` file of ``suffice explain`` marks as held out."""
    if not isinstance(masks, pl.DataFrame) or LISTED not in masks.columns:
        return data, masks
    marks = [name for name in masks.columns if re.sub(r"\W", "_", name.lower()) == HELD_OUT]
    if not marks:
        return data, masks
    held_out = masks[marks[-1]].cast(pl.String).str.to_lowercase().is_in(["true", "yes", "1"])
    rows = np.flatnonzero(held_out.fill_null(False).to_numpy())
    if len(rows) == len(masks):
        return data, masks
    shared = [name for name in masks.columns if name in data.table.columns]
    same_rows = len(masks) == len(data.table) and all(
        masks[name].cast(pl.String).equals(data.table[name].cast(pl.String)) for name in shared
    )
    if not (len(rows) and same_rows):
        notify(f"The masks include rows that the explainer was fitted on. {_FITTED_ON}")
        return data, masks
    notify(f"Audited the {len(rows):,} rows that are marked as held out. --all-rows audits all.")
    return data.take(rows), masks[rows]


def beside_images(data: Labelled, masks: Any, identifier: str | None) -> Any:
    """Put masks in the order of the images, whose array has no identifiers to match by."""
    if not isinstance(masks, pl.DataFrame):
        return masks
    key = identifier or "image"
    if key in masks.columns and key in data.table.columns:
        theirs, ours = (frame[key].cast(pl.String).to_list() for frame in (masks, data.table))
        where = {name: row for row, name in enumerate(theirs)}
        if len(where) < len(theirs):
            raise InputError(f"The masks cannot be matched by {key!r}, because its values repeat.")
        if absent := [name for name in ours if name not in where]:
            raise InputError(f"By {key!r}, these images have no mask: {listing(absent, 3)}.")
        masks = masks[[where[name] for name in ours]]
    elif identifier is not None:
        raise InputError(f"--id {identifier} must name a column of both the data and the masks.")
    return masks.drop(data.table.columns, strict=False)


def space_of(data: Labelled, masks: Any) -> Any:
    """Return the features that the audit used."""
    from suffice.explanation.settings import Settings, fit_space

    return getattr(masks, "space_", None) or fit_space(data.X, Settings(**data.settings))
