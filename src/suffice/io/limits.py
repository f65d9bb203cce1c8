"""The sizes beyond which a file is refused, before it can exhaust memory or disk."""

from suffice.support.errors import InputError

MAX_COLUMNS = 200_000
MAX_CELLS = 1_000_000_000
MAX_WORKBOOK_CELLS = 50_000_000
MAX_LINE_BYTES = 32 * 2**20
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_WORKBOOK_BYTES = 2 * 2**30


def check_width(name: str, columns: int) -> None:
    """Refuse a table that is too wide."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "If its rows and columns are swapped, transpose it."
        )


def check_cells(name: str, cells: float, most: int | None = None) -> None:
    """Refuse to hold too large a table in memory."""
    most = most or MAX_CELLS
    if cells > most:
        raise InputError(
            f"{name} has about {cells:,.0f} values, and at most {most:,} can be read at once. "
            "Use a sample of its rows."
        )


def check_unpacked(name: str, size: int, most: int | None = None) -> None:
    """Refuse a compressed file or a stream that expands too far."""
    most = most or MAX_UNPACKED_BYTES
    if size > most:
        raise InputError(
            f"{name} expands to more than the limit of {most / 2**30:.3g} GiB. "
            "Save it as a plain CSV or Parquet file."
        )
