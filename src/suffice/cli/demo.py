"""``suffice demo``: both main jobs, on data that scikit-learn bundles."""

import contextlib
import tempfile

from suffice.cli.app import invoke

_FILE = "tumours.csv"
_STEPS = {
    "Which five measurements could stand in for all thirty?": (
        f"select {_FILE} -k 5 --ignore diagnosis"
    ),
    "Which three, chosen for each tumour, are enough for its diagnosis?": (
        f"explain {_FILE} --target diagnosis --budget 3 --positive malignant"
    ),
}


def command() -> None:
    """See select and explain at work on a small real table."""
    from suffice.reporting.console import say

    say(
        "The Wisconsin breast cancer data, from scikit-learn: 30 measurements of the cell nuclei "
        "of 569 tumours, and a diagnosis."
    )
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _write_table()
        for question, arguments in _STEPS.items():
            say()
            say(question, style="bold")
            say(f"$ suffice {arguments}", style="cyan")
            say()
            invoke(arguments.split())
    say()
    say("Now try these commands on a file of your own. --report out.html draws the result.")


def _write_table() -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from suffice.data.files.write import write_table

    data = load_breast_cancer()
    table = pl.DataFrame(data.data, data.feature_names.tolist())
    write_table(table.with_columns(diagnosis=pl.Series(data.target_names[data.target])), _FILE)
