"""Turn answers in words, such as "Strongly agree", into their numbers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from suffice.data.column import Column, spelling
from suffice.data.parsing.words import GAP_WORDS
from suffice.io.source import TableSource
from suffice.support.errors import InputError, counted, listing, notify

_FLAG = "--levels (levels=)"


def _level_numbers(levels: Any) -> dict[str, float | None]:
    """Read words in rising order, which count from 1, or a mapping of words to numbers or None."""
    if isinstance(levels, str) or len(levels) < 2:
        raise InputError(f"{_FLAG} needs two answers or more, from the lowest to the highest.")
    values = levels.values() if isinstance(levels, Mapping) else range(1, len(levels) + 1)
    numbers: dict[str, float | None] = {}
    for word, number in zip(levels, values, strict=True):
        if numbers.setdefault(spelling(word), number) != number:
            raise InputError(f"{_FLAG} has {word!r} twice. Give each answer one number.")
    return numbers


class LevelledSource(TableSource):
    """Another source, with numbers in the columns whose answers are mostly among the levels."""

    def __init__(self, source: TableSource, levels: Any) -> None:
        vars(self).update(vars(source))
        self._source, self._numbers = source, _level_numbers(levels)

    def declare(
        self,
        lenient: Collection[str],
        missing: Mapping[str, Iterable[object]] | None = None,
        verbatim: Collection[str] = (),
        codes: Collection[str] = (),
        fitted: Mapping[str, Column] | None = None,
    ) -> None:
        super().declare(lenient, missing, verbatim, codes, fitted)
        self._source.declare(lenient, missing, verbatim, codes, fitted)

    def as_typed(self, output: Path) -> Iterator[pl.DataFrame]:
        return self._source.as_typed(output) or self._source.batches()

    def _without_totals(self, table: pl.DataFrame) -> pl.DataFrame:
        return table  # The other source has skipped them.

    def _read(self) -> pl.DataFrame:
        table = self._source.read()
        return table.with_columns(self._conversions([table]))

    def _batches(self) -> Iterator[pl.DataFrame]:
        conversions = self._conversions(self._source.batches())
        return (batch.with_columns(conversions) for batch in self._source.batches())

    def _conversions(self, batches: Iterable[pl.DataFrame]) -> list[pl.Expr]:
        answers: dict[str, Counter[str]] = defaultdict(Counter)
        for batch in batches:
            for j, values in enumerate(batch):
                if values.dtype in (pl.String, pl.Categorical, pl.Enum):
                    counts = values.alias("answer").drop_nulls().value_counts()
                    answers[self.names[j]].update(dict(counts.rows()))
        found = {name: self._mapping(name, counts) for name, counts in answers.items()}
        if not (items := [name for name, mapping in found.items() if mapping]):
            raise InputError(
                f"No column of {self.name} is mostly made of the answers in {_FLAG}: "
                f"{listing(self._numbers)}. Check their spelling."
            )
        scale = ", ".join(f"{w} = {n:g}" for w, n in self._numbers.items() if n is not None)
        notify(f"Turned the answers in {counted(len(items), 'column')} into numbers: {scale}.")
        whole = all(number is None or number % 1 == 0 for number in self._numbers.values())
        return [
            pl.nth(self.names.index(name))
            .cast(pl.String)
            .replace_strict(found[name], return_dtype=pl.Float64)
            .cast(pl.Int64 if whole else pl.Float64)
            for name in items
        ]

    def _mapping(self, name: str, counts: Counter[str]) -> dict[str, float | None]:
        """Map each of a column's answers to its number, or none of them if it is no item."""
        gaps = [*GAP_WORDS, *map(spelling, self._gap_codes.get(name, ()))]
        numbers = dict.fromkeys(gaps) | self._numbers
        known = {word: numbers[spelling(word)] for word in counts if spelling(word) in numbers}
        others = [word for word in counts if word not in known]
        ranked = sum(counts[word] for word, number in known.items() if number is not None)
        if ranked <= sum(counts[word] for word in others):
            return {}
        if not others:
            return {word: None if n is None else float(n) for word, n in known.items()}
        if name in self._lenient:
            return {}
        raise InputError(
            f"Column {name!r} has answers that {_FLAG} lacks: {listing(others)}. Add them there, "
            f"or make them gaps, as with --missing '*={others[0]}' (missing=)."
        )
