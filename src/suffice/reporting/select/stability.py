"""A stability result as plain values, and as sections."""

from dataclasses import asdict
from typing import Any

from suffice.reporting.document import Cell, Chart, Section, Table, Text
from suffice.reporting.summary import (
    Summary,
    jsonable,
    whole_percent,
)
from suffice.selection.stability.result import StabilityResult

_STAND_INS_SHOWN = 4


def summarize(result: StabilityResult) -> Summary:
    """Return the result as JSON types. ``StabilityResult`` explains each key."""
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


def sections(found: Summary, finding: str) -> list[Section]:
    """Show the conclusions of ``summarize``'s result, less the ``finding``, and its charts."""
    lines, listed = [line for line in found["conclusions"] if line != finding], found["columns"]
    columns: dict[str, Any] = {
        "Column": [column["name"] for column in listed],
        "Chosen": [Cell.of(column["frequency"], whole_percent) for column in listed],
        "With stand-ins": [
            Cell.of(column["with_stand_ins"] if column["stand_ins"] else None, whole_percent)
            for column in listed
        ],
        "Status": [column["status"] for column in listed],
        "Stand-ins": map(_stand_ins, listed),
    }
    halves = f"Over {found['resamples']} half-samples of the rows."
    frequency = Chart("select.selection_frequency", "How often each column was chosen")
    trend = "They would if the error on new rows is still falling, toward that on training rows."
    errors = Chart("select.errors_by_rows", "Errors against the number of rows", trend)
    texts = [Text(line, brief=True) for line in lines]
    return [
        Section("Would other rows give these columns again?", texts, wide=True),
        Section(
            "How often is each chosen?", [Text(halves), frequency, Table.of("stability", columns)]
        ),
        Section("Would more rows help?", [errors] if found["sizes"] else []),
    ]


def _stand_ins(column: Summary) -> str:
    spare = len(others := column["stand_ins"]) - _STAND_INS_SHOWN
    return ", ".join(others[:_STAND_INS_SHOWN]) + (f" and {spare} more" if spare > 0 else "")
