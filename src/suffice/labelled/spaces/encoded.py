"""Patches of images as features, each turned into a vector by an encoder."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.containers import count_rows, take_rows
from suffice.data.features import Features
from suffice.data.images import as_images, image_batches
from suffice.labelled.spaces.image import PatchSpace, cut_into_patches
from suffice.labelled.spaces.space import Hyperparameters
from suffice.neural.pretrained import PretrainedModel
from suffice.support.arguments import EncoderArgument
from suffice.support.errors import InputError
from suffice.support.progress import listening, track

Vectors = NDArray[np.float32]

_PATCHES_A_SIDE, _BATCH, _SAMPLED_IMAGES, _MOST_COMPONENTS = 4, 128, 512, 256
_SPARSENESS, _REMEMBERED_BYTES = 0.2, 2**28
# Vectors that differ by less than this share of their size differ by rounding, as on a GPU.
_ROUNDING = 0.01


@dataclass(eq=False)
class Encoder:
    """The pretrained model ``name``, or else a ``function``, which no model file holds.

    ``trial`` has some made-up patches, which span the values of the training images. Their
    ``trial_vectors`` tell this encoder from any other.
    """

    name: str | None
    trial: NDArray[Any]
    trial_vectors: Vectors | None = None

    @cached_property
    def function(self) -> Callable[[Any], Any] | None:
        return None

    @cached_property
    def _remembered(self) -> dict[bytes, Vectors]:
        return {}

    def use(self, given: EncoderArgument) -> None:
        """Take a function, or a model's name or folder. It is checked when it first runs."""
        if not (callable(given) or isinstance(given, str | os.PathLike)):
            raise InputError(
                f"encoder is a {type(given).__name__}. Give a pretrained model's name or folder, "
                "or a function of a batch of patches."
            )
        self.name = self.function = None
        for cache in "_model", "_remembered":
            vars(self).pop(cache, None)
        if callable(given):
            self.function = given
        else:
            self.name = str(Path(given).resolve() if Path(given).is_dir() else given)

    def __call__(self, patches: NDArray[Any]) -> Vectors:
        """Encode images x patches x height x width x channels. Recent images are remembered."""
        known = self._remembered
        keys = [hashlib.blake2b(image.tobytes()).digest() for image in patches]
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            flat = patches[[*new.values()]].reshape(-1, *patches.shape[2:])
            vectors = self._run(self._model, flat)
            known |= zip(new, vectors.reshape(len(new), patches.shape[1], -1), strict=True)
        found = np.stack([known[key] for key in keys])
        for key in list(known)[: -max(1, _REMEMBERED_BYTES // found[0].nbytes)]:
            del known[key]
        return found

    def check_scale(self, images: NDArray[Any]) -> None:
        """Refuse values of 0 to 255 in place of 0 to 1, or the reverse."""
        top, fitted = images.max(), self.trial.max()
        are_shares = images.dtype.kind == "f" and 0 < top <= 1 and (images % 1).any()
        if (fitted <= 1 and top > 16) or (fitted > 16 and are_shares):
            raise InputError(
                f"The pixels go up to {top:.3g}, but in fitting they went up to {fitted:.3g}. "
                "Put them on that scale."
            )

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle takes along neither the model nor the vectors of people's images."""
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    @cached_property
    def _model(self) -> Callable[[Any], Any]:
        model = self.function or self._pretrained()
        vectors = self._run(model, self.trial)
        if _differ(self._run(model, self.trial[:2]), vectors[:2]):
            raise InputError(
                "The encoder's vector for a patch changes from call to call, or with the other "
                "patches of its batch, so hidden patches would show through. Switch off dropout "
                "and batch statistics, as PyTorch's eval() does."
            )
        if self.trial_vectors is None:
            self.trial_vectors = vectors
        elif _differ(vectors, self.trial_vectors):
            raise InputError(
                f"The encoder {self.name or 'function'} gives other vectors than in fitting. Give "
                "the original one with --encoder (suffice.load(path, encoder=...)), or fit again."
            )
        return model

    def _pretrained(self) -> Callable[[Any], Any]:
        if self.name is None:
            raise InputError(
                "This model was fitted with an encoder of your own, whose code is not in the file. "
                "In Python, call suffice.load(path, encoder=...)."
            )
        model, low = PretrainedModel(self.name), float(self.trial.min())
        span = float(self.trial.max()) - low or 1
        return lambda patches: model((patches.astype(np.float32) - low) / span)

    @staticmethod
    def _run(model: Callable[[Any], Any], patches: NDArray[Any]) -> Vectors:
        parts = []
        for batch in np.split(patches, range(_BATCH, len(patches), _BATCH)):
            vectors = np.asarray(model(batch.copy()))
            if vectors.shape[:1] != (len(batch),) or vectors.dtype.kind not in "biuf":
                raise InputError(
                    f"The encoder returned shape {vectors.shape} for {len(batch):,} patches. It "
                    "must return a vector of numbers for each."
                )
            if not np.isfinite(vectors).all():
                raise InputError("The encoder returned a missing or infinite value.")
            parts.append(vectors.reshape(len(batch), -1).astype(np.float32))
        return np.concatenate(parts)


def _differ(one: Vectors, other: Vectors) -> bool:
    if one.shape != other.shape:
        return True
    return bool(np.linalg.norm(one - other) > _ROUNDING * np.linalg.norm(other))


@dataclass(frozen=True)
class EncodedSpace(PatchSpace):
    """A patch's values are the principal components of its vector, whitened halfway.

    Each patch is encoded alone. Encoding the whole image would let hidden pixels show through.
    """

    encoder: Encoder
    centre: Vectors
    projection: Vectors

    @classmethod
    def fit(
        cls, X: Any, shape: tuple[int, ...] | None, patch_size: int | None, given: EncoderArgument
    ) -> "EncodedSpace":
        """Cut the images into patches, by default four a side, and encode a sample of them."""
        from sklearn.utils.extmath import randomized_svd

        rows = np.arange(count := count_rows(X))
        with listening(None):
            shape = as_images(take_rows(X, rows[:1]), shape).shape[1:]
        size, names = cut_into_patches(shape, patch_size, _PATCHES_A_SIDE)
        sample = take_rows(X, rows[:: -(-count // _SAMPLED_IMAGES)])
        ends = np.array([[each.min(), each.max()] for each in image_batches(sample, shape)])
        encoder = Encoder(None, _trial_patches((size, size, shape[2]), ends.min(), ends.max()))
        encoder.use(given)
        vectors = _encoded(sample, shape, size, encoder, "Encoding a sample of the images")
        vectors = vectors.reshape(-1, vectors.shape[2])
        centre = vectors.mean(axis=0)
        _, sizes, axes = randomized_svd(vectors - centre, _MOST_COMPONENTS, random_state=0)
        if not (kept := sizes > 1e-4 * np.linalg.norm(vectors)).any():
            raise InputError("The encoder gives every patch the same vector. Give another.")
        projection = axes[kept].T * (len(vectors) / sizes[kept] / sizes[kept].mean()) ** 0.5
        features = Features(names, names, np.arange(len(names)))
        return cls(shape, size, features, encoder, centre, projection.astype(np.float32))

    def describe(self) -> dict[str, Any]:
        described, name = super().describe(), self.encoder.name or "a function"
        described["image"]["encoder"] = Path(name).name if Path(name).is_absolute() else name
        return described

    def encode(self, X: Any) -> Vectors:
        def components(patches: NDArray[Any]) -> Vectors:
            self.encoder.check_scale(patches)
            return (self.encoder(patches) - self.centre) @ self.projection

        values = _encoded(X, self.shape, self.patch_size, components, "Encoding the images")
        return values.reshape(len(values), -1)

    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(epochs=60, most_steps=5000, batch=64, learning_rate=3e-3)

    def salience(self) -> NDArray[np.float32]:
        """Sparse masks make many examples of one image, and so teach more than full ones."""
        return np.full(len(self.features), _SPARSENESS, np.float32)

    def shown_values(self, masks: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(masks, self.projection.shape[1], axis=1)


def _encoded(
    X: Any, shape: tuple[int, ...], size: int, encode: Callable[[Any], Vectors], label: str
) -> Vectors:
    """Return images x patches x vector. A patch at an edge is filled up with its last pixels."""
    parts, filling = [], [(0, 0), (0, -shape[0] % size), (0, -shape[1] % size), (0, 0)]
    with track(label, count_rows(X)) as advance:
        for images in image_batches(X, shape):
            count, height, _, channels = (images := np.pad(images, filling, "edge")).shape
            patches = images.reshape(count, height // size, size, -1, size, channels)
            parts.append(encode(patches.swapaxes(2, 3).reshape(count, -1, size, size, channels)))
            advance(count)
    return np.concatenate(parts)


def _trial_patches(shape: tuple[int, ...], low: Any, high: Any) -> NDArray[Any]:
    """Make two patches of noise, a dark one and a bright one, in the type of ``low``."""
    shares = np.random.default_rng(0).random((4, *shape))
    shares[2], shares[3] = 0, 1
    shares[1] **= 3
    return np.asarray(float(low) + shares * (float(high) - float(low)), low.dtype)
