"""``suffice apply --score``: judge a saved panel on new rows."""

from pathlib import Path
from typing import Any

from suffice.cli.inputs import missing_codes
from suffice.cli.options import Columns, Reading, Splitting
from suffice.cli.outputs import Outputs
from suffice.data.matching import match_names
from suffice.data.matrices import cell_labels
from suffice.data.table import without_codes
from suffice.io.format import is_h5ad
from suffice.io.h5ad import read_h5ad
from suffice.io.source import TableSource
from suffice.support.errors import InputError
from suffice.workflows.apply import checked_panel, score_panel


def print_figures(
    model: Path,
    file: Path,
    reading: Reading,
    columns: Columns,
    splitting: Splitting,
    outputs: Outputs,
) -> None:
    """Read the rows, with any outside quantities among them, and print the figures."""
    panel = checked_panel(model)
    outside = [] if panel.parts_.outside is None else panel.parts_.outside.schema.names
    keys = {"groups": splitting.split_by, "time": splitting.time}
    X: Any
    if is_h5ad(file):
        if columns.missing:
            raise InputError("With --score, --missing is for tables, not for an .h5ad file.")
        X = read_h5ad(file)
        y = X.obs[[cell_labels(X, name).name for name in outside]]
        units = {key: cell_labels(X, name) for key, name in keys.items() if name}
    else:
        source = reading.open(file, panel.schema_.names)
        numbers = {c.name: c for c in panel.schema_.columns if c.kind in ("numeric", "date")}
        codes = missing_codes(source, columns)
        known = {name: column.gap_codes for name, column in numbers.items()}
        gaps = {name: [*known.get(name, ()), *codes.get(name, ())] for name in source.names}
        fitted = {c.name: c for c in panel.schema_.columns if c.kind != "ignored"}
        others = [name for name in source.names if name not in numbers]
        source.declare(others, gaps, codes=_code_columns(panel, source, splitting), fitted=fitted)
        X = source.read()
        X = X.with_columns(without_codes(X[name], values) for name, values in codes.items())
        y = X[[source.find(name) for name in outside]]
        units = {key: X[source.find(name)] for key, name in keys.items() if name}
    keyed = splitting.arguments(units.get("groups"), units.get("time"))
    summary = score_panel(panel, X, y if outside else None, **keyed)
    outputs.deliver(summary | {"file": file.name})


def _code_columns(panel: Any, source: TableSource, splitting: Splitting) -> list[str]:
    """Name the columns of subjects and of text categories, in which 1.1 and 1.10 differ."""
    fitted = list(panel.schema_.columns)
    if panel.parts_.outside is not None:
        fitted += panel.parts_.outside.schema.columns
    names = [column.name for column in fitted if str in map(type, column.categories)]
    found = [source.names[j] for j in match_names(names, source.names) if j >= 0]
    return [*found, source.find(splitting.split_by)] if splitting.split_by else found
