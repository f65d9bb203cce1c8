"""Make rows that have some of a donor's values, in the container and types of the user's table."""

from typing import Any

import numpy as np
from narwhals import dependencies
from numpy.typing import NDArray

from suffice.data.containers import build_frame, columns_of, is_frame, is_pandas
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.support.arrays import Index


class MixedRows:
    """Mixes rows of X with ``donors``. A mask has an entry for each usable column of ``schema``."""

    def __init__(self, X: Any, donors: Any, schema: Schema) -> None:
        self._like, self._columns, usable = X, columns_of(X), schema.usable.tolist()
        names, given = list(self._columns), list(columns_of(donors).values())
        # A table may lack a column that is excluded, or that the model is known not to read.
        ours, theirs = (schema.locate(Table(t).header, usable, usable) for t in (X, donors))
        self._replaced = {}
        for place, j in enumerate(usable):
            if min(ours[j], theirs[j]) >= 0:
                self._replaced[name := names[ours[j]]] = place
                self._columns[name] = _append(self._columns[name], given[theirs[j]])

    def __call__(self, rows: Index, donors: Index, masks: NDArray[np.bool_]) -> Any:
        """Return these rows, each with its donor's values in the columns that its mask marks."""
        mixed, appended = {}, len(self._like) + donors
        for name, values in self._columns.items():
            place = self._replaced.get(name)
            taken = rows if place is None else np.where(masks[:, place], appended, rows)
            mixed[name] = values.iloc[taken] if is_pandas(values) else values[taken]
        if not is_frame(self._like):
            return np.column_stack(list(mixed.values()))
        return build_frame(mixed, self._like[:0])


def _append(own: Any, given: Any) -> Any:
    """Put the donors' values of a column after its own, widening its type if they need that."""
    if isinstance(own, np.ndarray):
        return np.concatenate([own, np.asarray(given)])
    if type(given) is not type(own):
        if is_pandas(given):
            given = given.astype(object).where(given.notna(), None)
        given = type(own)(given.tolist() if hasattr(given, "tolist") else given.to_list())
    if not is_pandas(own):
        import polars as pl

        frames = [own.to_frame("values"), given.to_frame("values")]
        return pl.concat(frames, how="vertical_relaxed").to_series()
    if own.dtype == "category":  # pandas would turn unequal sets of categories into plain objects.
        own = own.cat.add_categories(
            [v for v in given.dropna().unique() if v not in own.cat.categories]
        )
        given = given.astype(object).astype(own.dtype)
    return dependencies.get_pandas().concat([own, given], ignore_index=True)
