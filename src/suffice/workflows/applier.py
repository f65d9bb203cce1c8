"""Run a fitted model over new rows, a batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from suffice.data.containers import build_frame, columns_of, count_rows, join_columns
from suffice.data.features import gap_codes
from suffice.data.new_rows.parsed import (
    Drift,
    ParsedRows,
    cautions,
    lacking,
    parse_rows,
    without_values,
)
from suffice.data.schema import Schema
from suffice.data.table import Header, read_vector, without_codes
from suffice.explanation.stepwise import stop_when_lacking
from suffice.support.arrays import Flags
from suffice.support.errors import (
    InputError,
    UnseenCategories,
    UnusualValues,
    counted,
    listing,
    notify,
    silenced,
)

#: The values of each column, by name.
ColumnValues = dict[str, Any]


class Applier(ABC):
    """A fitted model, and what it makes of new rows.

    Attributes
    ----------
    schema : the columns that it reads. Pixels, and a column of sentences, count as columns too.
    needed : the positions of those that new rows must have.
    unread : those of ``needed`` that the user excluded. A table with a header may lack them.
    targets : the names of the columns that it predicts.
    wraps_model : whether it calls a model of the user's own.
    image_shape : the height, width and channels of the images that it reads, if any.
    """

    schema: Schema
    needed: Sequence[int]
    unread: Collection[int] = ()
    targets: Sequence[str] = ()
    wraps_model = False
    image_shape: tuple[int, ...] | None = None
    _n_cautioned = 0

    def prepare(self, names: Sequence[str]) -> None:  # noqa: B027
        """Settle whatever depends on the columns that the new rows have."""

    def passes(self, name: str) -> bool:
        """Whether a column that the model uses goes to the output as it is."""
        return False

    def reads(self, name: str) -> bool:
        """Whether it reads the values of a column that the model was not fitted on."""
        return False

    def output(self, columns: ColumnValues, kept: ColumnValues, like: Any) -> Any:
        """Make the frame for the batch ``like``: the ``kept`` columns, and then the results."""
        return build_frame(join_columns(kept, self.results(self.inputs(columns, like))), like)

    def finish(self) -> None:  # noqa: B027
        """Issue any notices that concern all the batches."""

    @abstractmethod
    def results(self, X: Any) -> ColumnValues:
        """Return the new columns for X, which is laid out by ``inputs``."""

    @abstractmethod
    def describe(self, rows: str) -> str:
        """Say what was done to ``rows``, such as "300 rows"."""

    def remarks(self) -> list[str]:
        """List any sentences that the command prints after ``describe``."""
        if not self._n_cautioned:
            return []
        return [
            f"Doubtful values in {counted(self._n_cautioned, 'row')}: see the column 'caution'."
        ]

    def with_cautions(
        self, results: ColumnValues, X: Any, used: Flags | None = None
    ) -> ColumnValues:
        """Mark predictions from X. ``used`` is rows x ``needed``, and by default all are."""
        with silenced():  # Predicting has given the notices.
            rows = parse_rows(X, self.schema, list(self.needed), self.unread)
        if used is None:
            used = np.tile([j not in self.unread for j in self.needed], (len(rows), 1))
        results = _with_cautions(results, rows, used)
        self._n_cautioned += results["caution"].count()
        return results

    def inputs(self, columns: ColumnValues, like: Any) -> Any:
        """Lay the columns out as in fitting. Those that are absent, and not needed, are blank."""
        blank = np.full(count_rows(like), np.nan)
        frame = build_frame({name: columns.get(name, blank) for name in self.schema.names}, like)
        if self.schema.labelled or any(column.kind == "date" for column in self.schema.columns):
            return frame
        return np.asarray(frame)  # scikit-learn warns of names that fitting did not see.


def _with_cautions(results: ColumnValues, rows: ParsedRows, used: Flags) -> ColumnValues:
    """Add the column ``caution`` to predictions that rest on the ``used`` values of the rows.

    As in an interview, a row that lacks an answer has not had enough, and one that also has no
    value gets no prediction.
    """
    short = np.flatnonzero((used & lacking(rows)).any(axis=1))
    no_value = without_values(rows, used)
    results = dict(results)
    if "stop" in results and len(short):
        stops = results["stop"] = list(results["stop"])
        for row in short:
            stops[row] = stop_when_lacking(stops[row], no_value[row])
    if len(blank := short[no_value[short]]):
        for name in [
            name for name in results if name.startswith(("prediction", "probability", "risk"))
        ]:
            results[name] = pl.Series(results[name]).scatter(blank, None)
    found = cautions(rows, used)
    texts = ["; ".join(found[row]) if row in found else None for row in range(len(rows))]
    return results | {"caution": pl.Series(texts, dtype=pl.String)}


def predicted_columns(model: Any, X: Any) -> ColumnValues:
    """Return a model's prediction for each row, and the probability of each class."""
    columns = {"prediction": model.predict(X).tolist()}
    if hasattr(model, "predict_proba"):
        names = [f"probability_{label}" for label in model.classes_]
        columns |= zip(names, model.predict_proba(X).T, strict=True)
    return columns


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

    def __init__(self, applier: Applier, header: Header, missing: Mapping[Any, Any] | None) -> None:
        self._applier, schema, self.count = applier, applier.schema, 0
        if header.named and applier.targets:
            header = header._replace(beside=[*header.beside, *applier.targets])
        self._stated = gap_codes(missing, header.names)
        self.missing = dict(self._stated)
        header = schema.understand(header)
        sources = schema.locate(header, applier.needed, applier.unread)
        fitted = {j: c for j, c in zip(sources, schema.columns, strict=True) if j >= 0}
        self._names = [fitted[j].name if j in fitted else n for j, n in enumerate(header.names)]
        in_order = not (header.named and schema.named) and self._names != list(header.names)
        if in_order and len(self._names) > 1:
            taken = listing(name for name in self._names if name not in header.beside)
            notify(f"Took the columns of {header.title} to be {taken}, in order.")
        self.needed = {
            sources[j]: schema.columns[j] for j in applier.needed if j not in applier.unread
        }
        own = {j for j, column in fitted.items() if column.kind != "ignored" or column.never_varied}
        for j, column in self.needed.items():
            # A user's own model was fitted on the codes, such as 999, so it is given them again.
            if column.gap_codes and not applier.wraps_model:
                self.missing[j] = (*column.gap_codes, *self.missing.get(j, ()))
        applier.prepare(self._names)
        self.carried = [
            j for j, n in enumerate(self._names) if j not in own and not applier.reads(n)
        ]
        self._kept = [n for j, n in enumerate(self._names) if j not in own or applier.passes(n)]
        self.copies = any(applier.passes(self._names[j]) for j in self.needed)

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
                    output = self._applier.output(columns, kept, batch)
            except InputError as error:
                if not self.count:
                    raise
                raise InputError(f"Counting from row {self.count + 1:,}: {error}") from None
            self.count += len(batch)
            yield output
        drift.announce()
        self._applier.finish()


def rebuilt_columns(model: Any, X: Any) -> ColumnValues:
    """Rebuild the columns that are features, and the constant ones, whose value is known."""
    rebuilt = zip(model.schema_.columns, columns_of(model.reconstruct(X)).values(), strict=True)
    return {c.name: values for c, values in rebuilt if c.kind != "ignored" or c.categories}
