"""``suffice apply``: use a saved model on new rows."""

from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from suffice.cli.options import (
    WRITTEN,
    Budget,
    Columns,
    Missing,
    Model,
    Reading,
    Splitting,
    flags_given,
    option,
)
from suffice.cli.outputs import Outputs
from suffice.io.format import is_h5ad, output_format
from suffice.support.errors import InputError, counted

if TYPE_CHECKING:
    from suffice.workflows.applier import Applier

_reasons = partial(option, "Reason codes, from an explainer")


@dataclass(frozen=True)
class ReasonOptions:
    """Which decisions to give reasons for, and how."""

    reasons: Annotated[
        str | None, _reasons("--reasons", "OUTCOME", "List the rows with this decision, and why.")
    ] = None
    top: Annotated[int | None, _reasons("--top", "N", "The most reasons a row; 4 by default.")] = (
        None
    )
    wording: Annotated[
        Path | None, _reasons("--wording", "FILE", "A feature and its wording on each line.")
    ] = None
    model_outputs: Annotated[
        str | None,
        _reasons("--model-outputs", "NAME", "The column of the model's decisions or chances."),
    ] = None
    threshold: Annotated[
        float | None,
        _reasons("--threshold", "CHANCE", "Decide for the positive class from this chance up."),
    ] = None


def command(
    model: Model,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A table, - for standard input, an .h5ad file, or images."
        ),
    ],
    reading: Reading,
    reason_options: ReasonOptions,
    rebuild: Annotated[
        bool | None,
        typer.Option(
            "--rebuild/--no-rebuild",
            help="Rebuild all columns. A panel does so if FILE has only its chosen columns.",
            show_default=False,
        ),
    ] = None,
    fill: Annotated[
        bool, typer.Option("--fill", help="Fill the gaps, and leave measured values alone.")
    ] = False,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add a 95% interval to each rebuilt value.")
    ] = False,
    score: Annotated[
        bool, typer.Option("--score", help="Judge a panel on these rows, and write no table.")
    ] = False,
    as_json: Annotated[bool, option("Output", "--json", None, "Print --score as JSON.")] = False,
    details: Annotated[bool, option("Output", "--details", None, "Print all of --score.")] = False,
    split_by: Annotated[
        str | None,
        typer.Option("--split-by", metavar="NAME", help="For --score: each row's subject."),
    ] = None,
    time: Annotated[
        str | None, typer.Option("--time", metavar="NAME", help="For --score: each row's time.")
    ] = None,
    no_split_by: Annotated[
        bool, typer.Option("--no-split-by", help="For --score: take no column for the subject.")
    ] = False,
    no_time: Annotated[
        bool, typer.Option("--no-time", help="For --score: take no column for the time.")
    ] = False,
    budget: Budget = None,
    encoder: Annotated[
        str | None,
        typer.Option("--encoder", metavar="NAME", help="Where the model's encoder now is."),
    ] = None,
    missing: Missing = None,
    output: Annotated[
        Path | None,
        option("Output", "-o --output", "OUT", "Write .csv, .tsv, .parquet, .xlsx or .h5ad."),
        WRITTEN,
    ] = None,
) -> None:
    """Cut down, rebuild or explain new rows with a saved model.

    Columns match by name, and those that the model does not use pass through.
    Without -o, the result goes to standard output as CSV.
    """
    from suffice.reporting.console import say
    from suffice.storage.model_file import load
    from suffice.workflows.apply import applier_of, load_model

    splitting = Splitting(split_by, time, no_split_by, no_time)
    if score:
        if (
            fill
            or intervals
            or flags_given(reason_options)
            or any(given is not None for given in (rebuild, budget, encoder, output))
        ):
            raise InputError("--score writes no table. Leave out the options that shape one.")
        from suffice.cli.score import print_figures

        print_figures(
            model, file, reading, Columns(missing=missing), splitting, Outputs(as_json, details)
        )
        return
    if flags := ["--json"] * as_json + ["--details"] * details + [*flags_given(splitting).values()]:
        raise InputError(f"{flags[0]} needs --score. Without it, apply writes a table.")
    output, cells = output or Path("-"), is_h5ad(file)
    if not (cells and is_h5ad(output)):
        output_format(output)
    fitted = load_model(load(model, encoder=encoder), budget)
    applier = applier_of(fitted, rebuild, fill, intervals, *astuple(reason_options))
    if cells:
        applier, rows = _apply_to_cells(
            fitted, file, rebuild, fill or intervals, Columns(missing=missing), output
        )
    elif applier.image_shape is not None and file.is_dir():
        rows = _apply_to_folder(applier, applier.image_shape, file, output)
    else:
        rows = _apply_to_table(applier, file, reading, Columns(missing=missing), output)
    piped = str(output) == "-"
    say(applier.describe(rows), "." if piped else f", and wrote {output}.", stderr=piped)
    for remark in applier.remarks():
        say(remark, stderr=piped)


def _apply_to_table(
    applier: "Applier", file: Path, reading: Reading, columns: Columns, output: Path
) -> str:
    from suffice.data.table import Header
    from suffice.io.write import write_batches
    from suffice.workflows.applier import NewRows

    source = reading.open(file, applier.schema.names)
    names = source.names
    header = Header(names, source.has_header, source.name, source.labels)
    rows = NewRows(applier, header, columns.missing_codes())
    strict = {j for j, column in rows.needed.items() if column.kind in ("numeric", "date")}
    as_text = output_format(output).startswith((".csv", ".tsv"))
    source.declare(
        lenient=[name for j, name in enumerate(names) if j not in strict],
        missing={names[j]: codes for j, codes in rows.missing.items()},
        verbatim=[names[j] for j in rows.carried if as_text or j in rows.needed],
        codes=[names[j] for j, c in rows.needed.items() if str in map(type, c.categories)],
        fitted={names[j]: column for j, column in rows.needed.items()},
    )
    write_batches(
        rows.through(source.batches(), source.as_typed(output) if rows.copies else None), output
    )
    return counted(rows.count, "row")


def _apply_to_cells(
    panel: Any, file: Path, rebuild: bool | None, fills: bool, columns: Columns, output: Path
) -> tuple["Applier", str]:
    from suffice.io.h5ad import read_h5ad, write_h5ad
    from suffice.io.write import write_table
    from suffice.workflows.apply import applier_of, apply
    from suffice.workflows.cells import as_annotated, cell_table

    table, alone = cell_table(panel, adata := read_h5ad(file), fills)
    rebuild = alone if rebuild is None else rebuild
    result = apply(panel, table, rebuild=rebuild, missing=columns.missing_codes())
    if is_h5ad(output):
        write_h5ad(as_annotated(result, panel, adata), output)
    else:
        write_table(result, output)
    return applier_of(panel, rebuild), counted(len(result), "cell")


def _apply_to_folder(applier: "Applier", shape: tuple[int, ...], folder: Path, output: Path) -> str:
    import polars as pl

    from suffice.io.images import read_images
    from suffice.io.write import write_table

    height, width, channels = shape
    found = read_images(folder, (height, width), colour=channels > 1, lazy=True)
    write_table(pl.DataFrame({"image": found.files} | applier.results(found.images)), output)
    return counted(len(found.files), "image")
