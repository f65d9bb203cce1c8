"""Design a 30-gene panel around three required genes, and see which cell types it recognises.

    python examples/gene_panel.py FOLDER

FOLDER holds pbmc68k_reduced.h5ad, which comes with scanpy. This needs the anndata extra.
"""

import sys
import warnings
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedKFold

import suffice

SIZE = 30
REQUIRED = ["CD3D", "MS4A1", "LYZ"]
LABELS = "bulk_labels"


def designed(cells: anndata.AnnData, **options: object) -> list[str]:
    suffice.select_genes(cells, SIZE, use_raw=True, include=REQUIRED, min_detection=0.01, **options)
    return cells.uns["panel"]["genes"].tolist()


def expression(cells: anndata.AnnData) -> pd.DataFrame:
    return pd.DataFrame(cells.raw.X.toarray(), cells.obs_names, cells.raw.var_names)


def completed(ranking: object) -> list[str]:
    """Every panel has the required genes, and then the first of its own ranking."""
    return list(dict.fromkeys([*REQUIRED, *ranking]))[:SIZE]


def top_markers(cells: anndata.AnnData) -> list[str]:
    """Take each type's best gene in turn, by Welch's t against all other cells."""
    values, labels, rankings = expression(cells), cells.obs[LABELS], []
    for label in labels.unique():
        inside, outside = values[labels == label], values[labels != label]
        spread = np.sqrt(inside.var() / len(inside) + outside.var() / len(outside) + 1e-12)
        rankings.append(((inside.mean() - outside.mean()) / spread).nlargest(SIZE).index)
    return completed(np.column_stack(rankings).ravel())


def main(folder: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The file has an old layout.
        adata = anndata.read_h5ad(folder / "pbmc68k_reduced.h5ad")
    rng = np.random.default_rng(0)
    methods = {
        "panel for the cell types": lambda cells: designed(cells, label_key=LABELS),
        "panel without labels": lambda cells: designed(cells, scale=False),
        "top markers": top_markers,
        "highly variable": lambda cells: completed(cells.var.dispersions_norm.nlargest(SIZE).index),
        "random": lambda cells: completed(rng.permutation(cells.var_names)),
    }

    values, labels = expression(adata), adata.obs[LABELS].to_numpy()
    predicted = {name: np.empty_like(labels) for name in methods}
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(values, labels):
        for name, choose in methods.items():
            panel = values[choose(adata[train].copy())]
            model = LogisticRegression(class_weight="balanced", max_iter=1000)
            predicted[name][test] = model.fit(panel.iloc[train], labels[train]).predict(
                panel.iloc[test]
            )

    counts = adata.obs[LABELS].value_counts()
    recalls = np.array(
        [recall_score(labels, p, labels=counts.index, average=None) for p in predicted.values()]
    )
    print("Recall of each cell type, by 5-fold cross-validation of the choice and the classifier\n")
    print("| " + " | ".join(["cell type", "cells", *methods]) + " |")
    print("| --- " * (len(methods) + 2) + "|")
    rows = [*zip(counts.index, counts, recalls.T, strict=True), ("mean", "", recalls.mean(axis=1))]
    for label, count, row in rows:
        print(f"| {label} | {count} | " + " | ".join(f"{recall:.2f}" for recall in row) + " |")
    print("\nThe panel for the cell types, from all cells:")
    print(", ".join(designed(adata, label_key=LABELS)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
