"""``suffice select --target``: the few columns that best predict another."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from suffice.cli.explain.data import load_labelled, load_test, subgroup_columns
from suffice.cli.explain.options import Breakdown, Goal, Prediction, Units
from suffice.cli.inputs import Inputs
from suffice.cli.options import Columns, Reading, Splitting
from suffice.cli.outputs import Outputs
from suffice.cli.select import options
from suffice.cli.select.setup import read_constraints
from suffice.io.format import is_h5ad
from suffice.io.write import write_table
from suffice.supervised.selector import SupervisedSelector
from suffice.support.errors import InputError
from suffice.workflows.evaluate import evaluate


def select_for_target(
    file: Path,
    test: Path | None,
    prediction: Prediction,
    search: options.SearchOptions,
    limits: options.ConstraintOptions,
    columns: Columns,
    splitting: Splitting,
    breakdown: Breakdown,
    reading: Reading,
    seed: int,
    outputs: Outputs,
) -> None:
    """Read the table, fit and judge a ``SupervisedSelector``, and deliver the outputs."""
    refusal = InputError(
        f"select --target cannot use {file}: it needs a table of numbers or categories. For images "
        "or sentences, use suffice explain. For an .h5ad file, use --outside."
    )
    if file.is_dir() or is_h5ad(file):
        raise refusal
    goal = Goal(**asdict(prediction))
    data = load_labelled(file, reading, columns, splitting, goal, Units())
    if data.columns is not None:
        raise refusal
    scored = load_test(test, data, reading, goal) if test else None
    constraints = read_constraints(limits, data.examples.X.columns)
    result = evaluate(
        SupervisedSelector(search.k, **data.settings | constraints, random_state=seed),
        **data.arguments(splitting),
        test=scored.examples[:4] if scored else None,
        by=subgroup_columns(breakdown, data, scored),
        stability=search.stability,
    )
    writers: dict[str, Any] = {"-o": partial(_write_columns, result.model, data)}
    outputs.deliver(result.summary | {"file": file.name}, model=result.model, writers=writers)


def _write_columns(selector: SupervisedSelector, data: Inputs, path: Path) -> None:
    """Write the chosen columns with the identifiers, the target, and what splits or weighs rows."""
    columns = selector.schema_.columns
    wanted = {columns[j].name for j in selector.selected_}
    wanted |= {column.name for column in columns if column.identifies_rows}
    wanted |= {
        s.name
        for s in (data.examples.y, data.examples.groups, data.examples.time, data.examples.weights)
        if s is not None
    }
    write_table(data.copy_for(path)[[name for name in data.table.columns if name in wanted]], path)
