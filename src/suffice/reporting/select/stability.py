"""A stability result as plain values, and those as terminal text."""

from dataclasses import asdict

from suffice.reporting.console import say, table
from suffice.reporting.summary import Summary, jsonable
from suffice.selection.stability.result import StabilityResult

_STAND_INS_SHOWN = 4


def summarize(result: StabilityResult) -> Summary:
    """Return the result as JSON types. docs/stability.md explains each key."""
    often_first = sorted(zip(result.names, result.frequency, strict=True), key=lambda p: -p[1])
    return jsonable(
        {
            "verdict": result.verdict,
            "conclusions": result.conclusions(),
            "rows": result.n_rows,
            "resamples": result.n_resamples,
            "columns": result.columns,
            "frequency": {name: share for name, share in often_first if share > 0},
            "overlap": result.overlap,
            "overlap_range": result.overlap_range,
            "span": result.span,
            "random_span": result.random_span,
            "sizes": [
                {**asdict(size), "train_gap": size.train_gap, "left_out_gap": size.left_out_gap}
                for size in result.sizes
            ],
            "more_rows_help": result.more_rows_help,
            "doubling_gain": result.doubling_gain,
            "doubling_interval": result.doubling_interval,
        }
    )


def print_stability(summary: Summary) -> None:
    """Print the parts of ``summarize``'s result that bear on a decision."""
    say(f"Stability, over {summary['resamples']} half-samples of the rows", style="bold")
    say()
    rows = map(_column_row, summary["columns"])
    table(["column", "chosen", "with stand-ins", "status", "stand-ins"], rows, align="lrr")
    say()
    headline, *details = summary["conclusions"]
    say(headline, style="bold")
    for line in details:
        say(line)


def _column_row(column: Summary) -> list[str]:
    others = column["stand_ins"]
    spare = len(others) - _STAND_INS_SHOWN
    return [
        column["name"],
        f"{column['frequency']:.0%}",
        f"{column['with_stand_ins']:.0%}" if others else "",
        column["status"],
        ", ".join(others[:_STAND_INS_SHOWN]) + (f" and {spare} more" if spare > 0 else ""),
    ]
