"""Take a model apart into JSON and arrays, and back.

The file is a safetensors file. Its metadata has one key, ``suffice``, whose value is a JSON object:

- ``version``: the version of the format, which is 3.
- ``written_by``: the release of suffice that wrote the file.
- ``sha256``: a checksum of the tensors. It detects damage, but is not a signature.

The model's arrays are the tensors ``0``, ``1`` and so on. The tensor ``objects`` holds the bytes of
a JSON list that describes the model. That list is a tensor because safetensors limits metadata to
100 MB. Each entry has the form ``{"class": name, "fields": {name: value}}``, and comes after any
entries that it refers to, so the last entry is the model itself. An estimator's entry may also have
``"extras"``, which are the user's own attributes.

An estimator's fields are its arguments and its fitted attributes. A value is JSON's ``null``, a
boolean, a number, a string or a list, or else an object with one key:

- ``{"object": 3}``: entry 3 of ``objects``.
- ``{"array": "7"}``: tensor ``7``.
- ``{"transposed": "7"}``: the transpose of tensor ``7``: an array in column order.
- ``{"values": {"dtype", "shape", "items"}}``: an array of text, objects or times, in row order.
- ``{"scalar": {"dtype", "shape", "items"}}``: a NumPy scalar.
- ``{"float": "nan"}``: NaN, ``inf`` or ``-inf``.
- ``{"tuple": [...]}``: a tuple.
- ``{"name": [text, label]}``: the name of a column whose label is no string.
- ``{"date": text}``, ``{"datetime": text}``: a date or a time, in ISO form.
- ``{"period": [text, frequency]}``: a pandas period.
- ``{"dict": [[key, value], ...]}``: a dictionary, whose keys need not be text.
- ``{"network": {path: array}}``: the arrays of a user's network, by their JAX key path.

The checksum covers the tensors in the order of their names, sorted as text. For each tensor it
takes ``[name, dtype, shape]`` as compact JSON, followed by the tensor's little-endian bytes.
"""

import importlib
import math
import os
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from suffice.data.containers import is_frame
from suffice.data.labels import Name
from suffice.storage.classes import FORMS, name_of
from suffice.storage.networks import arrays_of, with_arrays
from suffice.support.errors import InputError, notify

# These hold other people's code.
_DROPPED_ARGUMENTS = ("model", "network", "estimator", "cv")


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
        if isinstance(value, Name):
            if not _can_pack(value.label):
                raise InputError(
                    f"A model file cannot hold the column label {value.label!r}. Fit on a frame "
                    "with other labels, such as X.rename(columns=str)."
                )
            return {"name": [str(value), self.pack(value.label)]}
        if isinstance(value, date):
            return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
        if type(value).__name__ == "Period":
            return {"period": [str(value), value.freqstr]}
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
        name, state = stored_name(value), dict(vars(value))
        form, fields = FORMS[name], {}
        arguments = value.get_params(deep=False) if isinstance(value, BaseEstimator) else ()
        for field, attribute in form.attributes.items():
            if attribute not in state:
                if field in form.required:
                    raise InputError(f"This {name} has lost its {attribute}. Fit the model again.")
            elif (name, field) == ("Custom", "module"):
                arrays = arrays_of(state.pop(attribute))
                fields[field] = {"network": {path: self.pack(a) for path, a in arrays.items()}}
            elif attribute in arguments:
                fields[field] = self._argument(attribute, state.pop(attribute))
            else:
                fields[field] = self.pack(state.pop(attribute))
        extras = self._extras(type(value), state)
        self.objects.append({"class": name, "fields": fields} | (extras and {"extras": extras}))
        return {"object": len(self.objects) - 1}

    def _argument(self, name: str, value: Any) -> Any:
        """Pack an argument. What it meant for the fit is in the fitted attributes already."""
        if name in _DROPPED_ARGUMENTS or (name == "encoder" and callable(value)):
            return None
        if _can_pack(plain := _plain(value)):
            return self.pack(plain)
        if name != "random_state":
            notify(f"{name}= is not kept in the model file. Set it again before any refit.")
        return None

    def _extras(self, cls: type, undeclared: dict[str, Any]) -> dict[str, Any]:
        """Pack the attributes that a user set on a model, and name any that cannot be kept."""
        extras = {}
        for name, value in undeclared.items():
            # A cache is computed again, and metadata routing is a setting of one Python session.
            if isinstance(getattr(cls, name, None), cached_property) or name == "_metadata_request":
                continue
            if name == "_fitted_estimators":
                notify(
                    "A model file holds no code, so it keeps the choice and not your estimator. "
                    "Once loaded, the selector cuts tables down, and does not predict."
                )
            elif may_be_extra(cls, name) and _can_pack(value):
                extras[name] = self.pack(value)
            else:
                notify(
                    f"{cls.__name__}.{name} is not kept in the model file. An attribute of your "
                    "own is kept if it holds plain data and its name does not end in _."
                )
        return extras


def stored_name(value: Any) -> str:
    """Return the name under which the class of ``value`` is stored, or refuse it."""
    if name := name_of(type(value)):
        return name
    raise InputError(
        f"An object of type {type(value).__qualname__} cannot be saved. A model file holds "
        "suffice's own selectors and explainers, not subclasses or pipelines of them."
    )


def may_be_extra(cls: type, name: str) -> bool:
    """Whether a user may give this name to an attribute: it hides no method or fitted attribute."""
    return issubclass(cls, BaseEstimator) and not name.endswith("_") and not hasattr(cls, name)


def _can_pack(value: Any) -> bool:
    try:
        Packer().pack(value)
    except InputError:
        return False
    return True


def _plain(value: Any) -> Any:
    """Turn sets, ranges, indexes and series into lists and dictionaries, and a path into text."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | np.ndarray) or is_frame(value):
        return value
    if isinstance(value, Mapping) or hasattr(value, "iloc"):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        items = [_plain(item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value


class Unpacker:
    """Undoes ``Packer``. A malformed description raises a built-in error."""

    def __init__(self, arrays: dict[str, NDArray[Any]], network: Any) -> None:
        self._arrays, self._network = arrays, network
        self._objects: list[Any] = []

    def build(self, objects: list[dict[str, Any]]) -> Any:
        """Build each object in turn, and return the last."""
        for described in objects:
            self._objects.append(self._instance(described))
        return self._objects[-1]

    def _instance(self, described: dict[str, Any]) -> Any:
        form = FORMS[described["class"]]
        instance: Any = object.__new__(cls := form.imported())
        for name, packed in described.get("extras", {}).items():
            if not may_be_extra(cls, name):
                raise ValueError(f"{name} cannot be an attribute of {cls.__name__}")
            vars(instance)[name] = self._unpack(packed)
        for field, packed in described["fields"].items():
            value = self._unpack(packed)
            if field in form.enums and value is not None:
                value = form.enums[field](value)
            elif field == "network" and value is None:  # The argument, which is never stored.
                value = self._network
            vars(instance)[form.attributes[field]] = value
        return instance

    def _unpack(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return [self._unpack(item) for item in packed]
        if not isinstance(packed, dict):
            return packed
        ((tag, content),) = packed.items()
        match tag:
            case "float":
                return float(content)
            case "name":
                return Name(*self._unpack(content))
            case "date":
                return date.fromisoformat(content)
            case "datetime":
                return datetime.fromisoformat(content)
            case "period":
                return importlib.import_module("pandas").Period(*content)
            case "tuple":
                return tuple(self._unpack(content))
            case "dict":
                return dict(self._unpack(content))
            case "array":
                return self._arrays[content]
            case "transposed":
                return self._arrays[content].T
            case "values":
                return self._values(**content)
            case "scalar":
                return self._values(**content)[()]
            case "object":
                return self._objects[content]
            case "network":
                arrays = {path: self._unpack(array) for path, array in content.items()}
                return with_arrays(self._network, arrays)
        raise ValueError(f"unknown tag {tag!r}")

    def _values(self, dtype: str, shape: list[int], items: list[Any]) -> NDArray[Any]:
        values, kind = self._unpack(items), np.dtype(dtype)
        if kind.hasobject:
            return np.fromiter(values, object, len(values)).reshape(shape)
        if kind.kind not in "biufmMU" or kind.itemsize > 16:
            raise ValueError(f"unknown array type {dtype!r}")
        return np.array(values, dtype).reshape(shape)
