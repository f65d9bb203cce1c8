"""``suffice apply`` gives what the library gives, whatever the file looks like."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from polars.testing import assert_frame_equal

import suffice
from suffice.io import source

pytestmark = [
    pytest.mark.brief_fits,
    pytest.mark.filterwarnings("ignore:Set aside 'id'. an identifier"),
    pytest.mark.filterwarnings("ignore:Rebuilt values have less spread"),
]

SAVED = Path(__file__).parents[1] / "storage" / "version_1"


def saved(name):
    """Return a saved model's path, the model, and some new rows."""
    given = json.loads((SAVED / f"{name}.json").read_text())["input"]
    rows = pl.DataFrame(given) if isinstance(given, dict) else np.array(given)
    return SAVED / f"{name}.suffice", suffice.load(SAVED / f"{name}.suffice"), rows


def written(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(outcome.out.encode(), schema_overrides={"id": pl.String})


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    size, cost = rng.normal(10, 1, (2, 300)).round(3)
    columns = {"id": [f"{i:04d}" for i in range(300)], "size": size, "twice": 2 * size}
    return pl.DataFrame(columns | {"cost": cost, "kind": rng.choice(["a", "b"], 300)})


@pytest.fixture
def panel(table, tmp_path):
    fitted = suffice.ColumnSelector(k=3, exclude="twice", missing={"cost": "lost"}).fit(table)
    suffice.save(fitted, tmp_path / "panel")
    return fitted


def test_a_table_is_cut_and_then_rebuilt(cli, panel, table):
    table.write_csv("new.csv")
    outcome = cli("apply", "panel", "new.csv", "-o", "cut.csv")
    assert (outcome.status, outcome.err) == (0, "")
    assert "Cut 300 rows down to the 3 chosen columns" in outcome.out
    assert_frame_equal(suffice.read_table("cut.csv"), table.drop("twice"))
    assert_frame_equal(written(cli("apply", "panel", "cut.csv")), table, rel_tol=1e-3)
    assert written(cli("apply", "panel", "new.csv", "--rebuild")).columns == table.columns
    assert "twice" not in written(cli("apply", "panel", "cut.csv", "--no-rebuild"))


@pytest.mark.filterwarnings("ignore:Read .* as separated by semicolons")
@pytest.mark.filterwarnings("ignore:Took 'Cost'")
@pytest.mark.filterwarnings("ignore:Read a comma")
@pytest.mark.filterwarnings("ignore:Read 'lost' as missing")
@pytest.mark.filterwarnings("ignore:Column 'cost' is missing in")
def test_columns_match_by_name_and_the_others_pass_through_as_written(cli, panel):
    Path("new.csv").write_text("KIND;ref;Cost;size\n B ;1.10;lost;10,5\na;1e3;9,5;11\n")
    outcome = cli("apply", "panel", "new.csv", "--no-rebuild")
    assert outcome.out == 'kind,ref,cost,size\nB,1.10,lost,"10,5"\na,1e3,"9,5",11\n'


@pytest.mark.filterwarnings("ignore:.* has no header")
@pytest.mark.filterwarnings("ignore:Took the columns of")
def test_a_file_with_no_header_is_taken_in_order(cli, panel, table):
    table.drop("id", "twice").write_csv("new.csv", include_header=False)
    outcome = cli("apply", "panel", "new.csv")
    np.testing.assert_allclose(written(outcome)["twice"], table["twice"], rtol=1e-3)
    assert "to be 'size', 'cost', 'kind', in order" in outcome.err


@pytest.mark.filterwarnings("ignore:Column 'cost' is missing in")
@pytest.mark.filterwarnings("ignore:Column 'kind' has categories that were not seen")
@pytest.mark.filterwarnings("ignore:Column .* has .* implausible values")
def test_drift_is_reported_once_for_all_batches(cli, panel, table, monkeypatch):
    monkeypatch.setattr(source, "BATCH_CELLS", 16 * 40)
    odd = pl.int_range(pl.len()) % 100 == 0
    changes = {"kind": pl.lit("z"), "size": 1000.0, "cost": None}
    table = table.with_columns(
        pl.when(odd).then(v).otherwise(k).alias(k) for k, v in changes.items()
    )
    table.write_parquet("new.parquet")
    notes = cli("apply", "panel", "new.parquet", "-o", "out.parquet").err.splitlines()
    assert len(notes) == 3
    assert "'kind' has categories that were not seen in fitting, in 3 rows: 'z'" in notes[0]
    assert "'size' has 3 implausible values" in notes[1]
    assert "'cost' is missing in 3 rows" in notes[2]
    assert_frame_equal(pl.read_parquet("out.parquet"), table.drop("twice"))


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (
            "size,costs,kind\n1,2,a\n",
            [],
            "lacks 1 column that the model needs: 'cost'. Did you mean",
        ),
        ("size,cost,kind\nbig,2,a\n", [], "'size' holds numbers"),
        ("size,cost,kind\n1,inf,a\n", [], "'cost' has an infinite value"),
        ("1,2\n4,3\n", [], "Add a header"),
        ("size,cost,kind\n1,2,a\n", ["--budget", 2], "sequential explainers"),
        ("size,cost,kind\n1,2,a\n", ["-o", "new.csv"], "overwrite"),
    ],
)
@pytest.mark.filterwarnings("ignore:.* has no header")
def test_unusable_input_writes_nothing(cli, panel, text, options, said):
    Path("new.csv").write_text(text)
    output = [] if "-o" in options else ["-o", "out.csv"]
    outcome = cli("apply", "panel", "new.csv", *output, *options)
    assert (outcome.status, Path("out.csv").exists()) == (2, False)
    assert said in outcome.err


@pytest.mark.filterwarnings("ignore:Read 'big' as missing")
@pytest.mark.filterwarnings("ignore:Column 'size' is missing in")
def test_new_codes_for_gaps(cli, panel):
    Path("new.csv").write_text("size,cost,kind\n-9,10,a\nbig,10,a\n10,10,b\n")
    outcome = cli(
        "apply", "panel", "new.csv", "--no-rebuild", "--missing=size=-9", "--missing=*=big"
    )
    assert written(outcome)["size"].to_list() == [None, None, 10]


def test_outside_quantities_are_estimated(cli, table):
    fitted = suffice.ColumnSelector(k=1, rebuild="y").fit(table.drop("twice"), table["twice"])
    suffice.save(fitted, "panel")
    table.write_csv("new.csv")
    result = written(cli("apply", "panel", "new.csv"))
    np.testing.assert_allclose(result["twice (estimate)"], table["twice"], rtol=1e-3)


@pytest.mark.filterwarnings("ignore:Took the columns of")
def test_a_model_of_arrays_takes_arrays(cli):
    path, model, rows = saved("PFA")
    np.savez("new.npz", X=rows, y=np.arange(len(rows)))
    result = written(cli("apply", path, "new.npz"))
    np.testing.assert_array_equal(result.drop("y").to_numpy(), model.transform(rows))
    np.save("cut.npy", model.transform(rows))
    np.testing.assert_allclose(written(cli("apply", path, "cut.npy")), model.reconstruct(rows))


@pytest.mark.filterwarnings("ignore:Set aside 'y', which is stored")
def test_the_labels_of_an_npz_need_not_come_again(cli):
    rows = saved("PFA")[2]
    np.savez("fit.npz", X=rows, y=np.arange(len(rows)))
    np.save("new.npy", rows)
    assert cli("rows", "fit.npz", "-k", 2, "--save", "model").status == 0
    with_labels = written(cli("apply", "model", "fit.npz"))
    assert_frame_equal(written(cli("apply", "model", "new.npy")), with_labels.drop("y"))


def test_core_rows(cli):
    path, model, rows = saved("core_rows")
    rows.select(rows.columns[::-1]).write_csv("new.csv")
    np.testing.assert_allclose(
        written(cli("apply", path, "new.csv"))["age"], model.reconstruct(rows)["age"]
    )
    weights = written(cli("apply", path, "new.csv", "--no-rebuild"))
    assert weights.columns == ["id", *(f"row_{row + 1}" for row in model.selected_)]
    np.testing.assert_allclose(weights.drop("id"), model.transform(rows))


@pytest.mark.parametrize("name", ["sequential", "realx", "text"])
def test_rows_are_explained(cli, name):
    path, model, rows = saved(name)
    rows.select(pl.lit("mine").alias("prediction"), *rows.columns[::-1]).write_csv("new.csv")
    assert cli("apply", path, "new.csv", "-o", "out.parquet").status == 0
    result, expected = pl.read_parquet("out.parquet"), model.explain(rows).to_frame()
    assert_frame_equal(result.select(expected.columns), expected)
    assert set(result["prediction (input)"]) == {"mine"}
    assert name == "text" or result["id"].equals(rows["id"])


def test_another_budget(cli):
    path, model, rows = saved("sequential")
    rows.write_csv("new.csv")
    result = written(cli("apply", path, "new.csv", "--budget", 4))
    assert result["features"].equals(model.with_budget(4).explain(rows).to_frame()["features"])


def test_an_evaluator_predicts_from_all_features(cli):
    path, model, rows = saved("evalx")
    rows.write_csv("new.csv")
    result = written(cli("apply", path, "new.csv"))
    np.testing.assert_allclose(result["probability_ill"], model.predict_proba(rows)[:, 0])


def test_images_from_a_folder_or_an_array(cli):
    path, model, images = saved("images")
    Path("scans").mkdir()
    for position, image in enumerate(images):
        Image.fromarray(image.astype(np.uint8)).save(f"scans/{position}.png")
    np.save("scans.npy", images)
    expected = model.explain(images).to_frame()["features"]
    from_folder = written(cli("apply", path, "scans"))
    assert from_folder["image"][0] == "0.png"
    assert from_folder["features"].equals(expected)
    assert written(cli("apply", path, "scans.npy"))["features"].equals(expected)
