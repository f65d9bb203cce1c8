"""Apply a gene panel to an AnnData object, which may hold only the panel's genes."""

from typing import Any

import numpy as np
import polars as pl

from suffice.data.matrices import check_expression, dense, expression, matrix_name, source_within
from suffice.data.selector_mixin import KeepsColumns
from suffice.data.table import Table
from suffice.selection.base import PanelSelector
from suffice.support.errors import InputError, require


def cell_table(panel: Any, adata: Any, fills: bool) -> tuple[pl.DataFrame, bool]:
    """Return the cells' names and the panel's genes, and whether to rebuild the rest by default."""
    if not isinstance(panel, KeepsColumns):
        raise InputError(f"An AnnData object needs a gene panel, not a {type(panel).__name__}.")
    if fills:
        raise InputError("--fill (fill=) and --intervals (intervals=) are for tables, not AnnData.")
    source = source_within(adata, getattr(panel, "source_", None))
    matrix, names = expression(adata, **source), panel.schema_.names
    highest = max(column.high for column in panel.schema_.columns if column.kind == "numeric")
    check_expression(matrix, matrix_name(**source), highest)
    header = Table(matrix).header._replace(title=matrix_name(**source))
    places = np.array(panel.schema_.locate(header, panel.selected_.tolist()))
    values = dense(matrix.values[:, places[panel.selected_]])
    table = pl.from_numpy(values, [names[j] for j in panel.selected_], orient="row")
    cells = pl.Series("(cell)" if "cell" in names else "cell", list(map(str, adata.obs_names)))
    alone = np.count_nonzero(places >= 0) == len(panel.selected_)
    return table.insert_column(0, cells), bool(alone) and isinstance(
        panel, PanelSelector
    ) and panel.targets_.kind == "columns"


def as_annotated(result: pl.DataFrame, panel: Any, adata: Any) -> Any:
    """Put the genes of what ``apply`` made in ``.X``, and its other columns in ``.obs``."""
    anndata, known = require("anndata", "anndata", "Writing .h5ad files"), set(panel.schema_.names)
    genes, obs = [name for name in result.columns if name in known], adata.obs.copy()
    for values in result[:, 1:].drop(genes):
        obs[values.name] = values.to_numpy()
        if values.dtype == pl.String:
            obs[values.name] = obs[values.name].astype("category")
    var = adata.var.loc[genes] if set(genes) <= set(adata.var_names) else {"var_names": genes}
    matrix = result[genes].to_numpy().astype(np.float32)
    return anndata.AnnData(matrix, obs, var, dict(adata.uns), obsm=dict(adata.obsm))
