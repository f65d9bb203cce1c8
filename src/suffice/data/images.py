"""Images from arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import in_memory
from suffice.support.errors import InputError


def as_images(X: Any, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """Return X as rows x height x width x channels. Flat rows are cut to ``shape``."""
    if isinstance(X := in_memory(X), list | tuple):
        for position, image in enumerate(X):
            if np.shape(image) != np.shape(X[0]):
                raise InputError(
                    f"Image {position} has shape {np.shape(image)}, but image 0 has "
                    f"{np.shape(X[0])}. Resize them to one size."
                )
    images = np.asarray(X)
    if images.dtype.kind not in "biuf" or images.size == 0:
        raise InputError("Images must be a non-empty array of numbers.")
    if shape is not None:
        full = (*shape, 1)[:3]
        if images.shape[1:] not in ((np.prod(full),), full, full[:2] if full[2] == 1 else None):
            raise InputError(
                f"Each image should have shape {tuple(shape)}, or {np.prod(full):,} values in a "
                f"row, but X has shape {images.shape}."
            )
        images = images.reshape(len(images), *full)
    if images.ndim == 3:
        images = images[..., None]
    if images.ndim != 4 or images.shape[3] > 4:
        raise InputError(
            f"Images of shape {images.shape} are not rows x height x width, with up to 4 "
            "channels last. Move the channels to the last axis."
        )
    if images.dtype.kind == "f" and not (finite := np.isfinite(images).all(axis=(1, 2, 3))).all():
        raise InputError(f"Image {int(np.argmin(finite))} has a missing or infinite value.")
    return images
