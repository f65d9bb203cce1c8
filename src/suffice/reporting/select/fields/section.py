"""A titled table of text, which the terminal and the page both show."""

from collections.abc import Sequence
from dataclasses import dataclass

_NARROW = 66  # In characters.


@dataclass(frozen=True)
class Section:
    """``align`` has ``l`` or ``r`` for each column. Unless ``printed``, only the page has it."""

    title: str
    note: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    printed: bool = True

    @property
    def wide(self) -> bool:
        """Whether the table needs the page's whole width."""
        columns = zip(self.headers, *self.rows, strict=True)
        return sum(3 + max(map(len, cells)) for cells in columns) > _NARROW


def decimal(value: float | None) -> str:
    """Write a correlation or an alpha."""
    return "n/a" if value is None else f"{round(value, 2) + 0.0:.2f}"


def with_interval(value: float | None, interval: Sequence[float] | None, form: str) -> str:
    """Write a figure in this ``form``, with its interval in brackets."""
    if value is None:
        return "n/a"
    ends = f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    return f"{value:{form}}{ends}"
