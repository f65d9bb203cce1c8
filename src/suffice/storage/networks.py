"""A user's own Equinox network, of which only the arrays are stored."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.neural.backend import jax
from suffice.support.errors import InputError


def arrays_of(network: Any) -> dict[str, NDArray[Any]]:
    """Return a network's arrays, by their path within it."""
    return {
        jax.tree_util.keystr(path): np.asarray(leaf, _stored_type(leaf))
        for path, leaf in jax.tree.leaves_with_path(network)
        if _is_weight(leaf)
    }


def with_arrays(network: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """Return a copy of ``network`` that holds ``arrays`` in place of its own."""
    if network is None:
        raise InputError(
            "This model was fitted with a network of your own, whose code is not in the file. "
            "Build the same network in Python, and call suffice.load(path, network=...)."
        )
    given = {path: array.shape for path, array in arrays_of(network).items()}
    saved = {path: array.shape for path, array in arrays.items()}
    for path in {**saved, **given}:
        if given.get(path) != saved.get(path):
            raise InputError(
                f"network= is not built like the one that was saved: at {path} it has "
                f"{given.get(path, 'no array')}, and the file has {saved.get(path, 'no array')}."
            )

    def restore(path: Any, leaf: Any) -> Any:
        return arrays[jax.tree_util.keystr(path)].astype(leaf.dtype) if _is_weight(leaf) else leaf

    return jax.tree.map_with_path(restore, network)


def _is_weight(leaf: Any) -> bool:
    is_array = isinstance(leaf, np.ndarray | jax.Array)
    return is_array and not jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _stored_type(leaf: Any) -> Any:
    # bfloat16 and its kin are foreign to NumPy, and float32 holds them exactly.
    return leaf.dtype if leaf.dtype.kind in "biuf" else np.float32
