"""Pixels or square patches as features."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.features import Features
from suffice.data.images import as_images, image_batches
from suffice.labelled.spaces.space import Hyperparameters, Masks, Space, sum_by_owner
from suffice.support.arguments import check_count
from suffice.support.arrays import Index
from suffice.support.errors import InputError, notify

_PATCHES_A_SIDE, _LARGEST_SUITED = 7, 96
USUAL_ENCODER = "facebook/dinov2-small"


@dataclass(frozen=True)
class PatchSpace(Space):
    """Images of ``shape`` (height, width, channels), cut into patches from the top left."""

    shape: tuple[int, ...]
    patch_size: int
    features: Features

    @property
    def grid(self) -> tuple[int, int]:
        """The number of patches down and across."""
        return -(-self.shape[0] // self.patch_size), -(-self.shape[1] // self.patch_size)

    def describe(self) -> dict[str, Any]:
        size = self.patch_size
        corners = ([down * size, across * size] for down, across in np.ndindex(self.grid))
        image = {
            "shape": list(self.shape),
            "patch_size": size,
            "corners": dict(zip(self.features.names, corners, strict=True)),
            "encoder": None,
        }
        return {"unit": "patch" if size > 1 else "pixel", "columns": {}, "image": image}

    def raw_values(self, X: Any, rows: NDArray[np.intp], features: NDArray[np.intp]) -> list[Any]:
        """A patch's value is its mean, over channels too."""
        owner = patch_of_pixels(self.shape, self.patch_size)
        sums = [
            sum_by_owner(
                images.mean(axis=3, dtype=float).reshape(len(images), -1), owner, len(self.features)
            )
            for images in image_batches(X, self.shape)
        ]
        return (np.concatenate(sums) / np.bincount(owner))[rows, features].tolist()

    def export_masks(self, masks: Masks, X: Any) -> Masks:
        """Return rows x height x width, or one mask a column if the images came as flat rows."""
        pixels = masks[:, patch_of_pixels(self.shape, self.patch_size)]
        if len(X.shape if hasattr(X, "shape") else np.shape(X)) == 2:
            return np.repeat(pixels, self.shape[2], axis=1)
        return pixels.reshape(len(masks), *self.shape[:2])

    def by_class(self, attributions: NDArray[Any]) -> list[NDArray[Any]]:
        shape = attributions.shape[1:]
        has_classes = shape not in self._layouts() and shape[:-1] in self._layouts()
        return super().by_class(attributions) if has_classes else [attributions]

    def pool(self, numbers: NDArray[Any], X: Any) -> NDArray[np.float64]:
        shape, (height, width, channels) = numbers.shape[1:], self.shape
        if shape not in self._layouts():
            raise InputError(
                f"The masks have shape {numbers.shape}, but the images have shape {self.shape} "
                f"and {len(self.features):,} patches. Give one value a pixel or a patch."
            )
        if shape == (channels, height, width) != self.shape:
            numbers = np.moveaxis(numbers, 1, -1)
        if numbers[0].size == math.prod(self.shape):
            numbers = numbers.reshape(len(numbers), -1, channels).sum(axis=2)
        numbers, count = numbers.reshape(len(numbers), -1), len(self.features)
        if numbers.shape[1] == count:
            return numbers.astype(np.float64)
        return sum_by_owner(numbers, patch_of_pixels(self.shape, self.patch_size), count)

    def _layouts(self) -> set[tuple[int, ...]]:
        """The shapes of one image's marks: by value, by pixel or by patch, flat or not."""
        pixels = self.shape[:2]
        grids = {
            self.shape,
            (self.shape[2], *pixels),
            pixels,
            (*pixels, 1),
            (1, *pixels),
            self.grid,
        }
        return grids | {(math.prod(grid),) for grid in grids}


def cut_into_patches(
    shape: tuple[int, ...], size: int | None, usual_count: int
) -> tuple[int, tuple[str, ...]]:
    """Return the side of a patch, by default for ``usual_count`` a side, and their names."""
    longest = max(shape[:2])
    size = -(-longest // usual_count) if size is None else size
    size = check_count("patch_size", size, most=longest - 1)
    corners = product(range(0, shape[0], size), range(0, shape[1], size))
    return size, tuple(f"{'patch' if size > 1 else 'pixel'}{corner}" for corner in corners)


def patch_of_pixels(shape: tuple[int, ...], size: int) -> Index:
    """Number the patch of each pixel, row by row."""
    rows, columns = np.indices(shape[:2]).reshape(2, -1)
    return rows // size * -(-shape[1] // size) + columns // size


@dataclass(frozen=True)
class ImageSpace(PatchSpace):
    """A patch's values are its pixels.

    They are centred on the training images' mean and share one scale. No image is scaled by its
    own brightness, since that would let hidden pixels show through.
    """

    centre: NDArray[np.float32]
    scale: float
    spread: NDArray[np.float32]

    @classmethod
    def fit(cls, X: Any, shape: tuple[int, ...] | None, patch_size: int | None) -> "ImageSpace":
        """Cut the images into patches, by default about seven a side."""
        images = as_images(X, shape)
        shape = images.shape[1:]
        if min(shape[:2]) > _LARGEST_SUITED:
            notify(
                f"Images of {shape[0]} x {shape[1]} are large for the built-in network. For "
                f"photographs, pass --encoder {USUAL_ENCODER} (encoder=)."
            )
        size, names = cut_into_patches(shape, patch_size, _PATCHES_A_SIDE)
        owner = patch_of_pixels(shape, size)
        pixels = tuple(f"pixel{place}" for place in np.ndindex(shape[:2]))
        sample = images[:: max(1, len(images) // 4096)].astype(np.float32)
        variance = sample.var(axis=0).mean(axis=-1).ravel()
        spread = np.bincount(owner, variance) / np.bincount(owner)
        scale = float(np.sqrt(variance.max())) or 1.0
        features, centre = Features(names, pixels, owner), sample.mean(axis=0).ravel()
        return cls(shape, size, features, centre, scale, spread.astype(np.float32))

    def encode(self, X: Any) -> NDArray[np.float32]:
        values = as_images(X, self.shape).reshape(-1, len(self.centre)).astype(np.float32)
        values -= self.centre
        values /= self.scale
        return values

    def hyperparameters(self) -> Hyperparameters:
        if self.patch_size > 1:
            return Hyperparameters(epochs=40, most_steps=5000, batch=64, learning_rate=3e-3)
        return Hyperparameters(epochs=200, most_steps=7000, batch=512, learning_rate=2.5e-3)

    def shown_values(self, masks: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(super().shown_values(masks), self.shape[2], axis=1)

    def salience(self) -> NDArray[np.float32]:
        """Pixels that hardly vary, such as a blank border, are shown less often."""
        weights = self.spread / (self.spread.mean() or 1) + 0.02
        return (weights / weights.mean()).astype(np.float32)
