"""What every kind of table file offers: its names, and its rows whole or in batches."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from suffice.data.column import Column
from suffice.data.features import positions
from suffice.data.parsing.rules import TextFormat, TypingRules
from suffice.data.parsing.survey import FormCounts, survey
from suffice.data.parsing.values import PROVES
from suffice.io import streams
from suffice.io.format import DEFUSED, FileFormat, output_format
from suffice.io.streams import InputFile
from suffice.io.totals import describe_totals, find_totals, refusing_totals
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
    wording : the question or description of each column that has one.
    """

    names: list[str]
    has_header = True
    labels: tuple[str, ...] = ()
    height: int | None = None
    shape: tuple[int, ...] = ()

    def __init__(self, file: InputFile, stated: FileFormat) -> None:
        self.name, self.size = file.name, file.size
        self._file, self._stated = file, stated
        self.wording: dict[str, str] = {}
        self._lenient: set[str] = set()
        self._verbatim: set[str] = set()
        self._codes: set[str] = set()
        self._fitted: Mapping[str, Column] = {}
        self._totals: list[int] = []
        self._gap_codes: dict[str, tuple[str, ...]] = {}

    def find(self, name: str) -> str:
        """Return the column that a user means by ``name``, whatever its case and spacing."""
        return self.names[positions(name, self.names)[0]]

    def declare(
        self,
        lenient: Collection[str],
        missing: Mapping[str, Iterable[object]] | None = None,
        verbatim: Collection[str] = (),
        codes: Collection[str] = (),
        fitted: Mapping[str, Column] | None = None,
    ) -> None:
        """Before reading, name the columns that may mix words and numbers, and words for gaps.

        Text in the ``verbatim`` columns stays text, whatever it looks like. The ``codes`` hold
        categories or subjects, and become numbers only if they are plain whole ones.
        A column on which a model was ``fitted`` is read as it was then.
        """
        self._lenient, self._verbatim, self._codes = set(lenient), set(verbatim), set(codes)
        self._fitted = fitted or {}
        self._gap_codes = {name: tuple(map(str, words)) for name, words in (missing or {}).items()}

    def read(self) -> pl.DataFrame:
        """Read all rows, but for those that add up others."""
        return self._without_totals(self._read())

    def batches(self) -> Iterator[pl.DataFrame]:
        """Yield the rows, a few million values at a time. A total among many is refused."""
        batches = self._batches()
        first = list(islice(batches, 2))
        if len(first) < 2:
            yield from map(self._without_totals, first)
        elif self._stated.skip_footer is None:
            yield from refusing_totals(self.name, chain(first, batches))
        else:
            yield from chain(first, batches)

    def as_typed(self, output: Path) -> Iterator[pl.DataFrame] | None:
        """Yield the rows that were read again, with their cells as they were typed.

        Beside text, ``output`` may hold numbers and dates, which then keep their types. None
        stands for rows that reading did not change.
        """
        return None

    def copy_for(self, output: Path, table: pl.DataFrame) -> pl.DataFrame:
        """Return the ``table`` that ``read`` gave, with its cells as they were typed."""
        return pl.concat(self.as_typed(output) or [table])

    @abstractmethod
    def _read(self) -> pl.DataFrame: ...

    @abstractmethod
    def _batches(self) -> Iterator[pl.DataFrame]: ...

    def _without_totals(self, table: pl.DataFrame) -> pl.DataFrame:
        if self._stated.skip_footer is None and not self._stated.row_names:
            self._totals = find_totals(self.name, table)
        if self._totals:
            notify(describe_totals(self.name, self._totals))
        return _without_rows(table, self._totals)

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

    def _read(self) -> pl.DataFrame:
        streams.check_cells(self.name, self.height * len(self.names))
        with track(self._task, None):
            return self._rows(0, self.height)

    def _batches(self) -> Iterator[pl.DataFrame]:
        with track(self._task, self.height) as advance:
            step = self._batch_rows * self._batches_a_read
            for start in range(0, self.height, step):
                for batch in self._rows(start, step).iter_slices(self._batch_rows):
                    yield batch
                    advance(batch.height)


class TextSource(TableSource):
    """A file whose cells are text. Every row is surveyed before any column's type is fixed."""

    _separator: str | None = None
    _formats: list[TextFormat] | None = None

    @abstractmethod
    def _blocks(
        self, types: list[type[pl.DataType]], gaps: dict[int, str]
    ) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
        """Yield blocks of rows with their line numbers.

        A column comes as text, or parsed as its entry in ``types``. ``gaps`` has the word that
        columns use for a gap. Both may change between blocks.
        """

    def as_typed(self, output: Path) -> Iterator[pl.DataFrame] | None:
        kind, formats = output_format(output), self._formats or self._survey(None)
        copied = [
            TextFormat() if _is_copied(chosen, found, kind) else chosen
            for chosen, found in zip(formats, self._found, strict=True)
        ]
        return None if copied == formats else self._again(copied)

    def _again(self, formats: list[TextFormat]) -> Iterator[pl.DataFrame]:
        start = 0
        for batch in self._converted(formats):
            yield _without_rows(batch, [row - start for row in self._totals])
            start += batch.height

    def _read(self) -> pl.DataFrame:
        kept: list[pl.DataFrame] = []
        formats = self._survey(kept)
        parsed = {j for frame in kept for j, kind in enumerate(frame.dtypes) if kind != pl.String}
        if any(formats[j].dtype == pl.String or formats[j].decimal == "," for j in parsed):
            # Those columns began as plain numbers, and their spelling turns out to matter.
            kept.clear()
            return pl.concat(self._batches(), rechunk=True)
        return self._convert(kept, formats)

    def _batches(self) -> Iterator[pl.DataFrame]:
        return self._converted(self._formats or self._survey(None))

    def _converted(self, formats: list[TextFormat]) -> Iterator[pl.DataFrame]:
        types = [
            chosen.dtype
            if found.plain and chosen.dtype.is_numeric() and chosen.decimal == "."
            else pl.String
            for chosen, found in zip(formats, self._found, strict=True)
        ]
        held: list[pl.DataFrame] = []
        for cells, _ in self._blocks(types, self._gaps):
            held.append(cells)
            if sum(frame.height for frame in held) >= self._batch_rows:
                batch, held = self._convert(held, formats), []
                yield batch
        if held:
            yield self._convert(held, formats)

    def _survey(self, kept: list[pl.DataFrame] | None) -> list[TextFormat]:
        found = [FormCounts(self._gap_codes.get(n, ()), n in self._verbatim) for n in self.names]
        types: list[type[pl.DataType]] = [pl.String] * len(found)
        self._gaps: dict[int, str] = {}
        self._skipped: Counter[str] = Counter()
        rows = 0
        for cells, lines in self._blocks(types, self._gaps):
            rows += cells.height
            if kept is not None:
                streams.check_cells(self.name, rows * len(found))
                kept.append(cells)
            survey(found, cells, lines)
            types[:] = [column.plain_type() for column in found]
            self._gaps |= {j: c.first["gap"][1] for j, c in enumerate(found) if "gap" in c.first}
        if not rows:
            raise self._no_rows()
        for what, count in (+self._skipped).items():
            notify(f"Skipped {what} in {self.name}: {count:,}.")
        self._found = found
        stated = self._stated
        rules = TypingRules(
            self.name,
            stated.decimal,
            stated.day_first,
            self._separator,
            self._lenient,
            self._codes,
            {n: c.last_year for n, c in self._fitted.items() if c.kind in ("numeric", "date")},
        )
        self._formats = rules.formats(dict(zip(self.names, found, strict=True)))
        return self._formats

    def _convert(self, blocks: list[pl.DataFrame], formats: list[TextFormat]) -> pl.DataFrame:
        table = pl.concat([_parse(block, formats) for block in blocks], rechunk=True).fill_nan(None)
        table.columns = self.names
        return table


def _without_rows(table: pl.DataFrame, rows: list[int]) -> pl.DataFrame:
    return table.filter(~np.isin(np.arange(table.height), rows)) if rows else table


def _is_copied(chosen: TextFormat, found: FormCounts, kind: str) -> bool:
    """Whether a column goes to a file of this ``kind`` as its text."""
    if not kind.startswith((".csv", ".tsv")):
        return bool(found.limits) and kind != ".npy"
    # Among commas, 1,234 would come back as a thousand times its value.
    return chosen.decimal == "." or not PROVES[","].isdisjoint(found.counts)


def _parse(block: pl.DataFrame, formats: list[TextFormat]) -> pl.DataFrame:
    """Convert a block. Columns of one format go together, since each call to Polars costs."""
    columns = block.get_columns()
    alike = defaultdict(list)
    for j, (chosen, dtype) in enumerate(zip(formats, block.dtypes, strict=True)):
        if dtype == pl.String or dtype != chosen.dtype:
            alike[chosen, dtype].append(j)
    for (chosen, dtype), members in alike.items():
        values = pl.concat([columns[j] for j in members], rechunk=True)
        if chosen.dtype == pl.String:
            values = values.str.strip_chars().str.replace(DEFUSED, "$1").replace("", None)
        values = chosen.parse(values) if dtype == pl.String else values.cast(chosen.dtype)
        for i, j in enumerate(members):
            columns[j] = values.slice(i * block.height, block.height).alias(str(j))
    return pl.DataFrame(columns)
