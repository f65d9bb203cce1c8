"""Write a file, read it, and collect the notices."""

import warnings

import pytest

from suffice.io import source
from suffice.io.read import read_table
from suffice.io.text import records


class Reader:
    """``read(content)`` returns the table, and leaves what was said in ``read.notices``."""

    def __init__(self, folder):
        self.folder, self.notices = folder, ""

    def write(self, content, name="table.csv"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def __call__(self, content, name="table.csv", **options):
        path = self.write(content, name) if isinstance(content, str | bytes) else content
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_table(path, **options)
        self.notices = "\n".join(str(warning.message) for warning in caught)
        return table


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few hundred lines go through many blocks and batches."""
    monkeypatch.setattr(records, "FIRST_BLOCK_SIZE", 512)
    monkeypatch.setattr(records, "BLOCK_SIZE", 2048)
    monkeypatch.setattr(source, "BATCH_CELLS", 16 * 100)
