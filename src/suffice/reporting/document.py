"""What a result shows, apart from any medium. The terminal, the page and frames render it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

from suffice.reporting.summary import Summary, interval_text

# The function that builds the document of each kind of summary, as "module:name".
_KINDS = {
    "select": "select.sections:of_panel",
    "score": "select.sections:of_score",
    "stability": "select.sections:of_stability",
    "core_rows": "select.core_rows:document",
    "select_target": "subset:document",
    "relevance": "relevance:document",
    "explain": "explain.sections:of_explanation",
    "audit": "explain.sections:of_audit",
}

Writer = Callable[[Any], str]


@dataclass(frozen=True)
class Cell:
    """A cell as people read it, with the ``value`` and the ``interval`` that frames give.

    ``detail`` stands beside the text, in small type or in brackets. A ``bar`` shows the value as a
    share, and a cell that is ``marked`` needs attention.
    """

    text: str
    value: Any = None
    interval: Sequence[float | None] | None = None
    detail: str = ""
    bar: bool = False
    marked: bool = False

    @classmethod
    def of(cls, value: Any, write: Writer, interval: Any = None, bar: bool = False) -> "Cell":
        """Write a figure with any interval. An absent figure leaves the cell blank."""
        if value is None:
            return cls("")
        return cls(
            write(value), value, interval, interval_text(interval, write) if interval else "", bar
        )

    @classmethod
    def span(cls, interval: Any, write: Writer) -> "Cell":
        """Write an interval alone."""
        return cls(interval_text(interval, write), interval=interval)


class Column(NamedTuple):
    """A table's column. Figures are aligned right."""

    header: str
    cells: list[Cell]
    right: bool

    @classmethod
    def of(cls, header: str, cells: Iterable[Cell | str]) -> "Column":
        """Gather cells, or plain words."""
        made = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        return cls(header, made, any(cell.value is not None or cell.interval for cell in made))


@dataclass(frozen=True)
class Text:
    """A paragraph. ``look`` is "aside", "command", or a leak's verdict."""

    text: str | None
    look: str = ""
    brief: bool = False


@dataclass(frozen=True)
class Table:
    """Columns under the ``name`` that frames go by. A short answer has its first ``brief`` rows."""

    name: str
    columns: list[Column]
    title: str = ""
    brief: int = 0

    @classmethod
    def of(
        cls, name: str, cells: dict[str, Iterable[Cell | str]], title: str = "", brief: int = 0
    ) -> "Table":
        """Make a table of the columns, by their headers, that are not blank."""
        columns = [Column.of(header, column) for header, column in cells.items()]
        return cls(name, [c for c in columns if any(cell.text for cell in c.cells)], title, brief)

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        """The cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass(frozen=True)
class Chart:
    """The function ``name`` of ``reporting.charts``, as "module.function". Only the page has it."""

    name: str
    description: str
    caption: str = ""


@dataclass(frozen=True)
class Tree:
    """Nested or repeated parts, which the page draws by a ``template`` of their own.

    The terminal prints their ``lines``, or in a short answer the ``brief`` ones. A line is its
    text, and a remark on it.
    """

    template: str
    lines: Sequence[tuple[str, str]] = ()
    brief: Sequence[tuple[str, str]] = ()
    caption: str = ""


Block = Text | Table | Chart | Tree


@dataclass(frozen=True)
class Section:
    """Blocks under a title. On the page it may be ``wide``, or ``folded`` until it is opened."""

    title: str
    parts: Sequence[Block | None]
    wide: bool = False
    folded: bool = False

    @property
    def blocks(self) -> list[Block]:
        """The parts that have something to show."""
        return [
            part
            for part in self.parts
            if part and not (isinstance(part, Text) and not part.text)
            if not (isinstance(part, Table) and not part.columns)
        ]


class Tile(NamedTuple):
    """One headline figure of the page."""

    name: str
    value: str
    detail: str = ""
    look: str = ""


@dataclass(frozen=True)
class Document:
    """A result, in the order of its importance.

    A short answer has the ``lead``, which is a guarantee or why the result is of no use, and any
    ``command`` that mends that. Then come the ``finding``, its ``basis``, the ``cautions`` and the
    brief blocks of the ``sections``. ``lede`` explains the finding to a newcomer, and ``footer``
    says what the figures rest on.
    """

    finding: str
    basis: str = ""
    cautions: Sequence[str] = ()
    lede: str = ""
    tiles: Sequence[Tile] = ()
    sections: list[Section] = field(default_factory=list)
    footer: str = ""
    lead: str = ""
    command: str = ""

    @property
    def tables(self) -> dict[str, Table]:
        """Every table, by its name."""
        blocks = (block for section in self.sections for block in section.blocks)
        return {block.name: block for block in blocks if isinstance(block, Table)}


def document_of(summary: Summary) -> Document:
    """Build the document of any kind of summary."""
    module, name = _KINDS[summary["kind"]].split(":")
    return getattr(import_module(f"suffice.reporting.{module}"), name)(summary)


def is_summary(value: Any) -> bool:
    """Whether ``value`` is a summary of a known kind."""
    return isinstance(value, dict) and value.get("kind") in _KINDS


def feature_cell(feature: Summary, with_columns: bool = True) -> Cell:
    """Name a chosen feature, with the first dozen columns of a group."""
    is_group = with_columns and feature["columns"] != [feature["name"]]
    members = feature["columns"] if is_group else []
    listed = ", ".join(members[:12]) + "…" * (len(members) > 12)
    return Cell(feature["name"], detail="included" if feature["forced"] else listed)


def sentences(*parts: Any) -> str:
    """Join the parts that are not empty."""
    return " ".join(filter(None, parts))
