"""``suffice apply``: use a saved model on new rows."""

from pathlib import Path
from typing import Annotated, Any

import typer

from suffice.cli.options import Budget, Columns, Missing, Model, Output, Reading
from suffice.io.format import output_format
from suffice.support.errors import InputError, counted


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
    from suffice.cli.saved import load_model
    from suffice.reporting.console import say

    output = output or Path("-")
    fitted = load_model(model, budget)
    explains = hasattr(fitted, "space_")
    if explains and rebuild is not None:
        raise InputError(f"--rebuild is for selectors, and {model} holds none. Drop the option.")
    if explains and hasattr(fitted.space_, "patch_size") and file.is_dir():
        done = _apply_to_images(fitted, file, output)
    else:
        done = _apply_to_table(fitted, file, reading, Columns(missing=missing), rebuild, output)
    piped = str(output) == "-"
    say(done, "." if piped else f", and wrote {output}.", stderr=piped)


def _apply_to_table(
    fitted: Any, file: Path, reading: Reading, columns: Columns, rebuild: bool | None, output: Path
) -> str:
    from suffice.cli import jobs
    from suffice.cli.inputs import missing_codes
    from suffice.io.write import write_batches
    from suffice.selection.core_rows.estimator import CoreRows

    source = reading.open(file, jobs.input_schema(fitted).names)
    if hasattr(fitted, "space_"):
        job = jobs.explainer_job(fitted, source)
    elif isinstance(fitted, CoreRows):
        job = jobs.core_rows_job(fitted, source, rebuild)
    else:
        job = jobs.panel_job(fitted, source, rebuild)
    as_text = output_format(output).startswith((".csv", ".tsv"))
    batches = job.rows.through(job.step, missing_codes(source, columns), verbatim=as_text)
    write_batches(batches, output)
    return job.done.format(rows=counted(job.rows.count, "row"))


def _apply_to_images(explainer: Any, folder: Path, output: Path) -> str:
    import polars as pl

    from suffice.cli import jobs
    from suffice.io.images import read_images
    from suffice.io.write import write_table

    height, width, channels = explainer.space_.shape
    found = read_images(folder, (height, width), colour=channels > 1)
    files = pl.DataFrame({"image": found.files})
    write_table(jobs.beside(files, jobs.answers(explainer, found.images)), output)
    return f"{jobs.verb(explainer)} {counted(len(files), 'image')}"
