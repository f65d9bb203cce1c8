"""Read a new file in the terms of a fitted model."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from suffice.cli.inputs import carried, without_codes
from suffice.data.column import Column, SetAside, spelling
from suffice.data.drift import Drift
from suffice.data.schema import Schema
from suffice.io.source import TableSource
from suffice.support.errors import (
    InputError,
    UnseenCategories,
    counted,
    listing,
    nearest,
    notify,
    silenced,
)

#: Makes a batch of output from the batch of input, whose columns have the model's names.
Step = Callable[[pl.DataFrame], pl.DataFrame]


class NewRows:
    """A file whose columns are matched to a schema.

    ``needed`` gives the columns that the file must have. One that the schema ignores is read as
    plain text.

    Attributes
    ----------
    names : the file's columns, under the model's names where it has them.
    carried : those of them that the model does not use, such as identifiers.
    count : the number of rows processed so far.
    """

    def __init__(
        self, source: TableSource, schema: Schema, needed: Sequence[int], target: str = ""
    ) -> None:
        self._source, self.count = source, 0
        self._needed = [schema.columns[j] for j in needed]
        self.names = _model_names(source, schema, [column.name for column in self._needed], target)
        self.carried = carried(schema, self.names)
        _require(source, self.names, self._needed, self.carried)

    def carried_from(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Return the carried columns of a batch."""
        return pl.DataFrame([batch[name] for name in self.carried])

    def through(
        self, step: Step, missing: dict[str, list[str]], *, verbatim: bool
    ) -> Iterator[pl.DataFrame]:
        """Yield ``step`` of each batch, and then say how the rows differ from those fitted on.

        With ``verbatim``, the carried columns keep the very text that the file has.
        """
        self._declare(missing, verbatim)
        drift = Drift(column for column in self._needed if column.kind != "ignored")
        for batch in self._source.batches():
            batch = batch.with_columns(
                without_codes(batch[n], codes) for n, codes in missing.items()
            )
            batch.columns = self.names
            try:
                with silenced(UnseenCategories):
                    # Drift reports these once, with the count for the whole file.
                    drift.add(batch)
                    result = step(batch)
            except InputError as error:
                if not self.count:
                    raise
                raise InputError(f"Counting from row {self.count + 1:,}: {error}") from None
            self.count += batch.height
            yield result
        drift.announce()

    def _declare(self, missing: dict[str, list[str]], verbatim: bool) -> None:
        in_file = dict(zip(self.names, self._source.names, strict=True))
        strict = {column.name for column in self._needed if column.kind in ("numeric", "date")}
        needed = {column.name for column in self._needed}
        codes = {in_file[c.name]: list(c.gap_codes) for c in self._needed if c.gap_codes}
        self._source.declare(
            lenient=[in_file[name] for name in self.names if name not in strict],
            missing=codes | {name: codes.get(name, []) + more for name, more in missing.items()},
            verbatim=[in_file[name] for name in self.carried if verbatim or name in needed],
        )


def _model_names(source: TableSource, schema: Schema, needed: list[str], target: str) -> list[str]:
    """Match columns by name in any case, or by position if either side has no names."""
    beside = {*source.labels, target} if source.has_header else set(source.labels)
    names = [name for name in source.names if name not in beside]
    unnamed = not schema.named and not set(needed) <= set(names)
    if not source.has_header or unnamed:
        used = [column.name for column in schema.columns if column.set_aside != SetAside.REQUESTED]
        for expected in ([name for name in schema.names if name not in beside], used, needed):
            if len(expected) == len(names):
                if expected != names:
                    notify(
                        f"Took the columns of {source.name} to be {listing(expected)}, in order."
                    )
                in_order = iter(expected)
                return [name if name in beside else next(in_order) for name in source.names]
        # Made-up names match by chance, unless the file is laid out like the one fitted on.
        if set(needed) <= set(names) and len(names) != len(schema.names) + 1:
            raise InputError(
                f"{source.name} has no header and {counted(len(names), 'column')}, but the model "
                f"was fitted on {len(schema.names):,}. Add a header that names them."
            )
    present = set(source.names)
    absent = {spelling(name): name for name in schema.names if name not in present}
    known = set(schema.names)
    return [name if name in known else absent.pop(spelling(name), name) for name in source.names]


def _require(source: TableSource, names: list[str], needed: list[Column], spare: list[str]) -> None:
    present = set(names)
    absent = [column.name for column in needed if column.name not in present]
    if absent:
        hint = nearest(absent[0], spare) if source.has_header else "Add a header that names them."
        raise InputError(
            f"{source.name} lacks {counted(len(absent), 'column')} that the model needs: "
            f"{listing(absent)}. {hint or 'Add or rename them.'}"
        )
