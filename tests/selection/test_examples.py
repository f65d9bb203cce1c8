"""Run the worked examples on generated files of the same form as the public ones."""

import runpy
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

EXAMPLES = Path(__file__).parents[2] / "examples"


def table_rows(text):
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("|")]
    return {row[0]: row[1:] for row in rows[2:]}


def test_the_short_form_keeps_each_scale(tmp_path, capsys):
    rng = np.random.default_rng(0)
    items = [f"{scale}{i}" for scale in "ACENO" for i in range(1, 6)]
    signs = np.tile([1, -1, 1, 1, -1], 5)
    answers = np.repeat(rng.normal(size=(300, 5)), 5, axis=1) * signs + rng.normal(size=(300, 25))
    pd.DataFrame(answers, columns=items).to_csv(tmp_path / "bfi.csv", index=False)
    key = {
        "rownames": items,
        "Item": "Wording",
        "Big6": [item[0] for item in items],
        "Keying": signs,
    }
    pd.DataFrame(key).to_csv(tmp_path / "bfi.dictionary.csv", index=False)
    runpy.run_path(EXAMPLES / "short_form.py")["main"](tmp_path)
    rows = table_rows(capsys.readouterr().out)
    assert list(rows) == list("ACENO")
    assert all(float(row[0]) > 0.8 for row in rows.values())


def test_the_gene_panel_recalls_more_than_random_genes(tmp_path, capsys):
    rng = np.random.default_rng(0)
    kinds, rates = np.arange(90) % 3, np.full((3, 300), 0.5)
    rates[[0, 1, 2], [10, 11, 12]] = 20
    names = ["CD3D", "MS4A1", "LYZ", *(f"G{j}" for j in range(297))]
    adata = anndata.AnnData(
        sparse.csr_matrix(np.log1p(rng.poisson(rates[kinds]))),
        {"bulk_labels": np.array(["T", "B", "NK"])[kinds]},
        pd.DataFrame({"dispersions_norm": rng.random(300)}, index=names),
    )
    adata.raw = adata
    adata.write_h5ad(tmp_path / "pbmc68k_reduced.h5ad")
    runpy.run_path(EXAMPLES / "gene_panel.py")["main"](tmp_path)
    _, designed, *_, random = table_rows(capsys.readouterr().out)["mean"]
    assert float(designed) > 0.95 > float(random)
