"""Put a model together again from JSON and arrays. No constructor or method of it is run."""

import importlib
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.labels import Name
from suffice.storage.classes import FORMS
from suffice.storage.networks import with_arrays
from suffice.storage.pack import may_be_extra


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
