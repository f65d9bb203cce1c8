"""Parquet files."""

import math
import os

import numpy as np
import polars as pl

from suffice.io import streams
from suffice.io.format import FileFormat
from suffice.io.source import TypedSource
from suffice.io.streams import InputFile, as_damage

_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_FETCHED_BYTES = 2**27
# About what the footer spends on one column of one row group.
_FOOTER_BYTES_A_CHUNK = 150


class ParquetSource(TypedSource):
    """A Parquet file.

    Polars decodes only the pages of the rows asked for, but it may first fetch their whole row
    group, which some writers make gigabytes large. Such a file is read a few columns at a time.
    """

    # A page that spans several reads is unpacked for each, so reads are longer than batches.
    _batches_a_read = 3

    def __init__(self, file: InputFile, stated: FileFormat) -> None:
        super().__init__(file, stated)
        with as_damage(self.name, *_ERRORS):
            path = file.path.resolve()
            self._scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            self.names = self._scan.collect_schema().names()
            streams.check_width(self.name, len(self.names))
            self.height = self._scan.select(pl.len()).collect().item()
        if not self.height:
            raise self._no_rows()
        self._strips = min(math.ceil(self._row_group_bytes() / _FETCHED_BYTES), len(self.names))

    def _rows(self, start: int, count: int) -> pl.DataFrame:
        rows = self._scan.slice(start, count)
        with as_damage(self.name, *_ERRORS):
            if self._strips == 1:
                return rows.collect()
            strips = np.array_split(np.arange(len(self.names)), self._strips)
            parts = [rows.select(pl.nth(strip.tolist())).collect() for strip in strips]
        return pl.DataFrame([values for part in parts for values in part])

    def _row_group_bytes(self) -> float:
        """Estimate a row group's size from the footer's, since Polars does not tell it."""
        with self._file.path.open("rb") as file:
            file.seek(-8, os.SEEK_END)
            footer = int.from_bytes(file.read(4), "little")
        return self.size / max(footer / (_FOOTER_BYTES_A_CHUNK * len(self.names)) - 1, 1)
