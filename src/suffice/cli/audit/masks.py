"""Read what ``suffice audit --masks`` names: masks, attributions or a saved explainer."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from suffice.auditing.audit import FITTED_ROWS_FLATTER
from suffice.cli.explain.options import Units
from suffice.cli.inputs import Inputs
from suffice.explanation.explainer import Explainer
from suffice.explanation.given_masks import matching_rows, open_masks
from suffice.labelled.spaces.encoded import EncodedSpace
from suffice.labelled.spaces.image import PatchSpace
from suffice.labelled.spaces.text import TextSpace
from suffice.storage.model_file import is_model_file, load
from suffice.support.errors import InputError, notify


def load_masks(path: Path) -> Any:
    """Return a fitted explainer, or what a file of masks holds."""
    if not is_model_file(path):
        return open_masks(path)
    model = load(path)
    if not isinstance(model, Explainer):
        raise InputError(
            f"{path} holds a {type(model).__name__}, which is no explainer. Give a file from "
            "'suffice explain --save'."
        )
    notify(f"{path.name} holds an explainer, so give it new rows. {FITTED_ROWS_FLATTER}")
    return model


def units_for(masks: Any, units: Units, file: Path) -> Units:
    """Return the options for reading the file. A saved explainer sets them to suit its features."""
    if not isinstance(masks, Explainer):
        return units
    if units != Units():
        raise InputError(
            "A saved explainer brings its own features. Drop --group, --text and the image options."
        )
    space = masks.space_
    if not isinstance(space, PatchSpace):
        return Units(text=space.column if isinstance(space, TextSpace) else None)
    shape = "x".join(map(str, space.shape))
    own = Units(encoder=space.encoder.name if isinstance(space, EncodedSpace) else None)
    return replace(own, image_size=shape) if file.is_dir() else replace(own, image_shape=shape)


def beside_images(data: Inputs, masks: Any, identifier: str | None) -> Any:
    """Put masks in the order of the images, whose array has no identifiers to match by."""
    if not isinstance(masks, pl.DataFrame):
        return masks
    key = identifier or "image"
    if key in masks.columns and key in data.table.columns:
        masks = masks[matching_rows(masks, data.table, key)]
    elif identifier is not None:
        raise InputError(f"--id {identifier} must name a column of both the data and the masks.")
    return masks.drop(data.table.columns, strict=False)
