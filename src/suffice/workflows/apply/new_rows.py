"""Run a fitted model over new rows, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from suffice.data.containers import columns_of
from suffice.data.features import gap_codes
from suffice.data.new_rows.drift import Drift
from suffice.data.table import Header, read_vector, without_codes
from suffice.support.errors import (
    InputError,
    UnseenCategories,
    UnusualValues,
    listing,
    notify,
    silenced,
)
from suffice.workflows.apply.use import Use


class NewRows:
    """The columns of a table or a file, matched to those of a model.

    Attributes
    ----------
    needed : what fitting learned of each column that the model reads, by position in the header.
    carried : the positions of the columns that the model does not use, such as identifiers.
    missing : the values that stand for a gap, by position: those of fitting, and the new ones.
    copies : whether a column that the model reads goes to the output too.
    count : the number of rows processed so far.
    """

    def __init__(self, use: Use, header: Header, missing: Mapping[Any, Any] | None) -> None:
        self._use, schema, self.count = use, use.schema, 0
        if header.named and use.target is not None:
            header = header._replace(beside=[*header.beside, use.target])
        self._stated = gap_codes(missing, header.names)
        self.missing = dict(self._stated)
        header = schema.understand(header)
        sources = schema.locate(header, use.needed, use.unread)
        fitted = {j: c for j, c in zip(sources, schema.columns, strict=True) if j >= 0}
        self._names = [fitted[j].name if j in fitted else n for j, n in enumerate(header.names)]
        in_order = not (header.named and schema.named) and self._names != list(header.names)
        if in_order and len(self._names) > 1:
            taken = listing(name for name in self._names if name not in header.beside)
            notify(f"Took the columns of {header.title} to be {taken}, in order.")
        self.needed = {sources[j]: schema.columns[j] for j in use.needed if j not in use.unread}
        own = {j for j, column in fitted.items() if column.kind != "ignored" or column.never_varied}
        for j, column in self.needed.items():
            # A user's own model was fitted on the codes, such as 999, so it is given them again.
            if column.gap_codes and not use.wraps_model:
                self.missing[j] = (*column.gap_codes, *self.missing.get(j, ()))
        use.prepare(self._names)
        self.carried = [j for j, n in enumerate(self._names) if j not in own and not use.reads(n)]
        self._kept = [n for j, n in enumerate(self._names) if j not in own or use.passes(n)]
        self.copies = any(use.passes(self._names[j]) for j in self.needed)

    def through(self, batches: Iterable[Any], typed: Iterator[Any] | None = None) -> Iterator[Any]:
        """Yield the result of each frame, and then say how the rows differ from those fitted on.

        ``typed`` has the same frames with their cells as they were typed, to copy to the output.
        """
        drift = Drift()
        for batch in batches:
            values = list(columns_of(batch).values())
            for j, codes in self.missing.items():
                values[j] = without_codes(values[j], codes)
            columns = dict(zip(self._names, values, strict=True))
            cells = values if typed is None else list(columns_of(next(typed)).values())
            for j, codes in self._stated.items() if typed else ():
                cells[j] = without_codes(cells[j], codes)
            given = dict(zip(self._names, cells, strict=True))
            kept = {name: given[name] for name in self._kept}
            try:
                for j, column in self.needed.items():
                    if column.kind != "ignored":
                        drift.encode(column, read_vector(values[j]))
                # The drift counts these over all batches.
                with silenced(UnseenCategories, UnusualValues):
                    output = self._use.output(columns, kept, batch)
            except InputError as error:
                if not self.count:
                    raise
                raise InputError(f"Counting from row {self.count + 1:,}: {error}") from None
            self.count += len(batch)
            yield output
        drift.announce()
        self._use.finish()
