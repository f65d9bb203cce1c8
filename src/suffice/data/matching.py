"""Match the columns that a user names, or that a new table has, to those that are known."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from suffice.data.column import spelling
from suffice.data.containers import is_frame
from suffice.data.labels import are_strings, label_of
from suffice.data.table import Table
from suffice.support.errors import InputError, listing


def match_names(wanted: Iterable[str], names: Sequence[str]) -> list[int]:
    """Return the position of each wanted name among ``names``, or -1 if it has none.

    A name matches itself. Failing that, it matches a name that differs only in case and spacing,
    provided that neither has another such partner.
    """
    wanted = list(wanted)
    where = {name: j for j, name in enumerate(names)}
    if absent := set(wanted) - where.keys():
        spare = _by_spelling(where.keys() - set(wanted))
        for word, seekers in _by_spelling(absent).items():
            if len(seekers) == len(spare[word]) == 1:
                where[seekers[0]] = where[spare[word][0]]
    return [where.get(name, -1) for name in wanted]


def check_same_columns(estimator: Any, X: Any) -> None:
    """Raise unless X has just the fitted columns, in order, as scikit-learn's transformers do."""
    from sklearn.utils.validation import validate_data

    schema = estimator.schema_
    header = schema.understand(Table(X).header) if is_frame(X) else None
    if header is not None and not are_strings([*header.names, *schema.names]):
        # scikit-learn takes such labels for no names at all, or refuses a mixture of types.
        if schema.is_keyed(header) and header.names != schema.names:
            raise InputError(
                f"X has the columns {listing(map(label_of, header.names))}, but fitting had "
                f"{listing(map(label_of, schema.names))}. Give the same, in the same order."
            )
        if schema.named or not are_strings(header.names):
            X = np.broadcast_to(0, X.shape)
    try:
        validate_data(estimator, X, reset=False, skip_check_array=True)
    except ValueError as error:
        raise InputError(str(error)) from None


def _by_spelling(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[spelling(name)].append(name)
    return groups
