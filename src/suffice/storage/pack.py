"""Take a fitted model apart into JSON and arrays. docs/model-format.md gives the layout."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from suffice.data.containers import is_frame
from suffice.storage.classes import name_of
from suffice.storage.networks import arrays_of
from suffice.support.errors import InputError, notify

# These hold other people's code, or settings of one Python session.
_DROPPED_PARAMETERS = ("model", "network")
_DROPPED_ATTRIBUTES = ("_metadata_request",)


class Packer:
    """Collects ``objects``, each after those that it holds, and ``arrays``."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, NDArray[Any]] = {}
        # Each entry keeps its value alive, or the id could pass to another.
        self._seen: dict[int, tuple[Any, Any]] = {}

    def pack(self, value: Any) -> Any:
        """Return the JSON form of ``value``."""
        if isinstance(value, np.generic):
            return {"scalar": self._values(np.asarray(value))}
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": repr(value)}
        if isinstance(value, str | int | None):
            return value
        if isinstance(value, list):
            return [self.pack(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": [self.pack(item) for item in value]}
        if isinstance(value, dict):
            return {"dict": [[self.pack(key), self.pack(item)] for key, item in value.items()]}
        if id(value) not in self._seen:
            is_array = isinstance(value, np.ndarray) or hasattr(value, "__array_namespace__")
            packed = self._array(np.asarray(value)) if is_array else self._object(value)
            self._seen[id(value)] = value, packed
        return self._seen[id(value)][1]

    def _array(self, array: NDArray[Any]) -> dict[str, Any]:
        if array.dtype.kind not in "biuf":
            return {"values": self._values(array)}
        # Sums run in memory order, so the order is kept for results to match to the last bit.
        transposed = array.flags.f_contiguous and not array.flags.c_contiguous
        key = str(len(self.arrays))
        native = array.dtype.newbyteorder("=")
        self.arrays[key] = np.asarray(array.T if transposed else array, native, order="C")
        return {"transposed" if transposed else "array": key}

    def _values(self, array: NDArray[Any]) -> dict[str, Any]:
        items = array.astype(np.int64) if array.dtype.kind in "mM" else array
        dtype = "U" if array.dtype.kind == "U" else array.dtype.str
        return {"dtype": dtype, "shape": array.shape, "items": self.pack(items.ravel().tolist())}

    def _object(self, value: Any) -> dict[str, int]:
        name = name_of(type(value))
        if name is None:
            raise InputError(
                f"An object of type {type(value).__qualname__} cannot be saved. A model file holds "
                "suffice's own selectors and explainers, not subclasses or pipelines of them."
            )
        if isinstance(value, BaseEstimator):
            fields = self._estimator_fields(value)
        else:
            fields = {
                field.name: self._field(name, field.name, getattr(value, field.name))
                for field in dataclasses.fields(value)
            }
        self.objects.append({"class": name, "fields": fields})
        return {"object": len(self.objects) - 1}

    def _field(self, owner: str, name: str, value: Any) -> Any:
        if (owner, name) == ("Custom", "module"):
            return {"network": {path: self.pack(a) for path, a in arrays_of(value).items()}}
        return self.pack(value)

    def _estimator_fields(self, estimator: Any) -> dict[str, Any]:
        parameters = estimator.get_params(deep=False)
        fields = {name: self._parameter(name, value) for name, value in parameters.items()}
        for name, value in vars(estimator).items():
            cached = isinstance(getattr(type(estimator), name, None), cached_property)
            if not (name in parameters or cached or name in _DROPPED_ATTRIBUTES):
                fields[name] = self.pack(value)
        return fields

    def _parameter(self, name: str, value: Any) -> Any:
        """Pack an argument. What it meant for the fit is in the fitted attributes already."""
        if name in _DROPPED_PARAMETERS or value is None:
            return None
        try:
            Packer().pack(plain := _plain(value))
        except InputError:
            if name != "random_state":
                notify(f"{name}= is not kept in the model file. Set it again before any refit.")
            return None
        return self.pack(plain)


def _plain(value: Any) -> Any:
    """Turn sets, ranges, indexes and series into lists and dictionaries."""
    if isinstance(value, str | np.ndarray) or is_frame(value):
        return value
    if isinstance(value, Mapping) or hasattr(value, "iloc"):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        items = [_plain(item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value
