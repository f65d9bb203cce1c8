"""
Design a gene panel
===================

Four of 60 generated genes tell five cell types apart, and are scored on held-out cells.
"""

import anndata
import numpy as np

import suffice

rng = np.random.default_rng(0)
types = rng.choice(5, 800, p=[0.4, 0.3, 0.15, 0.1, 0.05])
rates = np.ones((5, 60))
rates[np.arange(15) % 5, np.arange(15)] = rng.uniform(4, 12, 15)  # Three markers for each type.
cells = anndata.AnnData(np.log1p(rng.poisson(rates[types])))
cells.var_names = [f"gene {j}" for j in range(60)]
cells.obs["type"] = np.array(["T", "B", "monocyte", "NK", "dendritic"])[types]

suffice.evaluate(suffice.ColumnSelector(k=4, rebuild="y"), cells, cells.obs["type"])

# %%
# ``select_genes`` marks the panel in the AnnData object.

suffice.select_genes(cells, 4, label_key="type")
cells.var[cells.var["panel"]]
