"""``suffice demo``: both main jobs, on data that scikit-learn bundles."""

import contextlib
import tempfile

from suffice.cli.app import invoke

_STEPS = (
    (
        "569 breast tumours each have 30 measurements. Could five stand in for them all?",
        "select tumours.csv -k 5",
    ),
    (
        "1,797 handwritten digits each have 64 pixels. Which six are enough to read each one?",
        "explain digits.csv --target digit --budget 6 --max-features 12 --effort 0.3",
    ),
)


def command() -> None:
    """See select and explain at work on two small real tables."""
    from suffice.reporting.console import say

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _write_tables()
        for question, arguments in _STEPS:
            say(question, style="bold")
            say(f"$ suffice {arguments}", style="cyan")
            say()
            invoke(arguments.split())
            say()
    say(
        "Both tables come with scikit-learn. Now try these commands on a file of your own; "
        "--report out.html draws the result."
    )


def _write_tables() -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer, load_digits

    from suffice.io.write import write_table

    tumours, digits = load_breast_cancer(), load_digits()
    write_table(pl.DataFrame(tumours.data, tumours.feature_names.tolist()), "tumours.csv")
    pixels = pl.DataFrame(digits.data, digits.feature_names)
    write_table(pixels.with_columns(digit=digits.target), "digits.csv")
