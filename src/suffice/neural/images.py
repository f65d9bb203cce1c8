"""Networks for images with hidden patches: a small convolutional one, or the user's own."""

from __future__ import annotations

from typing import Any

import numpy as np

from suffice.neural.backend import Module, eqx, jax, jnp, static
from suffice.neural.dense import MLP, Dense, PixelInputs
from suffice.support.errors import InputError

_CHANNELS = (32, 48, 64, 64, 64)
_LAST_SIDE = 4
_TILE = 4  # Part of the model format: the side and the stride of the first convolution.


def masked_images(
    pixels: PixelInputs, shape: tuple[int, ...], values: jax.Array, masks: jax.Array
) -> jax.Array:
    """Return rows x height x width x (channels + 1): the shown pixels, then their mask."""
    shown = pixels.spread(masks).reshape(-1, *shape)[..., :1]
    return jnp.concatenate([values.reshape(-1, *shape) * shown, shown], axis=-1)


class ConvNet(Module):
    """A 4 x 4 convolution of stride 4, then 3 x 3 ones of stride 2, and a dense head."""

    pixels: PixelInputs
    stem: Dense
    convolutions: tuple[Dense, ...]
    head: MLP
    shape: tuple[int, ...] = static()

    @classmethod
    def random(
        cls, rng: np.random.Generator, pixels: PixelInputs, shape: tuple[int, ...], n_out: int
    ) -> ConvNet:
        """Draw as many layers as it takes to shrink an image of ``shape`` to 4 x 4 or less."""
        height, width = -(-shape[0] // _TILE), -(-shape[1] // _TILE)
        stem = Dense.random(rng, _TILE**2 * (shape[2] + 1), _CHANNELS[0])
        convolutions: list[Dense] = []
        channels = _CHANNELS[0]
        while max(height, width) > _LAST_SIDE or not convolutions:
            following = _CHANNELS[min(len(convolutions) + 1, len(_CHANNELS) - 1)]
            convolutions.append(Dense.random(rng, 9 * channels, following))
            height, width, channels = -(-height // 2), -(-width // 2), following
        head = MLP.random(rng, [height * width * channels, 64, n_out], last_gain=0.1)
        return cls(pixels, stem, tuple(convolutions), head, shape)

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        images = masked_images(self.pixels, self.shape, values, masks)
        hidden = jax.nn.silu(self.stem(_tiles(images, _TILE)))
        for convolution in self.convolutions:
            hidden = jax.nn.silu(convolution(_windows(hidden)))
        return self.head(hidden.reshape(len(hidden), -1))


# Convolutions are written as matrix products, which XLA runs far faster inside a CPU loop.
def _tiles(images: Any, side: int) -> jax.Array:
    count, height, width, _ = images.shape
    images = jnp.pad(images, ((0, 0), (0, -height % side), (0, -width % side), (0, 0)))
    rows, columns = images.shape[1] // side, images.shape[2] // side
    tiles = images.reshape(count, rows, side, columns, -1).transpose(0, 1, 3, 2, 4)
    return tiles.reshape(count, rows, columns, -1)


def _windows(images: Any) -> jax.Array:
    _, height, width, _ = images.shape
    padded = jnp.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    shifts = [(down, across) for down in range(3) for across in range(3)]
    return jnp.concatenate(
        [padded[:, i : i + height : 2, j : j + width : 2] for i, j in shifts], -1
    )


class Custom(Module):
    """The user's ``module``, followed by a dense layer to the outputs that the task needs.

    The module takes one image of shape (channels + 1, height, width), whose last channel is
    the mask, and returns an array of any size. It runs in inference mode, so with no dropout.
    """

    pixels: PixelInputs
    module: Any
    head: Dense
    shape: tuple[int, ...] = static()

    @classmethod
    def around(
        cls,
        rng: np.random.Generator,
        module: Any,
        pixels: PixelInputs,
        shape: tuple[int, ...],
        n_out: int,
    ) -> Custom:
        """Check that ``module`` accepts images of ``shape``, and draw the last layer."""
        image = jax.ShapeDtypeStruct((shape[2] + 1, shape[0], shape[1]), jnp.float32)
        try:
            size = eqx.filter_eval_shape(eqx.nn.inference_mode(module), image).size
        except (TypeError, ValueError, RuntimeError, AttributeError) as error:
            raise InputError(
                f"network= must turn one array of shape {image.shape}, the channels and then "
                f"the mask, into an array. It failed with: {error}"
            ) from error
        return cls(pixels, module, Dense.random(rng, size, n_out, 0.1), shape)

    def __call__(self, values: jax.Array, masks: jax.Array) -> jax.Array:
        images = masked_images(self.pixels, self.shape, values, masks).transpose(0, 3, 1, 2)
        module = eqx.nn.inference_mode(jax.tree.map(_as_jax, self.module))
        return self.head(jax.vmap(module)(images).reshape(len(images), -1))


def _as_jax(leaf: Any) -> Any:
    return jnp.asarray(leaf) if eqx.is_array(leaf) else leaf
