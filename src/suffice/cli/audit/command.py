"""``suffice audit``: whether chosen features carry a prediction, or their choice smuggles it in."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from suffice.cli.explain.options import Effort, Goal, RowsFile, Units
from suffice.cli.options import Columns, Details, Json, Reading, Report, Seed, Splitting, option
from suffice.cli.outputs import Outputs

_PANEL = "What to audit"
_MASKS = (
    "A table of 0 and 1, attributions with --top-k, the -o file of explain or apply, or a saved "
    "explainer."
)


def command(
    file: RowsFile,
    masks: Annotated[
        Path, typer.Option("--masks", metavar="FILE", help=_MASKS, rich_help_panel=_PANEL)
    ],
    goal: Goal,
    units: Units,
    columns: Columns,
    splitting: Splitting,
    reading: Reading,
    top_k: Annotated[
        int | None, option(_PANEL, "--top-k", "N", "Keep each row's N largest attributions.")
    ] = None,
    identifier: Annotated[
        str | None, option(_PANEL, "--id", "NAME", "The column that matches masks to rows.")
    ] = None,
    all_rows: Annotated[
        bool, option(_PANEL, "--all-rows", None, "Also use rows that explain was fitted on.")
    ] = False,
    effort: Effort = None,
    seed: Seed = 0,
    as_json: Json = False,
    details: Details = False,
    report: Report = None,
) -> None:
    """Test explanations from any tool: do they predict, and do they leak?

    Give rows that the tool was not fitted on.
    """
    from suffice.cli.audit import masks as audit_masks
    from suffice.cli.explain.data import load_labelled

    outputs = Outputs(as_json, details, report)
    given = audit_masks.load_masks(masks)
    units = audit_masks.units_for(given, units, file)
    if identifier is not None and not file.is_dir():
        columns = replace(columns, ignore=[*(columns.ignore or []), identifier])
    data = load_labelled(file, reading, columns, splitting, goal, units)
    if data.holds_images:
        given, identifier = audit_masks.beside_images(data, given, identifier), None

    from suffice.auditing.audit import audit
    from suffice.reporting.explain.summary import of_audit

    settings = data.settings if effort is None else data.settings | {"effort": effort}
    result = audit(
        **data.arguments(splitting),
        masks=given,
        top_k=top_k,
        id_column=identifier,
        model_outputs=goal.model_outputs,
        all_rows=all_rows,
        random_state=seed,
        **settings,
    )
    summary = of_audit(result) | {"file": file.name, "masks": masks.name}
    if data.columns is not None:
        summary["columns"] = data.columns
    outputs.deliver(summary)
