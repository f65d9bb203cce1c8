"""``suffice explain``: for each row, the few features that suffice to predict it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from suffice.cli.explain.options import Effort, ExplainerOptions, Goal, Method, Rows, Units
from suffice.cli.options import Columns, Json, Output, Reading, Report, Save, Seed, Splitting
from suffice.cli.outputs import Outputs
from suffice.support.errors import InputError

if TYPE_CHECKING:
    from suffice.auditing.assessment import Assessment
    from suffice.cli.explain.data import Labelled

#: The column of the ``-o`` file that marks the rows that the explainer was not fitted on.
HELD_OUT = "held_out"


def command(
    file: Rows,
    goal: Goal,
    choice: ExplainerOptions,
    units: Units,
    columns: Columns,
    splitting: Splitting,
    reading: Reading,
    effort: Effort = None,
    seed: Seed = 0,
    as_json: Json = False,
    report: Report = None,
    save: Save = None,
    output: Output = None,
) -> None:
    """Find, for each row, the few features that suffice to predict it.

    An independent evaluator scores them on held-out rows, and looks for a leak.
    -o writes each row's prediction and features.
    """
    from suffice.cli.explain.data import load_labelled

    outputs = Outputs(as_json, report, save, {"-o": output})
    data = load_labelled(file, reading, columns, splitting, goal, units)
    explainer = _build(data, choice, effort, seed)

    from suffice.auditing.assessment import assess
    from suffice.reporting.explain import summary as explain_summary
    from suffice.reporting.explain.terminal import print_explanation

    found = assess(explainer, data.X, data.y, data.groups, data.time)
    if goal.model_outputs:
        found = replace(found, audit=replace(found.audit, about="model"))
    if output is not None:
        _write_rows(found, data, output)
    summary = explain_summary.of_assessment(found, data.X, data.y, labels=data.files)
    summary |= {"file": file.name}
    if data.columns is not None:
        summary["columns"] = data.columns
    brief = explain_summary.brief(summary)
    outputs.deliver(brief, print_explanation, model=found.explainer, details=summary)


def _build(data: "Labelled", choice: ExplainerOptions, effort: float | None, seed: int) -> Any:
    """Check the options against one another, and turn them into an unfitted explainer."""
    from suffice.cli import lists

    one_pass = "text" in data.settings or choice.penalty is not None
    method = choice.method or (Method.realx if one_pass else Method.sequential)
    if method is Method.sequential and choice.penalty is not None:
        raise InputError("--penalty needs --method realx. The sequential method takes --budget.")
    if method is Method.realx and (choice.max_features, choice.band) != (None, None):
        raise InputError("--max-features and --band need --method sequential, and no text.")
    known = [*data.table.columns, *data.settings.get("feature_groups", ())]
    given: dict[str, Any] = {
        "budget": choice.budget,
        "penalty": choice.penalty,
        "max_features": choice.max_features,
        "band": choice.band,
        "include": lists.names(choice.include, known) or None,
        "exclude": lists.names(choice.exclude, known) or None,
        "costs": lists.named_numbers(choice.cost, "--cost", known) or None,
        "effort": effort,
        "random_state": seed,
    }
    from suffice.explanation.one_pass.realx import RealX
    from suffice.explanation.sequential.explainer import SequentialExplainer

    kind = RealX if method is Method.realx else SequentialExplainer
    return kind(**data.settings, **{k: v for k, v in given.items() if v is not None})


def _write_rows(found: "Assessment", data: "Labelled", output: Path) -> None:
    """Write what ``suffice apply`` would, and mark the held-out rows."""
    import numpy as np
    import polars as pl

    from suffice.cli import jobs
    from suffice.cli.inputs import carried
    from suffice.io.write import write_table

    names = data.table.columns
    if hasattr(found.explainer, "schema_"):
        names = carried(found.explainer.schema_, names)
    held_out = pl.Series(HELD_OUT, np.isin(np.arange(len(data.y)), found.held_out))
    answers = jobs.answers(found.explainer, data.X).with_columns(held_out)
    write_table(jobs.beside(data.table[names], answers), output)
