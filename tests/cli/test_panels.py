"""The three jobs, each as one command that ends in a report, and their saved panels."""

from pathlib import Path

import anndata
import numpy as np
import polars as pl
import pytest

from suffice.cli.lists import panels

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")
VALUES = np.random.default_rng(0).normal(size=(160, 8))
VALUES += np.repeat(np.random.default_rng(1).normal(size=(160, 2)), 4, axis=1)
NAMES = [f"c{j}" for j in range(8)]


def test_a_short_form_from_answers_in_words(cli):
    words = np.array(["Never", "Sometimes", "Often"])[np.digitize(VALUES, [-0.6, 0.6])]
    pl.DataFrame(words, NAMES).write_csv("answers.csv")
    Path("levels.txt").write_text("never\nsometimes\noften\n")
    Path("key.csv").write_text("".join(f"c{j},s{j // 4},1,I <b>do</b> {j}\n" for j in range(8)))
    Path("old.txt").write_text("dropped\nc0\nc1\nc4\n")
    line = "select answers.csv --header -k 5 --key key.csv --compare old=@old.txt --least s0=3"
    assert "--levels" in cli(*line.split()).err
    line += " --levels levels.txt --min-alpha 0.4"
    outcome = cli(*line.split(), "--report", "form.html", "--save", "form", "--details")
    for text in ("Short sums of 5 items", "3 of 4", "3 (1 skipped)", "I <b>do</b>", "Corrected r"):
        assert text in outcome.out
    assert "I &lt;b&gt;do&lt;/b&gt;" in Path("form.html").read_text()
    scored = cli("apply", "form", "answers.csv", "--levels", "levels.txt", "--score")
    assert "on 160 new rows" in scored.out
    assert "overwrite an input" in cli(*line.split(), "--report", "old.txt").err
    unsized = cli(*line.replace(" -k 5", "").split())
    assert "the shortest form found for an alpha of 0.4" in unsized.out


@pytest.mark.parametrize(("gaps", "listed"), [(2, False), (40, True)])
def test_coverage_is_listed_only_if_a_chosen_column_is_often_empty(cli, gaps, listed):
    values = VALUES.copy()
    values[:gaps, 7] = np.nan
    pl.DataFrame(values, NAMES).fill_nan(None).write_csv("gappy.csv")
    outcome = cli("select", "gappy.csv", "-k", "2", "--include", "c7", "--report", "gappy.html")
    assert ("Coverage" in outcome.out) == listed
    assert (">Coverage" in Path("gappy.html").read_text()) == listed


def test_sensors_with_a_map(cli):
    gappy = pl.DataFrame(VALUES, NAMES).with_columns(day=pl.int_range(160) * 2)
    gappy = gappy.with_columns(pl.when(pl.col("day") % 8 > 0).then("c7"))
    gappy.write_csv("readings.csv")
    Path("sites.csv").write_text(
        "lat,lon,site\n" + "".join(f"5{j},{j % 3},c{j}\n" for j in range(7))
    )
    line = "select readings.csv -k 2 --time day --min-coverage 0.9 --coordinates sites.csv"
    outcome = cli(*line.split(), "--report", "map.html", "--save", "sites", "--details")
    assert "does not place 'c7'" in outcome.err
    for text in ("Rebuilt in each period", "pivoted QR", "If a chosen column fails"):
        assert text in outcome.out
    assert "Where are the chosen sites?" in Path("map.html").read_text()
    tested = cli(*line.split(), "--test", "readings.csv", "--json").json
    assert tested["sensors"]["map"]["places"]["c4"] == [1, 54]
    scored = cli("apply", "sites", "readings.csv", "--score", "--time", "day", "--json").json
    assert scored["explained_interval"] == pytest.approx(tested["explained_interval"], abs=1e-5)
    assert scored["explained"] == pytest.approx(tested["explained"], abs=1e-5)
    assert "Filled 40 gaps" in cli("apply", "sites", "readings.csv", "--fill", "-o", "a.csv").out
    assert pl.read_csv("a.csv")["c6", "day"].equals(gappy["c6", "day"])
    assert cli("apply", "sites", "readings.csv", "--score", "--fill").status == 2


def test_codes_that_look_like_numbers_score_alike_in_text_and_parquet(cli):
    which = np.arange(160) % 4
    table = pl.DataFrame(
        {
            "clinic": np.array(["1.1", "1.10", "1.2", "1.20"])[which],
            "dose": np.array([1, 9, 2, 8])[which] + VALUES[:, 0] / 10,
            "noise": VALUES[:, 4],
            "person": [f"{row // 2}.1{'0' * (row % 2)}" for row in range(160)],
        }
    )
    table.write_csv("a.csv")
    table.write_parquet("a.parquet")
    line = "select a.csv -k 1 --include clinic --categorical clinic --ignore person --save model"
    assert cli(*line.split()).status == 0
    text, typed = (
        cli("apply", "model", file, "--score", "--split-by", "person", "--json").json
        for file in ("a.csv", "a.parquet")
    )
    assert text["explained"] == pytest.approx(2 / 3, abs=0.02)
    assert text["explained_interval"] == pytest.approx(typed["explained_interval"])


def test_genes_for_an_assay_that_measures_only_them(cli):
    types = np.where(VALUES[:, :4].mean(axis=1) > 0, "T", "B")
    adata = anndata.AnnData(np.zeros((160, 8)), {"type": types}, {"var_names": NAMES})
    adata.layers["log"] = np.abs(VALUES + 4)
    adata.write_h5ad("cells.h5ad")
    line = "select cells.h5ad -k 3 --layer log --outside type --report genes.html --save genes"
    assert "tell 2 types apart" in cli(*line.split()).out
    page = Path("genes.html").read_text()
    assert "Taken for" in page
    assert "outside quantities" not in page
    assert "Recall" in cli("apply", "genes", "cells.h5ad", "--score").out
    assert cli("apply", "genes", "cells.h5ad", "-o", "assay.h5ad").status == 0
    assay = anndata.read_h5ad("assay.h5ad")
    gap = f"{assay.var_names[0]}={float(adata[0, assay.var_names[0]].layers['log'][0, 0])!r}"
    assert cli("apply", "genes", "cells.h5ad", "--missing", gap, "-o", "gap.csv").status == 0
    assert pl.read_csv("gap.csv")[0, assay.var_names[0]] is None
    assert "--missing" in cli("apply", "genes", "cells.h5ad", "--score", "--missing", gap).err
    assert assay.shape == (160, 3)
    assert np.mean(assay.obs["type (predicted)"] == types) > 0.8
    assert "have only .X" in cli("apply", "genes", "assay.h5ad", "-o", "types.csv").err
    assert pl.read_csv("types.csv")["type (predicted)"].to_list() == list(
        assay.obs["type (predicted)"]
    )


@pytest.mark.parametrize("text", ["CD3\nLYZ \n", "CD3\tLYZ\n", 'T,"CD3",9.1\nMono,LYZ,4\n'])
def test_a_list_to_compare_may_be_a_table_of_markers(tmp_path, text):
    (tmp_path / "old.csv").write_text(text)
    assert panels([f"@{tmp_path / 'old.csv'}"], ["CD3", "LYZ"]) == {"old": ["CD3", "LYZ"]}
