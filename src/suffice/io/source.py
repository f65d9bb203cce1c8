"""What every kind of table file offers: its names, and its rows whole or in batches."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl

from suffice.data.features import positions
from suffice.io import limits
from suffice.io.format import FileFormat
from suffice.io.rules import Judge, Rule, apply_rules
from suffice.io.streams import Stream
from suffice.io.survey import Cells, FormCounts, survey
from suffice.support.errors import InputError, notify
from suffice.support.progress import track

BATCH_CELLS = 4_000_000


class TableSource(ABC):
    """An open table.

    Attributes
    ----------
    name : what messages call the file.
    size : its size in bytes.
    names : the names of its columns.
    has_header : false if those names were made up.
    labels : the columns that a ``.npz`` file holds beside its matrix, such as ``y``.
    height : the number of rows, if the file states it.
    shape : the shape of one row of an array, before an image is flattened.
    """

    names: list[str]
    has_header = True
    labels: tuple[str, ...] = ()
    height: int | None = None
    shape: tuple[int, ...] = ()

    def __init__(self, stream: Stream, stated: FileFormat) -> None:
        self.name, self.size = stream.name, stream.size
        self._stream, self._stated = stream, stated
        self._lenient: set[str] = set()
        self._verbatim: set[str] = set()
        self._gap_codes: dict[str, list[str]] = {}

    def find(self, name: str) -> str:
        """Return the column that a user means by ``name``, whatever its case and spacing."""
        return self.names[positions(name, self.names)[0]]

    def declare(
        self,
        lenient: Collection[str],
        missing: Mapping[str, Iterable[object]] | None = None,
        verbatim: Collection[str] = (),
    ) -> None:
        """Before reading, name the columns that may mix words and numbers, and words for gaps.

        Text in the ``verbatim`` columns stays text, whatever it looks like.
        """
        self._lenient, self._verbatim = set(lenient), set(verbatim)
        self._gap_codes = {name: list(map(str, codes)) for name, codes in (missing or {}).items()}

    @abstractmethod
    def read(self) -> pl.DataFrame:
        """Read all rows."""

    @abstractmethod
    def batches(self) -> Iterator[pl.DataFrame]:
        """Yield what ``read`` returns, a few million values at a time."""

    @property
    def _task(self) -> str:
        return f"Reading {Path(self.name).name}"

    @property
    def _batch_rows(self) -> int:
        return max(BATCH_CELLS // max(len(self.names), 16), 1)

    def _no_rows(self) -> InputError:
        return InputError(f"{self.name} has a header but no rows of data.")


class TypedSource(TableSource):
    """A file that stores its own types and can be read from any row."""

    height: int
    _batches_a_read = 1

    @abstractmethod
    def _rows(self, start: int, count: int) -> pl.DataFrame: ...

    def read(self) -> pl.DataFrame:
        limits.check_cells(self.name, self.height * len(self.names))
        with track(self._task, None):
            return self._rows(0, self.height)

    def batches(self) -> Iterator[pl.DataFrame]:
        with track(self._task, self.height) as advance:
            step = self._batch_rows * self._batches_a_read
            for start in range(0, self.height, step):
                for batch in self._rows(start, step).iter_slices(self._batch_rows):
                    yield batch
                    advance(batch.height)


class TextSource(TableSource):
    """A file whose cells are text. Every row is surveyed before any column's type is fixed."""

    _separator: str | None = None
    _rules: list[Rule] | None = None

    @abstractmethod
    def _cells(self, types: list[type[pl.DataType]], gaps: dict[int, str]) -> Iterator[Cells]:
        """Yield blocks of rows. A column may come parsed as its entry in ``types``.

        ``gaps`` has the word that columns use for a gap. Both may change between blocks.
        """

    def read(self) -> pl.DataFrame:
        kept: list[pl.DataFrame] = []
        rules = self._survey(kept)
        parsed = {j for frame in kept for j, kind in enumerate(frame.dtypes) if kind != pl.String}
        if any(rules[j].dtype == pl.String or rules[j].mark == "," for j in parsed):
            # Those columns began as plain numbers, and their spelling turns out to matter.
            kept.clear()
            return pl.concat(self.batches(), rechunk=True)
        return self._convert(kept, rules)

    def batches(self) -> Iterator[pl.DataFrame]:
        rules = self._rules or self._survey(None)
        plain = [self._plain[j] and rule.mark == "." for j, rule in enumerate(rules)]
        types = [
            rule.dtype if fast and rule.dtype.is_numeric() else pl.String
            for rule, fast in zip(rules, plain, strict=True)
        ]
        held: list[pl.DataFrame] = []
        for cells in self._cells(types, self._gaps):
            held.append(cells.frame)
            if sum(frame.height for frame in held) >= self._batch_rows:
                batch, held = self._convert(held, rules), []
                yield batch
        if held:
            yield self._convert(held, rules)

    def _survey(self, kept: list[pl.DataFrame] | None) -> list[Rule]:
        tallies = [FormCounts(verbatim=name in self._verbatim) for name in self.names]
        codes = {j: self._gap_codes[n] for j, n in enumerate(self.names) if n in self._gap_codes}
        types: list[type[pl.DataType]] = [pl.String] * len(tallies)
        self._gaps: dict[int, str] = {}
        self._blank_rows = rows = 0
        for cells in self._cells(types, self._gaps):
            rows += cells.frame.height
            if kept is not None:
                limits.check_cells(self.name, rows * len(tallies))
                kept.append(cells.frame)
            survey(tallies, cells, codes)
            types[:] = [tally.plain_type() for tally in tallies]
            self._gaps |= {
                j: t.first["gap"].value for j, t in enumerate(tallies) if "gap" in t.first
            }
        if not rows:
            raise self._no_rows()
        if self._blank_rows:
            notify(f"Skipped empty rows in {self.name}: {self._blank_rows:,}.")
        self._plain = [tally.plain for tally in tallies]
        judge = Judge(self.name, self._stated, self._separator, self._lenient)
        self._rules = judge.rules(self.names, tallies)
        return self._rules

    def _convert(self, frames: list[pl.DataFrame], rules: list[Rule]) -> pl.DataFrame:
        table = pl.concat([apply_rules(rules, frame) for frame in frames], rechunk=True)
        table = table.fill_nan(None)
        table.columns = self.names
        return table
