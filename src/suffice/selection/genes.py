"""Choose a gene panel from an AnnData object, and record it there as scanpy's tools do."""

from typing import Any

import numpy as np

from suffice.data.containers import is_annotated
from suffice.data.matrices import cell_labels, check_expression, expression, matrix_name
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector
from suffice.support.errors import InputError, listing, notify


def select_genes(
    adata: Any,
    k: int | None = None,
    *,
    layer: str | None = None,
    use_raw: bool = False,
    batch_key: str | None = None,
    label_key: str | None = None,
    key_added: str = "panel",
    **params: Any,
) -> ColumnSelector:
    """Fit a ``ColumnSelector`` on an AnnData object, mark its genes there, and return it.

    Writes ``var[key_added]``, ``var[key_added + "_rank"]``, which is 0 for the most useful gene
    and NaN outside the panel, and ``uns[key_added]``. A sparse matrix is never made dense whole.
    ``score`` and ``reconstruct`` read the same matrix, which the panel notes in ``source_``.

    Parameters
    ----------
    adata : AnnData
        Normalised, log-transformed expression.
    k : int, optional
        The number of genes.
    layer, use_raw
        Read this layer, or ``.raw``, in place of ``.X``.
    batch_key : str, optional
        A column of ``.obs``. Genes are centred within each of its batches.
    label_key : str, optional
        A column of ``.obs`` to rebuild in place of the genes. Its cell types weigh equally.
    key_added : str, default="panel"
        Where to record the result.
    **params
        Any other parameter of ``ColumnSelector``, such as ``include`` or ``min_detection``.
        Genes that rebuild all genes weigh by their variance, since ``scale=True`` would give the
        noise of rare ones as much weight as any signal.

    Notes
    -----
    **Large matrices.** A sparse matrix, from AnnData or SciPy, is made dense only one block of rows
    at a time. With more than 5,000 columns, the full covariance matrix is not formed either.
    Instead, a low-rank approximation called a *sketch* shortlists some genes, and the exact search
    runs on those. This loses very little, but three things differ:

    - A missing value is replaced by its column's mean.
    - The command's curve stops at k.
    - If at most 5% of the cells are held out, the panel is chosen once, without them.

    **New cells.** ``suffice.apply`` reads the layer or ``.raw`` that was used in fitting, or ``.X``
    if the file has nothing else. The values must be normalised in the same way as the training
    values.

    With ``-o OUT.h5ad``, ``.X`` holds the panel's genes, and ``.obs``, ``.obsm`` and ``.uns`` are
    kept. ``.obs`` gains the column ``cell_type (predicted)``, and a linear ``(estimate)`` for each
    type. Any other output format gives a table with one row for each cell. In Python,
    ``suffice.apply(panel, adata)`` returns AnnData.

    If the panel has no label and the file has only the panel's genes, all genes are rebuilt.
    ``--score`` needs all the fitted genes.

    Examples
    --------
    >>> import anndata, numpy as np
    >>> adata = anndata.AnnData(np.random.default_rng(0).random((50, 20)))
    >>> panel = select_genes(adata, 5)
    >>> int(adata.var["panel"].sum())
    5
    """
    if not is_annotated(adata):
        raise InputError("select_genes takes an AnnData object. For a table, use ColumnSelector.")
    check_key(key_added)
    if label_key is not None and params.setdefault("rebuild", "y") != "y":
        raise InputError("Give label_key or rebuild, not both.")
    matrix = expression(adata, layer, use_raw)
    check_expression(matrix, matrix_name(layer, use_raw))
    labels, batches = (key and cell_labels(adata, key) for key in (label_key, batch_key))
    panel = ColumnSelector(k, **params).fit(matrix, labels, batches=batches)
    panel.source_ = {"layer": layer, "use_raw": use_raw}
    record_panel(adata, panel, key_added, batch_key=batch_key, label_key=label_key)
    return panel


def check_key(key_added: str) -> None:
    """Refuse a key that would overwrite scanpy's own choice of genes."""
    if key_added.startswith("highly_variable"):
        raise InputError(f"{key_added!r} belongs to scanpy. Give another key_added.")


def record_panel(adata: Any, panel: PanelSelector, key: str, **settings: str | None) -> None:
    """Write a fitted panel into ``var`` and ``uns``, in forms that an ``.h5ad`` file can hold."""
    genes = [panel.schema_.names[j] for j in panel.order_]
    rank_of = {gene: float(rank) for rank, gene in enumerate(genes)}
    ranks = np.array([rank_of.get(str(name), np.nan) for name in adata.var_names])
    if absent := sorted(set(genes) - set(map(str, adata.var_names))):
        notify(f"{listing(absent)} is only in .raw. uns[{key!r}] lists it, but var cannot.")
    adata.var[key] = ~np.isnan(ranks)
    adata.var[f"{key}_rank"] = ranks
    settings = {"matrix": matrix_name(**panel.source_ or {})} | settings
    adata.uns[key] = {
        "genes": np.array(genes, dtype=object),
        "detection_rate": panel._expression(adata).detection_rates()[panel.order_],
        "training_score": panel.training_score_,
        "params": {"scale": bool(panel._weighs_equally(panel.schema_))}
        | {k: v for k, v in settings.items() if v},
    }
