"""Print a document: as a short answer that fits on a screen, or with all its details."""

from suffice.reporting.console import say, table
from suffice.reporting.document import Block, Cell, Chart, Document, Table, Text, Tree

_STYLES = {
    "aside": "dim",
    "leak": "bold red",
    "none_detected": "green",
    "inconclusive": "yellow",
}


def print_document(document: Document, details: bool = False) -> None:
    """Print the finding, whatever should change the reader's mind, and then the sections."""
    if document.lead:
        say(document.lead, style="bold")
    if document.command:
        _print_block(Text(document.command, "command"), details)
    say(document.finding, style="bold")
    if document.basis:
        say(document.basis, style="dim")
    if details and document.lede:
        say(document.lede)
    for caution in document.cautions:
        say(caution, style="yellow")
    after_text = True
    for section in document.sections:
        blocks = [block for block in section.blocks if _is_printed(block, details)]
        if details and blocks:
            say()
            say(section.title, style="bold")
        for block in blocks:
            # Paragraphs run on, and a blank line sets off all else.
            if not (isinstance(block, Text) and (after_text or (details and block is blocks[0]))):
                say()
            _print_block(block, details)
            after_text = isinstance(block, Text)
    if details and document.footer:
        say()
        say(document.footer, style="dim")


def _is_printed(block: Block, details: bool) -> bool:
    if isinstance(block, Chart) or (isinstance(block, Tree) and not block.lines):
        return False
    return details or bool(block.brief)


def _print_block(block: Block, details: bool) -> None:
    match block:
        case Text(str(command), "command"):
            say("  ", (command, "cyan"), wrap=False)
        case Text(str(text), look):
            say(text, style=_STYLES.get(look, ""))
        case Tree(template):
            for line, remark in block.lines if details else block.brief:
                say(line, (f"  {remark}" if remark else "", "dim"), wrap=template != "flowchart")
        case Table():
            _print_table(block, None if details else block.brief)


def _print_table(block: Table, most: int | None) -> None:
    rows = block.rows
    # The line that counts the rest could as well show one more row.
    shown = rows if most is None or len(rows) <= most + 1 else rows[:most]
    if block.title:
        say(f"{block.title}:")
    align = "".join("r" if column.right else "l" for column in block.columns)
    table([c.header for c in block.columns], ([*map(_as_text, row)] for row in shown), align)
    if len(shown) < len(rows):
        say(f"and {len(rows) - len(shown):,} more, which --details lists", style="dim")


def _as_text(cell: Cell) -> str:
    return "*" * cell.marked + cell.text + (f" ({cell.detail})" if cell.detail else "")
