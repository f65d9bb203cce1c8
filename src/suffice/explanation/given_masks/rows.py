"""Match the rows of given masks to those of X: by an identifier, by index or by position."""

import re
from typing import Any

import numpy as np

from suffice.data.column import as_labels, spelling
from suffice.data.containers import is_frame, is_pandas
from suffice.data.labels import name_of
from suffice.data.table import Table
from suffice.explanation.explanation import LISTED
from suffice.labelled.spaces.space import Masks, Space
from suffice.labelled.spaces.table import TableSpace
from suffice.support.errors import InputError, listing, notify, silenced, unknown_name

#: The column of the ``-o`` file of ``suffice explain`` that marks the rows it was not fitted on.
HELD_OUT = "held_out"


def set_aside_names(space: Space) -> set[str]:
    """Name the columns of a table that are no features."""
    columns = space.schema.columns if isinstance(space, TableSpace) and space.schema.named else ()
    return {column.name for column in columns if column.kind == "ignored"}


def shared_identifier(given: Any, X: Any, space: Space, id_column: str | None) -> str | None:
    """Return ``id_column``, or find a column of both that is no feature and tells rows apart."""
    if id_column is not None:
        return name_of(id_column)
    if not is_frame(X):
        return None
    for name in filter(set_aside_names(space).__contains__, Table(given).names):
        if name in Table(X).names:
            theirs, ours = _identifiers(given, name), _identifiers(X, name)
            if len(set(ours)) == len(ours) and len(set(theirs)) > 2:
                return name
    return None


def matching_rows(given: Any, X: Any, identifier: str | None) -> Any:
    """Return, for each row of X, the position of its masks in the frame ``given``."""
    if identifier is not None:
        theirs, ours = _identifiers(given, identifier), _identifiers(X, identifier)
        by = repr(identifier)
        notify(f"Matched the masks to the rows by {by}.")
    elif is_pandas(given) and is_pandas(X) and not given.index.equals(X.index):
        theirs, ours, by = list(given.index), list(X.index), "index"
        if theirs == list(range(len(ours))):
            if set(theirs) == set(ours):
                raise InputError(
                    "The masks are numbered from 0 and X has the same numbers in another order, "
                    "so they could match by position or by index. Give the masks X's index, or "
                    "pass an array to match by position."
                )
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


def marked_held_out(given: Any, X: Any, space: Space, id_column: str | None) -> Masks | None:
    """Mark the rows of X that a file of ``suffice explain`` calls held out. Else return None."""
    names = Table(given).names if is_frame(given) else []
    marks = [name for name in names if re.sub(r"\W", "_", name.lower()) == HELD_OUT]
    if not (marks and LISTED in names):
        return None
    with silenced():
        rows = matching_rows(given, X, shared_identifier(given, X, space, id_column))
    words = _identifiers(given, marks[-1])
    return np.array([spelling(word) in ("true", "yes", "1") for word in words])[rows]


def _identifiers(frame: Any, name: str) -> list[str | None]:
    table = Table(frame)
    if name not in table.names:
        raise unknown_name(name, table.names)
    labels = as_labels(table.column(table.names.index(name)))
    words = [*(str(value).strip() for value in labels.values), None]
    return [words[i] for i in labels.index]
