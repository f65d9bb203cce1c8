"""``suffice rows``: choose the rows that rebuild all the others."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

import typer

from suffice.cli.options import Columns, File, Json, Output, Reading, Save, Seed, Splitting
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
    save: Save = None,
    output: Output = None,
) -> None:
    """Choose the few rows whose weighted sums rebuild all the others.

    -o writes those rows, most useful first.
    """
    from suffice.cli.inputs import load_inputs
    from suffice.io.write import write_table
    from suffice.selection.core_rows.estimator import CoreRows
    from suffice.selection.core_rows.evaluation import evaluate_rows

    outputs = Outputs(as_json, save=save, tables={"-o": output})
    inputs = load_inputs(reading.open(file), columns, splitting)
    core = CoreRows(k, method=method, scale=scale, random_state=seed, **inputs.params).fit(inputs.X)
    evidence = evaluate_rows(core, inputs.X, inputs.groups, inputs.time)
    summary = {
        "rows": len(inputs.X),
        "columns": core.schema_.kinds(),
        "method": method,
        "selected": (core.order_ + 1).tolist(),
        **asdict(evidence),
    }
    if output is not None:
        write_table(inputs.table[core.order_], output)
    outputs.deliver(summary, _print, model=core)


def _print(summary: dict[str, Any]) -> None:
    from suffice.reporting.console import say, table

    chosen = summary["selected"]
    say(f"{len(chosen):,} core rows of {summary['rows']:,}, most useful first", style="bold")
    say("Counted from 1, without the header: ", ", ".join(map(str, chosen)))
    say()
    interval = "{:.1%} to {:.1%}".format
    rows = [
        ["core rows", summary["explained"], f"{interval(*summary['explained_interval'])} (95%)"],
        [
            "random rows",
            summary["random_explained"],
            f"{interval(*summary['random_range'])} (draws)",
        ],
        ["PCA, the ceiling", summary["pca_explained"], ""],
    ]
    headers = ["rebuilt from", f"variance of {summary['held_out_rows']:,} held-out rows", "range"]
    table(headers, ([name, f"{share:.1%}", spread] for name, share, spread in rows), align="lrl")
    if not summary["beats_random"]:
        say()
        say("These rows are not clearly better than random ones.", style="bold")
