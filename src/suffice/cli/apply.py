"""``suffice apply``: use a saved model on new rows."""

from pathlib import Path
from typing import Annotated

import typer

from suffice.cli.options import Columns, File, Missing, Model, Output, Reading
from suffice.data.errors import InputError, counted
from suffice.data.files.format import output_format


def command(
    model: Model,
    file: File,
    reading: Reading,
    rebuild: Annotated[
        bool | None,
        typer.Option(
            "--rebuild/--no-rebuild",
            help="Rebuild all columns. A panel does so if FILE has only its chosen columns.",
            show_default=False,
        ),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="COST", help="Another budget, for a sequential explainer."),
    ] = None,
    missing: Missing = None,
    output: Output = None,
) -> None:
    """Use a saved model: cut a table down, rebuild it, or explain its rows.

    Columns match by name, and those that the model does not use pass through.
    Without -o, the result goes to standard output as CSV.
    """
    from suffice.cli import jobs
    from suffice.cli.inputs import missing_codes
    from suffice.data.files.write import write_batches
    from suffice.selection.core_rows import CoreRows
    from suffice.storage.model_file import load

    output = output or Path("-")
    fitted = load(model)
    source = reading.open(file, fitted.schema_.names)
    if budget is not None:
        raise InputError(f"--budget is for explainers, and {model} holds none.")
    job = (jobs.core_rows_job if isinstance(fitted, CoreRows) else jobs.panel_job)(
        fitted, source, rebuild
    )
    codes = missing_codes(source, Columns(missing=missing))
    as_text = output_format(output).startswith((".csv", ".tsv"))
    write_batches(job.rows.through(job.step, codes, verbatim=as_text), output)
    _conclude(job.done.format(rows=counted(job.rows.count, "row")), output)


def _conclude(done: str, output: Path) -> None:
    from suffice.reporting.console import say

    piped = str(output) == "-"
    say(done, "." if piped else f", and wrote {output}.", stderr=piped)
