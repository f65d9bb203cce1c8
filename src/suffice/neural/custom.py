"""Adapt a user's own Equinox network to the masked-network interface."""

from __future__ import annotations

from typing import Any

import numpy as np

from suffice.neural.backend import Module, eqx, jax, jnp, static
from suffice.neural.convolution import masked_images
from suffice.neural.layers import Dense
from suffice.neural.masked import PixelInputs
from suffice.support.errors import InputError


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
