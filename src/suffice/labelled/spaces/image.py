"""Pixels or square patches as features."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.features import Features
from suffice.data.images import as_images
from suffice.labelled.spaces.space import Hyperparameters, Masks, Space
from suffice.support.arguments import check_count
from suffice.support.errors import InputError

_PATCHES_A_SIDE = 7


@dataclass(frozen=True)
class ImageSpace(Space):
    """Images of ``shape`` (height, width, channels), cut into patches from the top left.

    Values are centred on the training images' mean and share one scale. No image is scaled by
    its own brightness, since that would let hidden pixels show through.
    """

    shape: tuple[int, ...]
    patch_size: int
    features: Features
    centre: NDArray[np.float32]
    scale: float
    spread: NDArray[np.float32]

    @classmethod
    def fit(cls, X: Any, shape: tuple[int, ...] | None, patch_size: int | None) -> "ImageSpace":
        """Cut the images into patches, by default about seven a side."""
        images = as_images(X, shape)
        _, height, width, _ = images.shape
        size = -(-max(height, width) // _PATCHES_A_SIDE) if patch_size is None else patch_size
        size = check_count("patch_size", size, most=max(height, width) - 1)
        rows, columns = np.indices((height, width)).reshape(2, -1)
        owner = rows // size * -(-width // size) + columns // size
        pixels = tuple(f"pixel({row}, {column})" for row, column in zip(rows, columns, strict=True))
        corners = np.unique(owner, return_index=True)[1]
        names = tuple(
            pixels[j].replace("pixel", "patch") if size > 1 else pixels[j] for j in corners
        )
        sample = images[:: max(1, len(images) // 4096)].astype(np.float32)
        variance = sample.var(axis=0).mean(axis=-1).ravel()
        spread = np.bincount(owner, variance) / np.bincount(owner)
        scale = float(np.sqrt(variance.max())) or 1.0
        features = Features(names, pixels, owner)
        centre = sample.mean(axis=0).ravel()
        return cls(images.shape[1:], size, features, centre, scale, spread.astype(np.float32))

    def describe(self) -> dict[str, Any]:
        height, width, size = *self.shape[:2], self.patch_size
        corners = ([top, left] for top in range(0, height, size) for left in range(0, width, size))
        image = {
            "shape": list(self.shape),
            "patch_size": size,
            "corners": dict(zip(self.features.names, corners, strict=True)),
        }
        return {"unit": "patch" if size > 1 else "pixel", "columns": {}, "image": image}

    def encode(self, X: Any) -> NDArray[np.float32]:
        values = as_images(X, self.shape).reshape(-1, len(self.centre)).astype(np.float32)
        values -= self.centre
        values /= self.scale
        return values

    def raw_values(self, X: Any, rows: NDArray[np.intp], features: NDArray[np.intp]) -> list[Any]:
        """A patch's value is its mean, over channels too."""
        images = as_images(X, self.shape).reshape(-1, len(self.features.owner), self.shape[2])
        result = np.empty(len(rows))
        for feature in np.unique(features):
            asked = features == feature
            result[asked] = images[np.ix_(rows[asked], self.features.columns(feature))].mean(
                axis=(1, 2)
            )
        return result.tolist()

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

    def export_masks(self, masks: Masks, X: Any) -> Masks:
        """Return rows x height x width, or one mask a column if the images came as flat rows."""
        pixels = self.features.to_columns(masks)
        if np.ndim(X) == 2:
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
        if numbers[0].size == len(self.centre):
            numbers = numbers.reshape(len(numbers), -1, channels).sum(axis=2)
        return super().pool(numbers, X)

    def _layouts(self) -> set[tuple[int, ...]]:
        """The shapes of one image's marks: by value, by pixel or by patch, flat or not."""
        height, width, channels = self.shape
        patches = -(-height // self.patch_size), -(-width // self.patch_size)
        pixels = height, width
        grids = {self.shape, (channels, *pixels), pixels, (*pixels, 1), patches}
        return grids | {(math.prod(grid),) for grid in grids}
