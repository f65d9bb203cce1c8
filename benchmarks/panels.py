"""Questionnaires, genes and sensors: the panels beside each field's usual rule."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import anndata
import numpy as np
import polars as pl
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import kneighbors_graph

import suffice
from benchmarks.common import mean_and_range, parser, print_table
from suffice import ColumnSelector

SEEDS, FORM_SEEDS = range(5), range(30)
LEVELS = [
    *(f"{how} Inaccurate" for how in ("Very", "Moderately", "Slightly")),
    *(f"{how} Accurate" for how in ("Slightly", "Moderately", "Very")),
]


def sensors(folder: Path) -> None:
    """Fit on 2003-07, and rebuild 2008-09."""
    past, future = (
        suffice.read_table(folder / f"pm10_{years}.csv") for years in ("2003_2007", "2008_2009")
    )

    def rows() -> Iterator[list[str]]:
        for k in (5, 8, 12):
            found = suffice.evaluate(ColumnSelector(k), past, test=future).summary
            rival = found["compared"]["pivoted QR"]
            undated = ColumnSelector(k).fit(past.drop("date")).score(future.drop("date"))
            foreseen = suffice.evaluate(ColumnSelector(k), past).summary
            shares = found["explained"], undated, rival["explained"], found["random_explained"]
            yield [
                str(k),
                *(f"{share:.1%}" for share in shares),
                "{:+.1%} to {:+.1%}".format(*rival["explained_lead_interval"]),
                "{:.1%} ({:.1%} to {:.1%})".format(
                    foreseen["explained"], *foreseen["explained_interval"]
                ),
                f"{found['sensors']['inside']:.1%}",
            ]

    header = ["k", "defaults", "without the dates", "pivoted QR", "random", "lead over QR"]
    print_table("PM10", [*header, "foreseen from 2003-07", "within the intervals"], rows())


def questionnaires(folder: Path) -> None:
    """Shorten the SPI's Big Five, and score the plain sums of 1,000 held-out people with NumPy."""
    answers, key = suffice.read_table(folder / "spi.csv"), {}
    for item, scale, weight in suffice.read_table(folder / "spi_big_five_key.csv").rows():
        key.setdefault(scale, {})[item] = weight
    figures: dict[str, list[tuple[float, float]]] = {}
    for seed in FORM_SEEDS:
        train, test = train_test_split(answers, test_size=0.25, random_state=seed)
        selector = ColumnSelector(20, rebuild=key, min_alpha=0.7)
        summary = suffice.evaluate(selector, train, test=test).summary
        forms = {
            "`--min-alpha 0.7`": summary["selected"],
            "no constraint": ColumnSelector(20, rebuild=key).fit(train).get_feature_names_out(),
            **{name: rival["selected"] for name, rival in summary["compared"].items()},
        }
        for name, form in forms.items():
            r, alpha = np.transpose([_scale(test, signs, set(form)) for signs in key.values()])
            figures.setdefault(name, []).append((r.mean(), alpha.min()))
    rows = (
        [name, *map(mean_and_range, np.transpose(found)), *np.less(found, (0.91, 0.66)).sum(axis=0)]
        for name, found in figures.items()
    )
    header = ["form", "mean r", "least alpha", "splits with r under 0.91", "with alpha under 0.66"]
    print_table("SPI, 20 of 70 items", header, rows)


def _scale(answers: pl.DataFrame, signs: dict[str, int], form: set[str]) -> tuple[float, float]:
    full = answers[list(signs)].to_numpy() * list(signs.values())
    short = full[:, [item in form for item in signs]]
    total, k = short.sum(axis=1), short.shape[1]
    alpha = k / (k - 1) * (1 - short.var(axis=0).sum() / total.var())
    return np.corrcoef(total, full.sum(axis=1))[0, 1], alpha


def formats(folder: Path) -> None:
    """Choose ten columns of the same answers in each format."""
    csv = suffice.read_table(folder.parent / "tables" / "bfi.csv")
    pairs = {name: (suffice.read_table(folder / name), csv) for name in ("bfi.sav", "bfi.dta")}
    export = suffice.read_table(folder / "bfi_survey_export.csv", levels=LEVELS)
    pairs["bfi_survey_export.csv"] = export, csv[: len(export), 1:26]
    rows = []
    for name, tables in pairs.items():
        found, expected = (ColumnSelector(10).fit(t).get_feature_names_out() for t in tables)
        rows.append([name, "yes" if list(found) == list(expected) else "no"])
    print_table("Formats", ["file", "gives the panel of the same rows as numbers"], rows)


def genes(folder: Path) -> None:
    """Judge each panel by scikit-learn's logistic regression and neighbours, on held-out cells."""
    cells = anndata.read_h5ad(folder / "citeseq.h5ad")
    values, types = cells.X.toarray(), cells.obs["cell_type"].to_numpy()
    figures: dict[tuple[int, str], list[tuple[float, float]]] = {}
    for seed in SEEDS:
        train, test = train_test_split(
            np.arange(len(types)), test_size=0.25, random_state=seed, stratify=types
        )
        centred = values - values[train].mean(axis=0)
        truth = kneighbors_graph(PCA(50, random_state=0).fit_transform(values[test]), 20)
        for k in (20, 50):
            fitting, scored = cells[train].copy(), (cells[test].copy(), types[test])
            selector = ColumnSelector(k, rebuild="y")
            summary = suffice.evaluate(selector, fitting, types[train], test=scored).summary
            names = {name: rival["selected"] for name, rival in summary["compared"].items()}
            names = {"`--outside cell_type`": summary["selected"]} | names
            panels = {name: cells.var_names.get_indexer(found) for name, found in names.items()}
            panels["no labels"] = suffice.select_genes(fitting, k).order_
            panels["no labels, `--scale`"] = suffice.select_genes(fitting, k, scale=True).order_
            for name, panel in panels.items():
                model = LogisticRegression(class_weight="balanced", max_iter=1000, tol=1e-3)
                guess = model.fit(centred[train][:, panel], types[train]).predict(
                    centred[test][:, panel]
                )
                kept = kneighbors_graph(values[test][:, panel], 20).multiply(truth).sum()
                found = balanced_accuracy_score(types[test], guess), kept / truth.sum()
                figures.setdefault((k, name), []).append(found)
    rows = []
    for (k, name), found in figures.items():
        rivals = figures[k, "top markers"], figures[k, "highly variable genes"]
        wins = [np.greater(found, rival)[:, i].sum() for i, rival in enumerate(rivals)]
        rows.append([k, name, *map(mean_and_range, np.transpose(found)), "{}, {}".format(*wins)])
    header = ["k", "panel", "balanced accuracy", "neighbours kept", "splits won"]
    print_table("CITE-seq", header, rows)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (sensors, questionnaires, formats, genes)}
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=sections, help="run just these")
    arguments = options.parse_args()
    warnings.simplefilter("ignore", suffice.Notice)
    for section in arguments.only or sections:
        sections[section](arguments.data / "panels")
