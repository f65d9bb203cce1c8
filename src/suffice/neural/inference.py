"""Run networks on any number of rows: compiled in chunks of one size, or in NumPy.

NumPy computes in double precision, and the outputs are then rounded to single precision. The order
of a sum therefore makes no difference to them: a row gets the same outputs alone as in a batch, and
whichever way its features were revealed.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from suffice.neural.backend import eqx, jax
from suffice.neural.dense import MLP, Dense, MaskedMLP, TableInputs, reads_table
from suffice.support.arrays import Array, Flags, Index

# The process in which JAX first ran. Its threads do not survive a fork.
_first_process: list[int] = []
Outputs = NDArray[np.float32]

Reader = Callable[[Index, Flags], Outputs]
"""Gives a network's outputs for the rows at some positions, under their masks.

From one call to the next, rows can only drop out, and masks can only grow.
"""

# Blocks of this many rows keep the hidden layers in the processor's cache.
_BLOCK_ROWS = 256
# Where masks show less than this share, adding up the shown features beats multiplying by zeros.
_SPARSE_SHARE = 0.4
SUMMED_ROWS = 2**14
"""Walks and predictions follow at most this many rows with one ``RunningSum``, to save memory."""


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


def chunk_size(values_per_row: int, n_rows: int) -> int:
    """Choose the rows of a chunk.

    Large chunks spare calls, but the last rows of a long walk each cost a whole chunk. Narrow rows
    are a table's, which is compiled only for training, so they may have a second size.
    """
    if values_per_row <= 32:
        return 2048 if n_rows >= 2048 else 512
    return 256 if values_per_row <= 4096 else 32


def by_chunks(
    function: Callable[..., Any], model: Any, values: NDArray[Any], *others: NDArray[Any]
) -> Any:
    """Return ``function(model, values, *others)``, compiled and run on chunks of one size.

    One size means one compilation, and the same result for a row alone as within a batch.
    """
    _refuse_fork()
    size, count = chunk_size(values[0].size, len(values)), len(values)
    model = on_device(model) if count > size else model
    compiled, parts = _compiled(function, all(map(eqx.is_array, jax.tree.leaves(model)))), []
    # A recent GPU would otherwise round the factors of each product to ten bits.
    with jax.default_matmul_precision("float32"):
        for start in range(0, count, size):
            chunk = [_padded(array[start : start + size], size) for array in (values, *others)]
            parts.append(compiled(model, *chunk))
    return np.concatenate(parts)[:count]


@cache
def _compiled(function: Callable[..., Any], only_arrays: bool) -> Callable[..., Any]:
    """Plain jit lets chunks overlap, but only the filtered one takes a network with functions."""
    return jax.jit(function) if only_arrays else eqx.filter_jit(function)


def _padded(rows: NDArray[Any], size: int) -> NDArray[Any]:
    if len(rows) == size:
        return rows
    return np.concatenate([rows, np.zeros((size - len(rows), *rows.shape[1:]), rows.dtype)])


def compiled_outputs(network: Any, values: NDArray[Any], masks: Flags) -> Outputs:
    """Apply any masked network to any number of rows, with JAX."""
    return by_chunks(_apply, network, values, masks)


def _apply(network: Any, values: Any, masks: Any) -> Any:
    return network(values, masks.astype("float32"))


def numpy_outputs(network: Any, values: NDArray[Any], masks: Flags) -> Outputs:
    """Apply a table's network to any number of rows, with NumPy."""
    network = _prepared(network).network if reads_table(network) else network
    return _by_blocks(lambda block, shown: network(block.astype(float), shown), values, masks)


def fitted_outputs(network: Any, values: NDArray[Any], masks: Flags) -> Outputs:
    """Apply a fitted network in the way that suits it."""
    if not reads_table(network):
        return compiled_outputs(network, values, masks)
    if len(values) < _BLOCK_ROWS or masks.mean() > _SPARSE_SHARE:
        return numpy_outputs(network, values, masks)

    def summed(block: NDArray[Any], shown: Flags) -> Outputs:
        return RunningSum(network, block)(np.arange(len(block)), shown)

    return _by_blocks(summed, values, masks, size=SUMMED_ROWS)


def reader(network: Any, values: NDArray[Any], context: float = 0) -> Reader:
    """Follow these rows through a fitted network, as their features are revealed."""
    if reads_table(network):
        return (_read_one_row if len(values) == 1 else RunningSum)(network, values, context)
    network = on_device(network)
    return lambda rows, masks: compiled_outputs(network, values.take(rows, axis=0), masks)


def _read_one_row(network: MaskedMLP, values: NDArray[np.float32], context: float) -> Reader:
    """For one row a call costs more than its arithmetic, so all its inputs are made at once."""
    network = _prepared(network).network
    first, owner = network.mlp.layers[0], network.inputs.owner
    inputs, start = network.inputs(values.astype(float)), first.bias + context * first.weight[-1]

    def read(rows: Index, masks: Flags) -> Outputs:
        shown = np.concatenate([inputs * masks.take(owner, axis=1), masks], axis=1)
        return network.after_first(shown @ first.weight[:-1] + start).astype(np.float32)

    return read


class RunningSum:
    """A ``Reader`` that keeps the first layer's outputs, so that a reveal adds one vector to them.

    Rows that have shown the same values share one sum, and the later layers run once for them all.
    """

    def __init__(self, network: MaskedMLP, values: NDArray[np.float32], context: float = 0) -> None:
        self._prepared, self._values = _prepared(network), values
        first = self._prepared.network.mlp.layers[0]
        self._sums = (first.bias + context * first.weight[-1])[None]
        self._sum_of_row = np.zeros(len(values), np.intp)
        self._added = np.zeros((len(values), self._prepared.n_features), bool)

    def __call__(self, rows: Index, masks: Flags) -> Outputs:
        new, sum_of = masks & ~self._added.take(rows, axis=0), self._sum_of_row[rows]
        each = np.arange(len(rows))
        while new.any():
            features = new.argmax(axis=1)
            revealed = new[each, features]
            new[each, features] = False
            sum_of = self._add(rows, sum_of, np.where(revealed, features, masks.shape[1]))
        self._added[rows], self._sum_of_row[rows] = masks, sum_of
        return _by_blocks(self._prepared.network.after_first, self._sums).take(sum_of, axis=0)

    def _add(self, rows: Index, sum_of: Index, features: Index) -> Index:
        """Add a feature for each row, and return the place of its new sum.

        The number of features stands for no feature.
        """
        column = self._prepared.only_column[features]
        # A value's bits tell it from others. A group has several, so there each row stands alone.
        value = np.where(column >= 0, self._values[rows, column].view(np.uint32), rows)
        keys = (features * len(self._sums) + sum_of) << 32 | value
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        self._sums, rows = self._sums.take(sum_of[first], axis=0), rows[first]
        ends = np.cumsum(counts := np.bincount(features[first]))
        for feature in np.flatnonzero(counts[: self._prepared.n_features]).tolist():
            part = slice(ends[feature] - counts[feature], ends[feature])
            self._sums[part] += self._prepared.vectors(feature, self._values, rows[part])
        return inverse


class _Prepared:
    """A table's network in double precision, with its first layer cut up by feature."""

    def __init__(self, network: MaskedMLP) -> None:
        layers = [
            Dense(np.asarray(d.weight, float), np.asarray(d.bias, float))
            for d in network.mlp.layers
        ]
        self.network = replace(network, mlp=MLP(tuple(layers)))
        inputs = network.inputs
        self.n_features = len(layers[0].weight) - len(inputs) - 1
        lowest, highest = np.full((2, self.n_features + 1), [[len(inputs)], [-1]])
        np.minimum.at(lowest, inputs.owner, inputs.source)
        np.maximum.at(highest, inputs.owner, inputs.source)
        #: The one column that each feature reads, or -1.
        self.only_column = np.where(lowest == highest, highest, -1)
        self._parts: dict[int, tuple[Index, TableInputs, Dense]] = {}

    def vectors(self, feature: int, values: NDArray[Any], rows: Index) -> Array:
        """Return what showing a feature adds to the first layer's outputs, for each row."""
        if feature not in self._parts:
            self._parts[feature] = self._part(feature)
        columns, inputs, layer = self._parts[feature]
        return layer(inputs(values[rows[:, None], columns].astype(float)))

    def _part(self, feature: int) -> tuple[Index, TableInputs, Dense]:
        inputs, weight = self.network.inputs, self.network.mlp.layers[0].weight
        own = np.flatnonzero(inputs.owner == feature)
        columns, source = np.unique(inputs.source[own], return_inverse=True)
        amplitude = 1 if inputs.amplitude is None else inputs.amplitude[own, None]
        part = TableInputs(source, None, inputs.shape[own], inputs.centre[own], inputs.slope[own])
        return columns, part, Dense(amplitude * weight[own], weight[len(inputs) + feature])


_PREPARED: WeakKeyDictionary[MaskedMLP, _Prepared] = WeakKeyDictionary()


def _prepared(network: MaskedMLP) -> _Prepared:
    if network not in _PREPARED:
        _PREPARED[network] = _Prepared(network)
    return _PREPARED[network]


def _by_blocks(
    function: Callable[..., Any], *arrays: NDArray[Any], size: int = _BLOCK_ROWS
) -> Outputs:
    starts = range(0, len(arrays[0]), size)
    blocks = [function(*(array[at : at + size] for array in arrays)) for at in starts]
    return np.concatenate(blocks, dtype=np.float32)
