"""Images from arrays, or from files that are read a few at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import in_memory
from suffice.support.errors import InputError
from suffice.support.progress import listening, track

_MOST_VALUES, _BATCH_VALUES = 2**31, 2**22


@dataclass(frozen=True, eq=False)
class LazyImages:
    """Stands in for an array of images, and calls ``read`` with a file when its pixels are needed.

    Indexing by a number gives one image, and by anything else some of the files.
    """

    read: Callable[[Any], NDArray[Any]]
    files: NDArray[Any]
    image_shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.image_shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            return self.read(self.files[rows]).astype(self.dtype, copy=False)
        return replace(self, files=self.files[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.size > _MOST_VALUES:
            raise InputError(
                f"{len(self):,} images of {self.shape[1]} x {self.shape[2]} are too many values to "
                "hold. Ask for a smaller size, or give an encoder."
            )
        images = np.empty(self.shape, dtype or self.dtype)
        with track("Reading images", len(self)) as advance:
            for row in range(len(self)):
                images[row] = self[row]
                advance(1)
        return images


def image_batches(X: Any, shape: tuple[int, ...]) -> Iterator[NDArray[Any]]:
    """Yield what ``as_images`` returns, a few images at a time."""
    X = X if isinstance(X, LazyImages) else as_images(X, shape)
    size = max(1, _BATCH_VALUES // math.prod(shape))
    for start in range(0, len(X), size):
        with listening(None):
            images = as_images(X[start : start + size], shape)
        yield images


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
