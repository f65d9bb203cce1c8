"""``suffice select``: the columns that best rebuild all the others."""

from pathlib import Path
from typing import Annotated, Any

import typer

from suffice.cli.options import Columns, Json, Output, Reading, Report, Save, Seed, Splitting
from suffice.cli.outputs import Outputs
from suffice.cli.select.options import Aims, Cells, Limits, Scale, Search, Weights
from suffice.io.format import output_format
from suffice.support.errors import notify

_FILE = "A table (CSV, Parquet, Excel, .npy, .npz, or - for stdin), an .h5ad file, or images."


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE)],
    search: Search,
    limits: Limits,
    aims: Aims,
    columns: Columns,
    splitting: Splitting,
    cells: Cells,
    scale: Scale,
    reading: Reading,
    seed: Seed = 0,
    as_json: Json = False,
    report: Report = None,
    save: Save = None,
    output: Output = None,
    weights: Weights = None,
) -> None:
    """Choose the few columns that best rebuild all the others.

    Each figure is held out, beside random panels and PCA. -o writes the chosen columns.
    """
    from suffice.cli.select import run as select_run
    from suffice.cli.select.data import Roles, open_data
    from suffice.cli.select.setup import build_selector
    from suffice.io.write import write_batches, write_table
    from suffice.reporting.select.words import REBUILT_VALUES
    from suffice.selection.genes import check_key

    outputs = Outputs(as_json, report, save, {"-o": output, "--weights": weights})
    if weights is not None:
        output_format(weights)
    check_key(cells.key_added)
    data = open_data(
        file, reading, columns, Roles(splitting, aims.outside or [], cells.batch), cells
    )
    selector = build_selector(data, search, limits, aims, cells, seed)
    summary = select_run.run(selector, data, search, scale, seed)
    if data.matrix is not None:
        selector.source_ = {"layer": cells.layer, "use_raw": cells.raw}
    if output is not None:
        write_batches(data.cut(selector.schema_, selector.selected_), output)
    if weights is not None:
        write_table(selector.rebuild_weights(), weights)
        notify(REBUILT_VALUES)
    if cells.annotate is not None:
        select_run.annotate(selector, data, cells, cells.annotate)
    outputs.deliver(summary | {"file": file.name}, _print, model=selector)


def _print(summary: dict[str, Any]) -> None:
    from suffice.reporting.console import say
    from suffice.reporting.select.terminal import print_selection

    print_selection(summary)
    if summary["stability"]:
        from suffice.reporting.select.stability import print_summary

        say()
        print_summary(summary["stability"])
