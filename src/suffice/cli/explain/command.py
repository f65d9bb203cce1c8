"""``suffice explain``: for each row, the few features that suffice to predict it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from suffice.cli.explain.options import (
    Breakdown,
    Effort,
    ExplainerOptions,
    Goal,
    RowsFile,
    TestFile,
    Units,
)
from suffice.cli.explain.simpler import simpler_commands
from suffice.cli.options import (
    Columns,
    Details,
    Json,
    Output,
    Reading,
    Report,
    Save,
    Seed,
    Splitting,
    option,
)
from suffice.cli.outputs import Outputs
from suffice.support.errors import InputError

if TYPE_CHECKING:
    from suffice.cli.explain.data import Labelled
    from suffice.workflows.result import Evaluation


def command(
    file: RowsFile,
    goal: Goal,
    options: ExplainerOptions,
    units: Units,
    columns: Columns,
    splitting: Splitting,
    breakdown: Breakdown,
    reading: Reading,
    test: TestFile = None,
    identifier: Annotated[
        str | None, option("Output", "--id", "NAME", "Name the rows that are shown by this column.")
    ] = None,
    effort: Effort = None,
    seed: Seed = 0,
    as_json: Json = False,
    details: Details = False,
    report: Report = None,
    save: Save = None,
    output: Output = None,
) -> None:
    """Find, for each row, the few features that suffice to predict it.

    An independent evaluator scores them on held-out rows, and looks for a leak.
    -o writes each row's prediction and features.
    """
    from suffice.cli.explain.data import load_labelled, load_test, subgroup_columns

    outputs = Outputs(as_json, details, report, save, {"-o": output})
    if identifier is not None:
        columns = replace(columns, ignore=[*(columns.ignore or []), identifier])
    data = load_labelled(file, reading, columns, splitting, goal, units)
    scored = load_test(test, data, reading, goal) if test else None
    explainer = _build(data, options, effort, seed)

    from suffice.workflows.evaluate import evaluate

    found = evaluate(
        explainer,
        data.X,
        data.y,
        **splitting.arguments(data.groups, data.time),
        test=(scored.X, scored.y, scored.groups, scored.weights) if scored else None,
        by=subgroup_columns(breakdown, data, scored),
        sample_weight=data.weights,
        model_outputs=goal.model_outputs,
        row_names=(scored or data).row_names(identifier),
    )
    found.details["file"] = file.name
    if data.columns is not None:
        found.details["columns"] = data.columns
    given = file, test, seed, goal, options, units, columns, splitting, breakdown, reading
    advice = {"commands": simpler_commands(found, *given)}
    outputs.deliver(
        found.summary,
        model=found.model,
        whole=found.details | advice,
        writers={"-o": partial(_write_rows, found, data)},
    )


def _build(data: "Labelled", options: ExplainerOptions, effort: float | None, seed: int) -> Any:
    """Check the options against one another, and turn them into an unfitted explainer."""
    from suffice.cli import lists

    one_pass = "text" in data.settings or options.penalty is not None
    implied = "realx" if one_pass else "sequential" if options.max_leaves is None else "flowchart"
    method = options.method or implied
    if method != "realx" and options.penalty is not None:
        raise InputError(f"--penalty needs --method realx. The {method} method takes --budget.")
    if method != "sequential" and (options.max_features, options.band) != (None, None):
        raise InputError("--max-features and --band need --method sequential, and no text.")
    if method != "flowchart" and options.max_leaves is not None:
        raise InputError("--max-leaves needs --method flowchart.")
    if method == "realx" and (
        options.prerequisite or {options.max_cost, options.sensitivity} != {None}
    ):
        raise InputError(
            "--max-cost, --prerequisite and --sensitivity need --method sequential or flowchart, "
            "and no text."
        )
    if method != "sequential" and options.max_disagreement:
        raise InputError("--max-disagreement needs --method sequential, and no text.")
    of_guarantee = {options.confidence, options.tolerance, options.each_decision}
    if not options.max_disagreement and of_guarantee != {None}:
        raise InputError("--confidence, --tolerance and --each-decision need --max-disagreement.")
    known = [*data.table.columns, *data.settings.get("feature_groups", ())]
    given: dict[str, Any] = {
        "budget": options.budget,
        "penalty": options.penalty,
        "max_features": options.max_features,
        "band": options.band,
        "include": lists.names(options.include, known) or None,
        "exclude": lists.names(options.exclude, known) or None,
        "costs": lists.named_numbers(options.cost, "--cost", known) or None,
        "max_cost": options.max_cost,
        "prerequisites": lists.prerequisites(options.prerequisite, known) or None,
        "sensitivity": options.sensitivity,
        "max_disagreement": lists.disagreement(options.max_disagreement),
        "each_decision": options.each_decision,
        "confidence": options.confidence,
        "tolerance": options.tolerance,
        "effort": effort,
        "random_state": seed,
    }
    given = {name: value for name, value in given.items() if value is not None}
    if options.max_leaves is not None:
        given["max_leaves"] = options.max_leaves or None
    from suffice.explanation.flowchart.estimator import Flowchart
    from suffice.explanation.one_pass.realx import RealX
    from suffice.explanation.sequential.explainer import SequentialExplainer

    kind = {"sequential": SequentialExplainer, "flowchart": Flowchart, "realx": RealX}[method]
    return kind(**data.settings, **given)


def _write_rows(found: "Evaluation", data: "Labelled", output: Path) -> None:
    """Write what ``suffice apply`` would, and mark the held-out rows."""
    import numpy as np

    from suffice.data.containers import build_frame, columns_of, join_columns
    from suffice.data.table import Table
    from suffice.explanation.given_masks.rows import HELD_OUT
    from suffice.io.write import write_table
    from suffice.support.errors import silenced
    from suffice.workflows.apply.function import apply, use_of
    from suffice.workflows.apply.new_rows import NewRows

    typed = data.copy_for(output)
    with silenced():  # Fitting has already given the notices about these rows.
        if data.holds_images:
            rows = join_columns(columns_of(typed), columns_of(apply(found.model, data.X)))
        else:
            new_rows = NewRows(use_of(found.model, None), Table(data.table).header, None)
            rows = columns_of(next(new_rows.through([data.table], iter([typed]))))
    held_out = {HELD_OUT: np.isin(np.arange(len(data.y)), found.held_out)}
    write_table(build_frame(join_columns(rows, held_out), data.table), output)
