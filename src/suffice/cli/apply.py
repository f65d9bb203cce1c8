"""``suffice apply``: use a saved model on new rows."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from suffice.cli.options import Budget, Columns, Missing, Model, Output, Reading
from suffice.io.format import output_format
from suffice.support.errors import counted

if TYPE_CHECKING:
    from suffice.workflows.apply.use import Use


def command(
    model: Model,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A table, - for standard input, or a folder of images."
        ),
    ],
    reading: Reading,
    rebuild: Annotated[
        bool | None,
        typer.Option(
            "--rebuild/--no-rebuild",
            help="Rebuild all columns. A panel does so if FILE has only its chosen columns.",
            show_default=False,
        ),
    ] = None,
    budget: Budget = None,
    missing: Missing = None,
    output: Output = None,
) -> None:
    """Cut down, rebuild or explain new rows with a saved model.

    Columns match by name, and those that the model does not use pass through.
    Without -o, the result goes to standard output as CSV.
    """
    from suffice.reporting.console import say
    from suffice.workflows.apply.function import load_model, use_of

    output = output or Path("-")
    use = use_of(load_model(model, budget), rebuild)
    if use.image_shape is not None and file.is_dir():
        rows = _apply_to_folder(use, use.image_shape, file, output)
    else:
        rows = _apply_to_table(use, file, reading, Columns(missing=missing), output)
    piped = str(output) == "-"
    say(use.describe(rows), "." if piped else f", and wrote {output}.", stderr=piped)


def _apply_to_table(
    use: "Use", file: Path, reading: Reading, columns: Columns, output: Path
) -> str:
    from suffice.data.table import Header
    from suffice.io.write import write_batches
    from suffice.workflows.apply.new_rows import NewRows

    source = reading.open(file, use.schema.names)
    names = source.names
    header = Header(names, source.has_header, source.name, source.labels)
    rows = NewRows(use, header, columns.missing_codes())
    strict = {j for j, column in rows.needed.items() if column.kind in ("numeric", "date")}
    as_text = output_format(output).startswith((".csv", ".tsv"))
    source.declare(
        lenient=[name for j, name in enumerate(names) if j not in strict],
        missing={names[j]: codes for j, codes in rows.missing.items()},
        verbatim=[names[j] for j in rows.carried if as_text or j in rows.needed],
        codes=[names[j] for j, c in rows.needed.items() if str in map(type, c.categories)],
    )
    write_batches(rows.through(source.batches()), output)
    return counted(rows.count, "row")


def _apply_to_folder(use: "Use", shape: tuple[int, ...], folder: Path, output: Path) -> str:
    import polars as pl

    from suffice.io.images import read_images
    from suffice.io.write import write_table

    height, width, channels = shape
    found = read_images(folder, (height, width), colour=channels > 1)
    write_table(pl.DataFrame({"image": found.files} | use.results(found.images)), output)
    return counted(len(found.files), "image")
