"""``suffice demo``: both main jobs, on a table that scikit-learn bundles."""

import contextlib
import tempfile
from pathlib import Path
from typing import Annotated

from suffice.cli.app import invoke
from suffice.cli.options import option

_STEPS = (
    (
        "569 breast tumours each have 30 measurements. Could five stand in for them all?",
        "select tumours.csv --ignore diagnosis -k 5",
    ),
    (
        "Which three measurements of each tumour are enough to tell whether it is malignant?",
        "explain tumours.csv --target diagnosis --budget 3 --max-features 6 --effort 0.3",
    ),
)


def command(
    output: Annotated[
        Path | None,
        option("Output", "-o --output", "OUT", "Only write the table, to try commands on."),
    ] = None,
) -> None:
    """See select and explain at work on a small real table."""
    from suffice.reporting.console import say

    if output is not None:
        _write_table(output)
        say(f"Wrote 569 tumours, with 30 measurements and a diagnosis, to {output}.", stderr=True)
        return
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _write_table(Path("tumours.csv"))
        for question, arguments in _STEPS:
            say(question, style="bold")
            say(f"$ suffice {arguments}", style="cyan")
            say()
            invoke(arguments.split())
            say()
    say(
        "The table is the Wisconsin breast cancer data, which comes with scikit-learn. Now try "
        "these commands on a file of your own; --report out.html draws the result."
    )


def _write_table(path: Path) -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from suffice.io.write import write_table

    tumours = load_breast_cancer()
    table = pl.DataFrame(tumours.data, tumours.feature_names.tolist())
    write_table(table.with_columns(diagnosis=tumours.target_names[tumours.target]), path)
