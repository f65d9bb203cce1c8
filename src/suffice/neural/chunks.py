"""Apply a compiled function to any number of rows without compiling it again."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.neural.backend import eqx, jax

# The process in which JAX first ran. Its threads do not survive a fork.
_first_process: list[int] = []


def _refuse_fork() -> None:
    if not _first_process:
        _first_process.append(os.getpid())
    if _first_process[0] != os.getpid():
        raise RuntimeError(
            "This process was forked after a network had run, and JAX would hang in it. Start "
            "workers with multiprocessing.get_context('spawn'), or use joblib or threads."
        )


def on_device(model: Any) -> Any:
    """Copy a model's arrays to the device once, ahead of many calls."""
    _refuse_fork()
    leaves, structure = jax.tree.flatten(model)
    if not any(isinstance(leaf, np.ndarray) for leaf in leaves):
        return model
    moved = [jax.device_put(leaf) if isinstance(leaf, np.ndarray) else leaf for leaf in leaves]
    return jax.tree.unflatten(structure, moved)


def chunk_size(values_per_row: int) -> int:
    """Choose the rows of a chunk from the table's width alone.

    Large chunks spare calls, but the last rows of a long walk each cost a whole chunk.
    """
    return 1024 if values_per_row <= 16 else 256 if values_per_row <= 4096 else 32


def by_chunks(
    function: Callable[..., Any], model: Any, values: NDArray[Any], *others: NDArray[Any]
) -> Any:
    """Return ``function(model, values, *others)``, compiled and run on chunks of one size.

    One size means one compilation, and the same result for a row alone as within a batch.
    """
    _refuse_fork()
    size, count = chunk_size(values[0].size), len(values)
    model = on_device(model) if count > size else model
    compiled, parts = _compiled(function, all(map(eqx.is_array, jax.tree.leaves(model)))), []
    # A recent GPU would otherwise round the factors of each product to ten bits.
    with jax.default_matmul_precision("float32"):
        for start in range(0, count, size):
            chunk = [_padded(array[start : start + size], size) for array in (values, *others)]
            parts.append(compiled(model, *chunk))
    return jax.tree.map(lambda *pieces: np.concatenate(pieces)[:count], *parts)


@cache
def _compiled(function: Callable[..., Any], only_arrays: bool) -> Callable[..., Any]:
    """Plain jit lets chunks overlap, but only the filtered one takes a network with functions."""
    return jax.jit(function) if only_arrays else eqx.filter_jit(function)


def _padded(rows: NDArray[Any], size: int) -> NDArray[Any]:
    if len(rows) == size:
        return rows
    return np.concatenate([rows, np.zeros((size - len(rows), *rows.shape[1:]), rows.dtype)])
