import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from scipy import sparse

import suffice
from suffice.io import source
from suffice.selection.covariance import sketch, training_set

pytestmark = [
    pytest.mark.filterwarnings("ignore:Set aside 'person_id'. an identifier"),
    pytest.mark.usefixtures("few_random_panels"),
]

ITEMS = [f"{trait}{i}" for trait in "abc" for i in (1, 2, 3)]


@pytest.fixture
def items(tmp_path):
    """Three traits with three items each, of which the first is the least noisy."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(2400, 3))
    values = np.repeat(traits, 3, axis=1) + rng.normal(size=(2400, 9)) * np.tile([0.1, 0.7, 0.7], 3)
    frame = pd.DataFrame(values.round(3), columns=ITEMS)
    frame.insert(0, "person_id", np.arange(2400) * 3 + 17)
    frame.to_csv(tmp_path / "items.csv", index=False)
    return frame


@pytest.fixture
def cells(tmp_path):
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 3, 150)
    rates = np.full((3, 30), 0.4)
    rates[[0, 1, 2], [5, 6, 7]] = 25
    counts = rng.poisson(rates[kinds])
    obs = {"kind": np.array(["T", "B", "NK"])[kinds], "day": np.arange(150) % 2}
    adata = anndata.AnnData(sparse.csr_matrix(np.log1p(counts)), obs, layers={"counts": counts})
    adata.var_names = [f"G{j}" for j in range(30)]
    adata.write_h5ad(tmp_path / "cells.h5ad")


def test_json_has_the_panel_and_its_baselines(cli, items):
    result = cli("select", "items.csv", "-k", 3, "--json").json
    assert sorted(result["selected"]) == ["a1", "b1", "c1"]
    assert result["rows"] == 2400
    assert result["columns"]["person_id"] == "ignored"
    assert result["random_explained"] < result["explained"] < result["pca_explained"]
    assert result["explained_interval"][0] < result["explained"] < result["explained_interval"][1]
    assert result["explained_unchosen"] == pytest.approx(1 / 1.49, abs=0.03)


def test_with_no_size_it_picks_one_and_says_how(cli, items):
    outcome = cli("select", "items.csv")
    assert outcome.out.startswith("3 columns chosen by this method rebuild")
    assert "knee of the held-out curve" in outcome.out
    assert "person_id" in outcome.err


@pytest.mark.filterwarnings("ignore:Rebuilt values have less spread")
def test_the_written_files_agree(cli, items):
    files = ["-o", "few.csv", "--weights", "weights.csv", "--save", "panel.suffice"]
    outcome = cli("select", "items.csv", "--explained", 0.7, *files)
    few, weights = pd.read_csv("few.csv"), pd.read_csv("weights.csv", index_col=0)
    pd.testing.assert_frame_equal(few, items[["person_id", "a1", "b1", "c1"]])
    by_hand = few[["a1", "b1", "c1"]] @ weights[["a1", "b1", "c1"]].T + weights.intercept
    np.testing.assert_allclose(by_hand, suffice.load("panel.suffice").reconstruct(few)[ITEMS])
    assert "less spread" in outcome.err
    grown = cli("select", "items.csv", "-k", 4, "--grow", "panel.suffice", "--json").json
    assert [feature["forced"] for feature in grown["features"]] == [True, True, True, False]


@pytest.mark.filterwarnings("ignore:Took the first line")
def test_constraints_come_from_flags_and_files(cli, items, tmp_path):
    (tmp_path / "never.txt").write_text("a1\r\nb1\r\n", encoding="utf-8-sig")
    (tmp_path / "costs.csv").write_text("item,price\nc1,9\na2,0.5\n")
    (tmp_path / "sets.csv").write_text("".join(f"{item};{item[0]}\n" for item in ITEMS))
    result = cli(
        *("select", "items.csv", "--exclude", "@never.txt", "--cost", "@costs.csv", "--json"),
        *("--max-cost", 2.5, "--set", "@sets.csv", "--least", "*=1", "--group", "both=b2,b3"),
    ).json
    assert set(result["selected"]) - {"c2", "c3"} == {"a2", "b2", "b3"}
    assert (result["k"], result["cost"]) == (3, 2.5)


@pytest.mark.filterwarnings("ignore:Took the first line")
def test_each_score_of_a_key_gets_its_fit(cli, items, tmp_path):
    (tmp_path / "key.csv").write_text("item,scale,sign\na1,A,1\na2,A,1\nb1,B,-1\nb2,B,1\n")
    result = cli("select", "items.csv", "-k", 1, "--key", "key.csv", "--json").json
    fits = {target["name"]: target["explained"] for target in result["targets"]}
    assert result["selected"] == ["a2"]
    assert fits == pytest.approx({"A": 2.49**2 / 1.49 / 4.5, "B": 0}, abs=0.03)


@pytest.mark.parametrize(
    "flags",
    [[], ["--split-by", "site"], ["--time", "person_id"], ["--outside", "a2", "--batch", "site"]],
)
@pytest.mark.parametrize("name", ["mixed.csv", "mixed.parquet"])
def test_a_stream_gives_the_in_memory_result(cli, items, monkeypatch, name, flags):
    frame = items.assign(site=np.arange(2400) // 40, band=np.where(items.c1 > 0, "up", "down"))
    frame.loc[2000:, "band"], frame.loc[::9, "b2"] = "late", np.nan
    frame.to_csv(name, index=False) if name.endswith("csv") else frame.to_parquet(name)
    monkeypatch.setattr(source, "BATCH_CELLS", 16 * 700)
    held, streamed = (
        cli("select", name, "-k", 3, "--json", "-o", f"{how}.csv", how, *flags).json
        for how in ("--no-stream", "--stream")
    )
    for key in "selected", "protocol", "rows", "columns":
        assert streamed[key] == held[key]
    for key in "explained", "random_explained", "pca_explained":
        assert streamed[key] == pytest.approx(held[key], abs=1e-4)
    assert pl.read_csv("--stream.csv").equals(pl.read_csv("--no-stream.csv"))


@pytest.mark.filterwarnings("ignore:.*looks like raw counts")
def test_single_cell_files(cli, cells):
    flags = ["--outside", "kind", "--batch", "day", "--annotate", "out.h5ad", "-o", "few.csv"]
    outcome = cli("select", "cells.h5ad", "-k", 2, *flags, "--details")
    assert all(
        text in outcome.out for text in ("The matrix is .X", "Detected", "Recall", "top markers")
    )
    marked = anndata.read_h5ad("out.h5ad")
    assert marked.uns["panel"]["params"].items() >= {("label_key", "kind"), ("batch_key", "day")}
    genes = marked.var.query("panel").index.tolist()
    assert set(genes) < {"G5", "G6", "G7"}
    assert pl.read_csv("few.csv").columns == ["cell", *genes]
    assert "raw counts" in cli("select", "cells.h5ad", "-k", 2, "--layer", "counts").err


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
@pytest.mark.filterwarnings("ignore:Several genes are named")
def test_repeated_gene_names_are_made_distinct(cli, cells):
    adata = anndata.read_h5ad("cells.h5ad")
    adata.var_names = ["G5" if name == "G6" else name for name in adata.var_names]
    adata.raw = adata
    adata.write_h5ad("twice.h5ad")
    for flags in [], ["--raw"]:
        outcome = cli("select", "twice.h5ad", "-k", 1, "--include", "G5-1", "--json", *flags)
        assert outcome.json["selected"] == ["G5-1"]
        assert "Several genes are named 'G5'" in outcome.err


def test_a_sketched_matrix_is_judged_like_any_other(cli, cells, monkeypatch):
    exact = cli("select", "cells.h5ad", "-k", 2, "--json").json
    monkeypatch.setattr(training_set, "MOST_FORMED", 10)
    monkeypatch.setattr(sketch, "_LEAST_RANK", 10)
    sketched = cli("select", "cells.h5ad", "-k", 2, "--json").json
    for key in "explained", "pca_explained":
        assert sketched[key] == pytest.approx(exact[key], abs=1e-3)


@pytest.mark.parametrize("shape", [(4, 6), (4, 6, 3)])
def test_images_give_pixels_and_rebuilt_examples(cli, shape):
    rng = np.random.default_rng(0)
    images = np.zeros((60, *shape))
    images[:, 1:3] = rng.random((60, 1, 1, *shape[2:]))
    np.save("flat.npy", images.reshape(60, -1))
    flag = "x".join(map(str, shape))
    drawn = cli("select", "flat.npy", "-k", 1, "--image-shape", flag, "--json").json["images"]
    assert drawn["pixels"] == [[1, 0]]
    assert np.shape(drawn["originals"]) == (8, *shape)
    np.testing.assert_allclose(drawn["rebuilt"], drawn["originals"], atol=0.01)


def test_a_folder_of_images(cli, tmp_path):
    (tmp_path / "pictures").mkdir()
    for shade in range(30):
        picture = np.zeros((5, 7), np.uint8)
        picture[3:] = 8 * shade
        Image.fromarray(picture).save(tmp_path / "pictures" / f"{shade}.png")
    result = cli(
        "select", "pictures", "-k", 1, "--json", "-o", "few.csv", "--report", "r.html"
    ).json
    assert (result["images"]["shape"], result["images"]["pixels"]) == ([5, 7], [[3, 0]])
    assert pl.read_csv("few.csv").columns == ["image", "column_22"]
    assert result["finding"] in (tmp_path / "r.html").read_text()
    assert "do not apply" in cli("select", "pictures", "--ignore", "column_22").err


def test_stability_is_added_on_request(cli, items):
    items.head(200).to_csv("few.csv", index=False)
    assert "The selection is" in cli("select", "few.csv", "-k", 3, "--stability").out


def test_the_autoencoder_is_judged_the_same_way(cli, items):
    result = cli("select", "items.csv", "--method", "autoencoder", "--json").json
    assert result["method"] == "AutoencoderSelector"
    assert sorted(result["selected"]) == ["a1", "b1", "c1"]


@pytest.mark.filterwarnings("ignore:.* is not UTF-8")
def test_names_stay_text(cli, items):
    items.rename(columns={"a1": "[red]a1\x1b[2J"}).to_csv("odd.csv", index=False)
    assert "[red]a1\\x1b[2J" in cli("select", "odd.csv", "-k", 3).out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-k 99", "k=99 is more than the 9"),
        ("-k 2 --explained 0.5", "not both"),
        ("--include a1 --exclude a1", "both include and exclude"),
        ("--include a11", "Did you mean 'a1'"),
        ("--include @none.txt", "none.txt"),
        ("--cost a1=cheap", "not a number"),
        ("--least a=1", "needs a set"),
        ("--group a1", "NAME=A,B"),
        ("--method autoencoder --max-cost 2", "--max-cost' needs --method greedy"),
        ("--image-shape 3x4", "12 values"),
        ("--layer counts", ".h5ad"),
        ("--stream --stability", "cannot be streamed"),
        ("--json -o -", "standard output"),
        ("--weights items.csv", "overwrite"),
    ],
)
def test_bad_input_gets_one_message(cli, items, flags, message):
    outcome = cli("select", "items.csv", *flags.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_select_imports_nothing_slow(items, tmp_path):
    code = """
import sys
from suffice.cli.app import run
assert run(sys.argv[1:]) == 0
slow = {"jax", "matplotlib", "anndata", "dask"}
assert not slow & sys.modules.keys(), slow & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code, "select", tmp_path / "items.csv"], check=True)
