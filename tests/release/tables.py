"""The small generated tables that the release is pinned on."""

import numpy as np
import polars as pl

MEASURES = ["age", "smoker", "hdl", "ldl", "glucose", "insured"]


def patients(rows):
    """Make an identifier, the ``MEASURES``, a site, a date and four outcomes."""
    rng = np.random.default_rng(0)
    age, lipids = rng.integers(20, 90, rows), rng.normal(size=rows)
    smoker = rng.choice(["never", "former", "now"], rows)
    site = rng.choice(["north", "south"], rows)
    risk = (age - 55) / 15 + lipids + 1.5 * (smoker == "now") + rng.normal(0, 0.3, rows)
    return pl.DataFrame(
        {
            "patient_id": [f"P{7 * row:05d}" for row in range(rows)],
            "age": age,
            "smoker": smoker,
            "hdl": (1.4 - 0.2 * lipids + rng.normal(0, 0.1, rows)).round(2),
            "ldl": np.where(rng.random(rows) < 0.1, None, (3 + 0.7 * lipids).round(2)).tolist(),
            "glucose": (4 + age / 40 + (site == "north") + rng.normal(0, 0.3, rows)).round(1),
            "insured": rng.random(rows) < 0.5,
            "site": site,
            "seen": (np.datetime64("2024-01-01") + rng.integers(0, 365, rows)).astype(str),
            "hazard": risk.round(3),
            "chance": (1 / (1 + np.exp(-risk))).round(3),
            "diagnosis": np.where(risk > 0.5, "ill", "well"),
            "grade": np.array(["mild", "moderate", "severe"])[np.digitize(risk, [-0.3, 1.3])],
        }
    )


def cells():
    """Make sparse log counts, with a second layer, donors and cell types."""
    import anndata
    from scipy import sparse

    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 3, 120)
    counts = rng.poisson(rng.gamma(1, 1, (3, 8))[kinds])
    labels = {"donor": ["d1", "d2"] * 60, "cell_type": np.array(["B", "NK", "T"])[kinds]}
    data = anndata.AnnData(sparse.csr_matrix(np.sqrt(counts)), labels)
    data.layers["log"] = sparse.csr_matrix(np.log1p(counts).round(3))
    data.var_names = [f"gene{j}" for j in range(8)]
    return data


def data_names():
    """Return the names of the columns, groups, scores and classes, which results use as keys."""
    classes = ["ill", "well", "mild", "moderate", "severe", "B", "NK", "T"]
    genes = [f"gene{j}" for j in range(8)]
    return {*patients(1).columns, "lipids", "metabolic", *classes, *genes}
