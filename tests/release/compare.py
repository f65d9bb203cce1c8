"""Compare what the code gives now with what the release gave, allowing for additions."""

import datetime
import json
import math
from pathlib import Path

import numpy as np
import polars as pl

EXPECTED = Path(__file__).parent / "expected"


def expected(name):
    """Read one of the files that ``write_expected.py`` wrote."""
    return json.loads((EXPECTED / f"{name}.json").read_text(encoding="utf-8"))


def plain(value):
    """Turn a result into JSON's types. A frame becomes its columns, and NaN becomes None."""
    if isinstance(value, pl.DataFrame):
        return plain(value.to_dict(as_series=False))
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def differences(pinned, found, where=""):
    """List where ``found`` departs from ``pinned``. Its dictionaries may have more keys."""
    if isinstance(pinned, dict) and isinstance(found, dict):
        faults = [f"{where}.{key} is gone" for key in pinned if key not in found]
        pairs = [(pinned[key], found[key], f"{where}.{key}") for key in pinned if key in found]
        return faults + [fault for pair in pairs for fault in differences(*pair)]
    if isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        pairs = [(item, found[i], f"{where}[{i}]") for i, item in enumerate(pinned)]
        return [fault for pair in pairs for fault in differences(*pair)]
    if isinstance(pinned, float) and isinstance(found, int | float):
        # Another machine rounds differently, and the networks work in single precision.
        same = math.isclose(pinned, found, rel_tol=1e-3, abs_tol=1e-4)
    else:
        same = pinned == found
    return [] if same else [f"{where} was {pinned!r}, and is {found!r}"]


def absent(pinned, found):
    """List the pinned names that were not found."""
    return [name for name in pinned if name not in found]


def key_paths(value, data_names, prefix=""):
    """Return the paths of all keys, like ``curve[].k``. Keys from the data become ``*``."""
    paths = set()
    if isinstance(value, dict):
        for key, item in value.items():
            path = f"{prefix}.{'*' if key in data_names else key}".lstrip(".")
            paths |= {path} | key_paths(item, data_names, path)
    elif isinstance(value, list | tuple):
        for item in value:
            paths |= key_paths(item, data_names, f"{prefix}[]")
    return paths
