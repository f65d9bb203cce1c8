"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from suffice.data.files import limits
from suffice.data.files.format import FileFormat
from suffice.data.files.source import TypedSource
from suffice.data.files.streams import Stream, damaged


class ParquetSource(TypedSource):
    """A Parquet file. Polars decodes only the pages of the rows asked for."""

    def __init__(self, stream: Stream, stated: FileFormat) -> None:
        super().__init__(stream, stated)
        with self._guarded():
            path = stream.path.resolve()
            self._scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            self.names = self._scan.collect_schema().names()
            limits.check_width(self.name, len(self.names))
            self.height = self._scan.select(pl.len()).collect().item()
        if not self.height:
            raise self._no_rows()

    def _rows(self, start: int, count: int) -> pl.DataFrame:
        with self._guarded():
            return self._scan.slice(start, count).collect()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise damaged(self.name, error) from None
