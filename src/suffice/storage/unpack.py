"""Put a model together again from JSON and arrays. No constructor or method of it is run."""

import dataclasses
import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import Column, SetAside
from suffice.storage.classes import class_named
from suffice.storage.networks import with_arrays


class Unpacker:
    """Undoes ``Packer``. A malformed description raises a built-in error."""

    def __init__(self, arrays: dict[str, NDArray[Any]], network: Any) -> None:
        self._arrays, self._network = arrays, network
        self._objects: list[Any] = []

    def build(self, objects: list[dict[str, Any]]) -> Any:
        """Build each object in turn, and return the last."""
        for described in objects:
            cls = class_named(described["class"])
            fields = {name: self._unpack(value) for name, value in described["fields"].items()}
            self._objects.append(self._instance(cls, fields))
        return self._objects[-1]

    def _instance(self, cls: type, fields: dict[str, Any]) -> Any:
        if cls is Column:
            codes = {Column("", "ignored", set_aside=why).reason: why for why in SetAside}
            why = fields.get("set_aside") or codes.get(fields.get("reason", ""))
            fields["set_aside"] = why and SetAside(why)
        # A field that was added after the file was written takes its default.
        if hasattr(cls, "get_params"):
            parameters = inspect.signature(cls).parameters
            fields = {name: parameter.default for name, parameter in parameters.items()} | fields
            if "network" in parameters:
                fields["network"] = self._network
        else:
            fields = {field.name: _value_of(field, fields) for field in dataclasses.fields(cls)}
        instance: Any = object.__new__(cls)
        for name, value in fields.items():
            if name.startswith("__") or inspect.isfunction(getattr(cls, name, None)):
                raise ValueError(f"{name} is not a field of {cls.__name__}")
            vars(instance)[name] = value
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


def _value_of(field: dataclasses.Field[Any], fields: dict[str, Any]) -> Any:
    if field.name in fields or field.default is dataclasses.MISSING:
        return fields[field.name]
    return field.default
