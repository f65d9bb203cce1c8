"""JAX, Equinox and Optax, imported on first use, and what lets networks run in NumPy too.

A network is a plain dataclass of arrays, so a saved one loads without JAX. It becomes a JAX pytree
once JAX has been imported.

With these and ``library``, a network's forward pass is written once. JAX runs it for training, and
NumPy for a fitted table model.
"""

import dataclasses
import importlib
import sys
import threading
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, dataclass_transform

import numpy as np

from suffice.support.errors import MissingExtraError

_unregistered: list[type] = []
_registering = threading.Lock()
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
# Its exponential still fits in a float32.
_MOST_EXPONENT = 80


def static(**options: Any) -> Any:
    """Declare a field that is no array, and for each value of which JAX compiles anew."""
    return dataclasses.field(metadata={"static": True}, **options)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static,))
class Module:
    """A network, or a part of one. Subclasses are frozen dataclasses."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        _unregistered.append(cls)
        if sys.modules.get("jax"):
            _register_pytrees()


class _Lazy:
    """Stands in for a module until one of its names is read."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_imported(self._name), name)


def require_jax() -> None:
    """Raise if JAX is not installed. Call it ahead of long work that ends with a network."""
    _imported("jax")


@cache
def _imported(name: str) -> ModuleType:
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise MissingExtraError(
            "Networks need JAX, which did not load. It has no build for Intel Macs or Windows on "
            "ARM; elsewhere, run 'pip install jax equinox optax'. Both explain and audit score "
            "with a network, even for a flow chart. Without one you can select columns, use a "
            f"saved table model, and fit suffice.Flowchart in Python. The cause: {error}"
        ) from error
    _register_pytrees()
    return module


def _register_pytrees() -> None:
    with _registering:
        while _unregistered:
            importlib.import_module("jax").tree_util.register_dataclass(_unregistered.pop())


class Constant(Module):
    """A part of a model whose arrays are never trained."""


if TYPE_CHECKING:
    import equinox as eqx
    import jax
    import jax.numpy as jnp
    import optax
else:
    eqx, jax, jnp, optax = map(_Lazy, ["equinox", "jax", "jax.numpy", "optax"])

__all__ = ["Constant", "Module", "eqx", "jax", "jnp", "optax", "require_jax", "static"]


def library(array: Any) -> Any:
    """Return ``numpy`` for a NumPy array, and else ``jax.numpy``."""
    return np if isinstance(array, np.ndarray) else jnp


def silu(x: Any) -> Any:
    """x times its sigmoid."""
    if library(x) is jnp:
        return jax.nn.silu(x)
    result = np.minimum(-x, _MOST_EXPONENT)
    np.exp(result, out=result)  # Without AVX-512, this takes half as long as tanh.
    result += 1
    return np.divide(x, result, out=result)


def selu(x: Any) -> Any:
    """The scaled exponential linear unit."""
    if library(x) is jnp:
        return jax.nn.selu(x)
    return _SELU_SCALE * np.where(x > 0, x, _SELU_ALPHA * np.expm1(np.minimum(x, 0)))


def log_softmax(x: Any) -> Any:
    """Normalise log weights along the last axis."""
    if library(x) is jnp:
        return jax.nn.log_softmax(x)
    shifted = x - x.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def take_columns(rows: Any, columns: Any) -> Any:
    """Return ``rows[:, columns]``."""
    if library(rows) is jnp:
        return rows.T.at[columns].get(mode="promise_in_bounds").T
    return rows.take(columns, axis=1)


def sum_columns(rows: Any, owner: Any, count: int) -> Any:
    """Add up the columns that have the same ``owner``, of which there are ``count``."""
    if library(rows) is jnp:
        return jax.ops.segment_sum(rows.T, owner, count).T
    sums = np.zeros((count, len(rows)), rows.dtype)
    np.add.at(sums, owner, rows.T)
    return sums.T
