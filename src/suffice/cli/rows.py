"""``suffice rows``: choose the rows that rebuild all the others."""

from typing import Annotated, Literal

import typer

from suffice.cli.options import (
    Columns,
    Details,
    File,
    Json,
    Output,
    Reading,
    Report,
    Save,
    Seed,
    Splitting,
)
from suffice.cli.outputs import Outputs


def command(
    file: File,
    reading: Reading,
    columns: Columns,
    splitting: Splitting,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many rows to choose.")] = 10,
    method: Annotated[
        Literal["greedy", "autoencoder"],
        typer.Option(help="The fast search, or the published core-subspace learning."),
    ] = "greedy",
    scale: Annotated[
        bool, typer.Option(help="Centre each column and divide it by its range.")
    ] = True,
    seed: Seed = 0,
    as_json: Json = False,
    details: Details = False,
    report: Report = None,
    save: Save = None,
    output: Output = None,
) -> None:
    """Choose the few rows whose weighted sums rebuild all the others.

    -o writes those rows, most useful first.
    """
    from suffice.cli.inputs import load_inputs
    from suffice.io.write import write_table
    from suffice.selection.core_rows.estimator import CoreRows
    from suffice.workflows.evaluate import evaluate

    outputs = Outputs(as_json, details, report, save, {"-o": output})
    source = reading.open(file)
    inputs = load_inputs(source, columns, splitting)
    core = CoreRows(k, method=method, scale=scale, random_state=seed, **inputs.settings)
    result = evaluate(core, **inputs.arguments(splitting))
    order = result.model.order_
    writers = {"-o": lambda path: write_table(source.copy_for(path, inputs.table)[order], path)}
    summary = result.summary | {"file": file.name}
    outputs.deliver(summary, model=result.model, writers=writers)
