"""AnnData files."""

import io
import warnings
from pathlib import Path
from typing import Any

from suffice.io.format import ANNDATA
from suffice.io.streams import check_exists
from suffice.provenance.run import note_file
from suffice.support.atomic import replacing
from suffice.support.errors import InputError, listing, notify, require


def read_h5ad(path: Path) -> Any:
    """Open an ``.h5ad`` file. Sparse matrices stay sparse."""
    anndata = require("anndata", "anndata", "Reading .h5ad files")
    check_exists(path, "an .h5ad file")
    note_file(path)
    with warnings.catch_warnings():
        # Older files draw warnings about their layout, which say nothing of the values.
        warnings.simplefilter("ignore")
        try:
            adata = anndata.read_h5ad(path)
        except MemoryError:
            raise
        except Exception as error:  # The library's own errors are private, and share no base.
            raise InputError(
                f"{str(path)!r} is not a readable AnnData file ({error}). If a newer anndata "
                "wrote it, upgrade anndata. Otherwise, write it again."
            ) from None
    for genes in [adata.var] + ([] if adata.raw is None else [adata.raw.var]):
        if not genes.index.is_unique:
            repeated = genes.index[genes.index.duplicated()].unique()
            notify(f"Several genes are named {listing(repeated)}. Repeats now end in -1, -2, ...")
            genes.index = anndata.utils.make_index_unique(genes.index)
    return adata


def write_h5ad(adata: Any, path: Path) -> None:
    """Write an ``.h5ad`` file, which is complete or left as it was."""
    anndata = require("anndata", "anndata", "Writing .h5ad files")
    # HDF5 crashes the process after a write fails, so the file is put together in memory. One
    # that came with nullable strings is written with them, which anndata must be told.
    content = io.BytesIO()
    with (
        require("h5py", "anndata", "Writing .h5ad files").File(content, "w") as file,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        anndata.io.write_elem(file, "/", adata)
    with replacing(path, ANNDATA) as scratch:
        scratch.write_bytes(content.getbuffer())
