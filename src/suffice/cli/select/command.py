"""``suffice select``: the columns that best predict a target, or rebuild all the others."""

from pathlib import Path
from typing import Annotated

import typer

from suffice.cli.explain.options import Breakdown, TestFile
from suffice.cli.options import (
    Columns,
    Details,
    Json,
    Output,
    Prediction,
    Reading,
    Report,
    Save,
    Seed,
    Splitting,
    flags_beyond,
    flags_given,
)
from suffice.cli.outputs import Outputs
from suffice.cli.select import options
from suffice.support.errors import InputError, notify

_FILE = (
    "A table (CSV, Parquet, Excel, SPSS, Stata, SAS, .npy, .npz, or - for stdin), an .h5ad file, "
    "or images."
)


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE)],
    prediction: Prediction,
    search: options.SearchOptions,
    limits: options.ConstraintOptions,
    targets: options.RebuildOptions,
    columns: Columns,
    splitting: Splitting,
    breakdown: Breakdown,
    cells: options.SingleCellOptions,
    streaming: options.StreamOptions,
    reading: Reading,
    evidence: options.EvidenceOptions,
    test: TestFile = None,
    seed: Seed = 0,
    as_json: Json = False,
    details: Details = False,
    report: Report = None,
    save: Save = None,
    output: Output = None,
    weights: options.Weights = None,
) -> None:
    """Choose the few columns that best predict a --target, or else rebuild all the others.

    Each figure is held out, beside random columns and a ceiling. -o writes the chosen columns.
    With --fdr, find every column that is related to the target.
    """
    if prediction.target is not None:
        from suffice.cli.select.setup import select_for_target
        from suffice.supervised.selector import SupervisedSelector

        groups = search, limits, targets, cells, streaming, evidence
        given = flags_beyond(SupervisedSelector, *groups, but=["stability", "grow", "fdr"])
        if given := given + ["--weights"] * (weights is not None):
            raise InputError(
                f"{given[0]} is for rebuilding columns, so it does not go with --target."
            )
        outputs = Outputs(as_json, details, report, save, {"-o": output})
        select_for_target(
            file,
            test,
            prediction,
            search,
            limits,
            columns,
            splitting,
            breakdown,
            reading,
            seed,
            outputs,
        )
        return
    of_target = options.SearchOptions(within=search.within, scoring=search.scoring, fdr=search.fdr)
    if given := [*flags_given(prediction, breakdown, of_target).values()]:
        raise InputError(f"{given[0]} needs --target, the column to predict.")

    from suffice.cli.select.data import annotate, open_data, scored_rows
    from suffice.cli.select.setup import build_selector, evaluation_arguments, evidence_arguments
    from suffice.io.write import write_batches, write_table
    from suffice.reporting.select.words import REBUILT_VALUES
    from suffice.selection.genes import check_key
    from suffice.workflows.evaluate import evaluate

    tables = {"-o": output, "--weights": weights, "--annotate": cells.annotate}
    outputs = Outputs(as_json, details, report, save, tables)
    check_key(cells.key_added)
    how = reading, columns, splitting, targets.outside or [], cells
    data = open_data(file, *how)
    selector = build_selector(data, search, limits, targets, cells, seed)
    arguments = evidence_arguments(data, evidence, targets)
    scored = test and scored_rows(open_data(test, *how))
    result = evaluate(selector, **arguments | evaluation_arguments(data, search, streaming, scored))
    panel = result.model
    if weights is not None:
        notify(REBUILT_VALUES)
    writers = {
        "-o": lambda path: write_batches(data.cut(panel.schema_, panel.selected_, path), path),
        "--weights": lambda path: write_table(panel.rebuild_weights(), path),
        "--annotate": lambda path: annotate(data, panel, cells, path),
    }
    summary = result.summary | {"file": file.name}
    outputs.deliver(summary, model=panel, writers=writers)
