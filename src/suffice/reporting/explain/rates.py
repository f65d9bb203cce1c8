"""The table of sensitivity, specificity and predictive values, for the terminal and the page."""

from suffice.reporting.console import say, table
from suffice.reporting.numbers import between, percent
from suffice.reporting.summary import Summary

_RATES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}


def rates(made: Summary) -> list[tuple[str, str, str]]:
    """List the name, value and interval of each rate of the positive class."""
    return [
        (name, percent(made[key]), between(made[f"{key}_interval"])) for key, name in _RATES.items()
    ]


def print_rates(made: Summary) -> None:
    """Print the sensitivity, specificity and predictive values of a summary's ``decisions``."""
    say()
    table([f"For {str(made['positive'])!r}", "Share", "Interval"], rates(made), "lrr")
