"""Line up masks or attributions from another tool with the rows and features of X."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.data.column import as_labels, spelling
from suffice.data.containers import count_rows, is_frame, is_pandas
from suffice.data.features import Features
from suffice.data.table import Table, default_names
from suffice.explanation.evaluator.random_masks import top_features
from suffice.explanation.spaces.space import Masks, Space, sum_by_owner
from suffice.explanation.spaces.table import TableSpace
from suffice.support.checks import check_count
from suffice.support.errors import InputError, listing, notify, unknown_name

_TRUTHS = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}
# The column in which ``Explanation.to_frame`` lists each row's features.
LISTED = "features"
SEPARATOR = "; "


def read_masks(
    given: Any, X: Any, space: Space, top_k: int | None = None, id_column: str | None = None
) -> Masks:
    """Return rows x features masks from masks, or from the ``top_k`` attributions by size.

    ``given`` is an array, a frame, a file, or an object with ``values`` and ``feature_names``
    such as a ``shap.Explanation``. Attributions of one feature's parts are summed first, and
    a feature whose attribution is exactly zero is never shown.
    """
    if top_k is not None:
        check_count("top_k", top_k, most=len(space.features))
    if isinstance(given, str | os.PathLike):
        from suffice.io.read import read_table

        given = read_table(given)
    names = None
    if is_frame(given):
        numbers, names = _from_frame(given, X, space, id_column)
    elif hasattr(given, "values") and hasattr(given, "feature_names"):
        numbers, names = _as_numbers(given.values), given.feature_names
    else:
        numbers = _as_numbers(given)
    if numbers.ndim < 2 or len(numbers) != count_rows(X):
        raise InputError(
            f"The masks have shape {numbers.shape}, but the data has {count_rows(X):,} rows. "
            "Give one row of masks for each."
        )
    _check_numbers(numbers, top_k)
    if isinstance(space, TableSpace):
        if numbers.ndim > (2 if top_k is None else 3):
            raise InputError(f"The masks have shape {numbers.shape}. Give rows x columns.")
        numbers = _by_feature(
            numbers, _owners(numbers.shape[1], names, X, space), len(space.features)
        )
        # With one attribution for each class, a feature's size is the sum of their sizes.
        sizes = abs(numbers).reshape(*numbers.shape[:2], -1).sum(axis=2)
    else:
        sizes = abs(space.pool(numbers, X))
    return sizes > 0 if top_k is None else top_features(sizes, sizes > 0, top_k)


def _as_numbers(given: Any) -> NDArray[Any]:
    try:
        numbers = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        return numbers if numbers.dtype.kind in "bf" else numbers.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("The masks are not a rectangular array of numbers or booleans.") from None


def _check_numbers(numbers: NDArray[Any], top_k: int | None) -> None:
    if not (finite := np.isfinite(numbers).reshape(len(numbers), -1).all(axis=1)).all():
        raise InputError(
            f"Row {int(np.argmin(finite)) + 1:,} of the masks has a missing or infinite value."
        )
    if top_k is None and (other := (numbers != 0) & (numbers != 1)).any():
        raise InputError(
            f"Masks hold only 0 and 1, but these hold {numbers[other][0]:g}. If they are "
            "attributions, say how many features to keep, with --top-k (top_k=)."
        )


def _from_frame(
    given: Any, X: Any, space: Space, id_column: str | None
) -> tuple[NDArray[Any], list[str] | None]:
    table = Table(given)
    identifier = id_column or _shared_identifier(table, X, space)
    rows = _matching_rows(given, table, X, identifier)
    if LISTED in table.names and LISTED not in space.features.column_names:
        return _from_lists(table, space.features)[rows], list(space.features.names)
    set_aside = _set_aside(space)
    wanted = [
        j for j, name in enumerate(table.names) if name != identifier and name not in set_aside
    ]
    if not wanted:
        raise InputError("The masks have no column besides identifiers.")
    numbers = np.column_stack([_column_numbers(table, j) for j in wanted])[rows]
    nameless = not table.named or table.names == default_names(len(table.names))
    if nameless and len(wanted) == len(table.names):
        return numbers, None
    return numbers, [table.names[j] for j in wanted]


def _set_aside(space: Space) -> dict[str, str]:
    columns = space.schema.columns if isinstance(space, TableSpace) and space.schema.named else ()
    return {column.name: column.reason for column in columns if column.kind == "ignored"}


def _shared_identifier(table: Table, X: Any, space: Space) -> str | None:
    """Find a column that both have, that is no feature, and that tells the rows apart."""
    if not (is_frame(X) and table.named):
        return None
    data, set_aside = Table(X), _set_aside(space)
    for name in table.names:
        if name in set_aside and name in data.names:
            theirs, ours = _identifiers(table, name), _identifiers(data, name)
            if len(set(ours)) == len(ours) and len(set(theirs)) > 2:
                return name
    return None


def _identifiers(table: Table, name: str) -> list[str | None]:
    if name not in table.names:
        raise unknown_name(name, table.names)
    raw = table.column(table.names.index(name))
    labels = as_labels(raw)
    words = [*(str(value).strip() for value in labels.values), None]
    return [words[i] for i in labels.index]


def _matching_rows(given: Any, table: Table, X: Any, identifier: str | None) -> Any:
    """Return, for each row of X, the position of its masks."""
    if identifier is not None:
        theirs, ours, by = (
            _identifiers(table, identifier),
            _identifiers(Table(X), identifier),
            repr(identifier),
        )
        notify(f"Matched the masks to the rows by {by}.")
    elif is_pandas(given) and is_pandas(X) and not given.index.equals(X.index):
        theirs, ours, by = list(given.index), list(X.index), "index"
        if theirs == list(range(len(theirs))):
            if len(theirs) == len(ours) and set(theirs) == set(ours):
                raise InputError(
                    "The masks are numbered from 0 and X has the same numbers in another order, "
                    "so they could match by position or by index. Give the masks X's index, or "
                    "pass an array to match by position."
                )
            if len(theirs) == len(ours):
                return slice(None)
    else:
        return slice(None)
    where = {key: row for row, key in enumerate(theirs)}
    if len(where) < len(theirs):
        raise InputError(f"The masks cannot be matched by {by}, because its values repeat.")
    if absent := [key for key in ours if key not in where]:
        raise InputError(
            f"By {by}, {len(absent):,} of the {len(ours):,} rows have no mask: "
            f"{listing(absent, 3)}."
        )
    return np.array([where[key] for key in ours])


def _column_numbers(table: Table, position: int) -> NDArray[np.float64]:
    raw = table.column(position)
    if isinstance(raw, np.ndarray):
        return raw
    labels = as_labels(raw)
    if words := [value for value in labels.values if spelling(value) not in _TRUTHS]:
        raise InputError(
            f"Column {table.names[position]!r} of the masks holds {listing(words, 2)}. If it "
            "identifies the rows, name it with --id (id_column=)."
        )
    return np.array([*(_TRUTHS[spelling(value)] for value in labels.values), np.nan])[labels.index]


def _from_lists(table: Table, features: Features) -> Masks:
    labels = as_labels(table.column(table.names.index(LISTED)))
    masks = np.zeros((len(labels.values) + 1, len(features)), dtype=bool)
    for mask, text in zip(masks, labels.values, strict=False):
        mask[features.find([name for name in str(text).split(SEPARATOR) if name])] = True
    return masks[labels.index]


def _owners(width: int, names: Any, X: Any, space: TableSpace) -> NDArray[np.intp]:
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


def _by_feature(
    numbers: NDArray[Any], owners: NDArray[np.intp], n_features: int
) -> NDArray[np.float64]:
    if (numbers[:, owners < 0] != 0).any():
        notify("The masks mark columns that are set aside. Those marks were dropped.")
    return sum_by_owner(numbers, owners, n_features)
