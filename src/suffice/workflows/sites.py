"""Read where each column's sensor stands."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.data.containers import columns_of
from suffice.data.matching import match_names
from suffice.reporting.summary import Summary
from suffice.support.errors import InputError, listing, notify

_FLAG = "--coordinates (coordinates=)"
_AXES = (re.compile(r"(?i)lon(g|gitude)?|lng|x|easting"), re.compile(r"(?i)lat(itude)?|y|northing"))


def site_map(coordinates: Any, names: list[str]) -> Summary:
    """Place ``names``, given a dict of (x, y) or a table of a name and two coordinates.

    The table's axes are found by name, or else follow the names.
    """
    try:
        if isinstance(coordinates, Mapping):
            sites, axes, places = list(coordinates), ["x", "y"], list(coordinates.values())
        else:
            columns = {str(name): list(values) for name, values in columns_of(coordinates).items()}
            named = [name for axis in _AXES for name in list(filter(axis.fullmatch, columns))[:1]]
            axes = named if len(named) == 2 else list(columns)[1:3]
            sites = next(values for name, values in columns.items() if name not in axes)
            places = list(zip(*(columns[axis] for axis in axes), strict=True))
        points = np.array(places, dtype=np.float64).reshape(len(sites), 2)
    except (TypeError, ValueError, StopIteration):
        raise InputError(
            f"{_FLAG} needs each site's name and two numbers, such as station, lon, lat."
        ) from None
    rows = match_names(names, [str(site) for site in sites])
    found = {
        name: points[row].tolist()
        for name, row in zip(names, rows, strict=True)
        if row >= 0 and np.isfinite(points[row]).all()
    }
    if not found:
        raise InputError(f"{_FLAG} names none of the columns, such as {listing(names, 3)}.")
    if absent := [name for name in names if name not in found]:
        notify(f"{_FLAG} does not place {listing(absent)}, so the map leaves that out.")
    return {"axes": axes, "degrees": axes[1].lower().startswith("lat"), "places": found}
