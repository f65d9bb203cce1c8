"""Match the columns of given masks to a table's features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.labelled.spaces.table import TableSpace
from suffice.support.errors import InputError, listing, unknown_name


def owners_of_columns(width: int, names: Any, X: Any, space: TableSpace) -> NDArray[np.intp]:
    """Return the feature of each of the masks' columns, or -1 for one that is no feature."""
    features, schema = space.features, space.schema
    if names is not None and (schema.named or set(names) <= set(schema.names)):
        known = dict(zip(schema.names, features.owner, strict=True)) | {
            n: j for j, n in enumerate(features.names)
        }
        owners = np.array([_owner_of(str(name), known, space) for name in names])
        if absent := sorted(set(range(len(features))) - set(owners)):
            raise InputError(
                f"The masks lack {listing(features.names[j] for j in absent)}, which the data has. "
                "Add them, or leave them out of the data with --ignore (ignore=)."
            )
        return owners
    owners = space.owners(X)
    for candidate in (owners, owners[owners >= 0], np.arange(len(features))):
        if len(candidate) == width:
            return candidate
    raise InputError(
        f"The masks have {width:,} columns, but the data has {len(owners):,} columns, which make "
        f"{len(features):,} features. If they are one-hot, give them names."
    )


def _owner_of(name: str, known: dict[str, int], space: TableSpace) -> int:
    """Match a name, or a one-hot name such as ``colour_red`` or ``onehot__colour_red``."""
    spellings = (name, name.partition("__")[2])
    for spelt in spellings:
        if spelt in known:
            return known[spelt]
    prefixed = [
        (
            any(spelt[len(c.name) + 1 :].strip() == str(value) for value in c.categories),
            len(c.name),
            c.name,
        )
        for spelt in spellings
        for c in space.schema.columns
        if spelt.startswith(c.name) and spelt[len(c.name) :][:1] in ("_", "=", ":")
    ]
    if not prefixed:
        raise InputError(
            f"The masks have a column that the data lacks. {unknown_name(name, known)}"
        )
    return known[max(prefixed)[2]]
