"""``suffice explain``: for each row, the few features that suffice to predict it."""

import shlex
from dataclasses import fields, replace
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
    as_words,
    flags_beyond,
    option,
    parameters,
)
from suffice.cli.outputs import Outputs
from suffice.support.errors import InputError

if TYPE_CHECKING:
    from suffice.cli.inputs import Inputs
    from suffice.workflows.result import Evaluation

# The options that mean the same to every method.
_OF_ALL = ("include", "exclude", "costs")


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
    wording: Annotated[
        Path | None, option("Output", "--wording", "FILE", "Your words, units and value labels.")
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
        **data.arguments(splitting),
        test=scored.examples[:4] if scored else None,
        by=subgroup_columns(breakdown, data, scored),
        model_outputs=goal.model_outputs,
        wording=wording,
        row_names=(scored or data).row_names(identifier),
    )
    found.details["file"] = file.name
    if data.columns is not None:
        found.details["columns"] = data.columns
    given = file, test, seed, goal, options, units, columns, splitting, breakdown, reading
    commands = simpler_commands(found, *given)
    if found.details["remedy"]:
        rest = goal, options, columns, splitting, breakdown, reading
        commands["encoder"] = encoder_command(file, test, units, *rest)
    outputs.deliver(
        found.summary,
        model=found.model,
        whole=found.details | {"commands": commands},
        writers={"-o": partial(_write_rows, found, data)},
    )


def _build(data: "Inputs", options: ExplainerOptions, effort: float | None, seed: int) -> Any:
    """Check the options against one another, and turn them into an unfitted explainer."""
    from suffice.explanation.flowchart.estimator import Flowchart
    from suffice.explanation.one_pass.realx import RealX
    from suffice.explanation.sequential.explainer import SequentialExplainer

    kinds = {"sequential": SequentialExplainer, "flowchart": Flowchart, "realx": RealX}
    refused = {name: flags_beyond(kind, options, but=["method"]) for name, kind in kinds.items()}
    is_text = "text" in data.settings
    implied = "realx" if is_text else min(kinds, key=lambda name: len(refused[name]))
    method = options.method or implied
    for flag in refused[method]:
        takers = " or ".join(name for name in kinds if flag not in refused[name])
        raise InputError(f"{flag} needs --method {takers}{', and no text' * is_text}.")
    given = parameters(options, [*data.table.columns, *data.settings.get("feature_groups", ())])
    for name in ("confidence", "tolerance", "each_decision", "bound_by"):
        if name in given and not options.max_disagreement:
            raise InputError(f"--{name.replace('_', '-')} needs --max-disagreement.")
    given.pop("method", None)
    given |= {} if effort is None else {"effort": effort}
    return kinds[method](**data.settings, **given, random_state=seed)


def _write_rows(found: "Evaluation", data: "Inputs", output: Path) -> None:
    """Write what ``suffice apply`` would, and mark the held-out rows."""
    import numpy as np

    from suffice.data.containers import build_frame, columns_of, join_columns
    from suffice.data.table import Table
    from suffice.explanation.given_masks import HELD_OUT
    from suffice.io.write import write_table
    from suffice.support.errors import silenced
    from suffice.workflows.applier import NewRows
    from suffice.workflows.apply import applier_of, apply

    typed = data.copy_for(output)
    with silenced():  # Fitting has already given the notices about these rows.
        if data.holds_images:
            rows = join_columns(columns_of(typed), columns_of(apply(found.model, data.examples.X)))
        else:
            new_rows = NewRows(applier_of(found.model, None), Table(data.table).header, None)
            rows = columns_of(next(new_rows.through([data.table], iter([typed]))))
    held_out = {HELD_OUT: np.isin(np.arange(len(data.examples.y)), found.held_out)}
    write_table(build_frame(join_columns(rows, held_out), data.table), output)


def simpler_commands(
    found: "Evaluation",
    file: Path,
    test: Path | None,
    seed: int,
    goal: Goal,
    options: ExplainerOptions,
    *others: Any,
) -> dict[str, str]:
    """Return a command for each rival that did as well. ``others`` are more groups of options."""
    if not found.details["as_good"]:
        return {}
    summary, explainer, features = found.details, found.model, found.model.space_.features
    from suffice.explanation.flowchart.estimator import Flowchart

    of_chart = {field.name for field in fields(Flowchart)} - {"budget", *_OF_ALL}
    shared = as_words(options, _OF_ALL) + [word for group in others for word in as_words(group)]
    shared += ["--test", str(test)] * (test is not None) + ["--seed", str(seed)] * (seed != 0)
    fixed = features.find(summary["fixed_features"])
    size = ["-k", str(len(fixed))]
    if options.costs:  # Included features are free in explain, but select charges for them.
        size = ["--max-cost", f"{features.costs(explainer.costs)[fixed].sum():.12g}"]
    spent = explainer.constraints_.costs @ [summary["usage"][name] for name in features.names]
    budget = f"{spent:.3g}" if summary["budget"] is None else f"{summary['budget']:.12g}"
    commands = {
        "fixed": ["select", str(file), *as_words(replace(goal, model_outputs=False)), *size],
        "flowchart": [
            "explain",
            str(file),
            *as_words(goal),
            "--method",
            "flowchart",
            "--budget",
            budget,
            *as_words(options, of_chart),
        ],
    }
    if options.prerequisites:  # select knows of none, so it is told the subset.
        commands["fixed"] += [f"--include={name}" for name in summary["fixed_features"]]
    return {name: shlex.join(["suffice", *commands[name], *shared]) for name in summary["as_good"]}


def encoder_command(file: Path, test: Path | None, units: Units, *others: Any) -> str:
    """Return the command with an encoder, on the images at their own size."""
    from suffice.labelled.spaces.image import USUAL_ENCODER

    units = Units(image_shape=units.image_shape, encoder=USUAL_ENCODER)
    words = [word for group in (*others, units) for word in as_words(group)]
    return shlex.join(
        ["suffice", "explain", str(file), *["--test", str(test)] * bool(test), *words]
    )
