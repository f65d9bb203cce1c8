"""``suffice explain`` and ``suffice audit``, which share their inputs and one fit."""

import contextlib
import io
import json
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import suffice
from suffice.cli.app import run
from suffice.cli.audit.masks import beside_images
from suffice.cli.inputs import Inputs
from suffice.labelled.rows import Examples
from suffice.workflows import explainers

pytestmark = [
    pytest.mark.brief_fits,
    pytest.mark.filterwarnings("ignore:Set aside 'id'. an identifier"),
    pytest.mark.filterwarnings("ignore:Matched the masks to the rows"),
]

ROWS = 1200
QUICK = ["--target", "left", "--effort", "0.1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A table in which the plan says which of two numbers decides who left."""
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, ROWS)).round(2)
    plan = rng.choice(["basic", "gold"], ROWS)
    signal = np.where(plan == "gold", a, b) + 0.3 * rng.normal(size=ROWS)
    table = pl.DataFrame(
        {"id": [f"c{row}" for row in range(ROWS)], "a": a, "[red]b": b, "noise": noise}
    ).with_columns(plan=plan, left=np.where(signal > 0.3, "yes", "no"))
    path = tmp_path_factory.mktemp("explain")
    table.write_csv(path / "people.csv")
    return path


@pytest.fixture(scope="module")
def people(folder):
    return folder / "people.csv"


@pytest.fixture(scope="module")
def summary(folder):
    """Explain once, writing every kind of output."""
    outputs = ["--json", "-o", "rows.csv", "--save", "model", "--report", "page.html"]
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as out:
        assert run(["explain", "people.csv", *QUICK, "--budget", "2.5", *outputs]) == 0
    return json.loads(out.getvalue())


@pytest.fixture
def asked(cli, monkeypatch):
    """Return the arguments that ``suffice explain`` would fit with."""

    def stop(explainer, given, test, *others):
        raise StopIteration((explainer, *given, test))

    def call(*arguments):
        monkeypatch.setattr(explainers, "assess", stop)
        with pytest.raises(StopIteration) as stopped:
            cli("explain", *arguments)
        return stopped.value.value

    return call


def test_json_has_the_figures_in_their_company(summary, folder):
    assert (summary["rows"], summary["task"], summary["metric"]) == (
        ROWS,
        "classification",
        "auroc",
    )
    assert (summary["columns"]["id"], summary["columns"]["plan"]) == ("ignored", "categorical")
    assert summary["mean_features"] == pytest.approx(2.5, abs=0.3)
    assert min(summary["score"], summary["full_score"]) > max(0.85, summary["random_score"])
    assert (summary["verdict"], summary["moved_masks"]) == ("none_detected", 0)
    assert re.findall(r"0\.\d{3}", summary["finding"]) == [f"{summary['prediction_score']:.3f}"]
    assert abs(summary["leak"]) < 0.05
    assert "This method cannot leak" in summary["leak_finding"]
    assert summary["finding"] in (folder / "page.html").read_text(encoding="utf-8")


def test_the_output_is_what_apply_gives_and_marks_held_out_rows(summary, folder, people, cli):
    rows = pl.read_csv(folder / "rows.csv")
    assert rows["id"].equals(pl.read_csv(people)["id"])
    assert rows["held_out"].sum() == summary["scored_rows"]
    shown = rows.filter("held_out")["features"].str.split("; ").list.len().mean()
    assert shown == pytest.approx(summary["mean_features"])
    assert cli("apply", folder / "model", people, "-o", "again.csv").status == 0
    assert pl.read_csv("again.csv").equals(rows.drop("held_out"))


def test_python_gives_the_summary_that_the_command_prints(summary, people):
    table, explainer = suffice.read_table(people), suffice.SequentialExplainer(2.5, effort=0.1)
    with pytest.warns(suffice.Notice, match="Set aside 'id'"):
        result = suffice.evaluate(explainer, table.drop("left"), table["left"])
    assert result.summary | {"file": "people.csv", "provenance": summary["provenance"]} == summary
    assert not hasattr(explainer, "budget_")
    assert len(suffice.report(result).summary["examples"]) == len(result.held_out) == 240


def test_the_terminal_says_it_all(people, cli):
    result = cli(
        "explain",
        people,
        *QUICK,
        "--positive",
        "no",
        "--threshold",
        0.6,
        "--model-outputs",
        "--details",
    )
    assert result.status == 0, result.err
    for words in [
        "a model's outputs; the positive class is 'no'",
        "All features",
        "The best fixed",
        "random features",
        "This method cannot leak",
        "the smallest that scored close",
        "[red]b",
        "at a threshold of 0.6",
        "sensitivity",
        "The chance of no starts at",
        "240 held-out rows of 1,200",
    ]:
        assert words in result.out
    assert "Set aside 'id'" in result.err


def test_a_fixed_subset_that_does_as_well_comes_with_a_command_that_runs(people, cli):
    limits = ["--exclude", "noise", "--include", "[red]b", "--cost", "a=2"]
    result = cli("explain", people, *QUICK, "--budget", 3, *limits)
    command = re.search(r"^  suffice (select .*)", result.out, re.MULTILINE)[1]
    fixed = cli(*shlex.split(command), "--json").json
    assert (sorted(fixed["selected"]), fixed["cost"]) == (["[red]b", "a", "plan"], 4)
    assert fixed["features"][0]["forced"]


def test_options_reach_the_explainer(people, asked, tmp_path):
    (tmp_path / "costs.csv").write_text("pair,3\nplan,0.5\n")
    options = "--group pair=a,[red]b --cost @costs.csv --include plan --exclude noise --band 0.1"
    explainer, _, _, groups, _, time, _, _ = asked(
        people, *QUICK, *options.split(), "--max-features", 2, "--split-by", "id", "--seed", 7
    )
    expected = {
        "feature_groups": {"pair": ["a", "[red]b"]},
        "costs": {"pair": 3, "plan": 0.5},
        "include": ["plan"],
        "exclude": ["noise"],
        "ignore": ["id"],
        "band": 0.1,
        "max_features": 2,
        "random_state": 7,
    }
    assert {name: getattr(explainer, name) for name in expected} == expected
    assert (groups[1], time) == ("c1", None)
    assert isinstance(asked(people, *QUICK, "--penalty", 0.1)[0], suffice.RealX)


def test_weights_and_test_rows_come_from_their_files(asked):
    rng = np.random.default_rng(0)
    train, test = (pl.DataFrame(rng.random((30, 3)), ["a", "w", "y"]) for _ in range(2))
    train.write_parquet("train.parquet")
    test.write_parquet("test.parquet")
    options = ["--target", "y", "--weight", "w", "--test", "test.parquet"]
    explainer, *_, weights, _, _, scored = asked("train.parquet", *options)
    assert (explainer.ignore, list(weights)) == (["w"], list(train["w"]))
    assert (list(scored.y), list(scored.weights)) == (list(test["y"]), list(test["w"]))


def test_a_test_file_is_read_as_the_training_file_was(asked):
    Path("train.csv").write_text("note,code,a,w,y\nx,1.10,1,2,no\nz,1.1,2,1,yes\nv,A,3,1,no\n")
    Path("test.csv").write_text("Y,a,code\nno,4,1.1\n-9,5,1.10\n")
    options = ["--target", "y", "--weight", "w", "--ignore", "note", "--categorical", "code"]
    scored = asked("train.csv", *options, "--missing", "y=-9", "--test", "test.csv")[-1]
    assert scored.X.to_dict(as_series=False) == {"a": [4, 5], "code": ["1.1", "1.10"]}
    assert (list(scored.y), scored.weights) == (["no", None], None)


def test_dates_that_only_the_test_file_leaves_ambiguous_are_refused(cli):
    Path("train.csv").write_text("day,y\n25/01/2024,no\n03/02/2024,yes\n")
    Path("test.csv").write_text("day,y\n10/06/2024,no\n03/02/2024,yes\n")
    outcome = cli("explain", "train.csv", "--target", "y", "--test", "test.csv")
    assert re.search("of test.csv.* is ambiguous.*--day-first", outcome.err)


def test_test_images_take_the_training_layout(asked):
    images = np.random.default_rng(0).integers(256, size=(12, 2, 2), dtype=np.uint8)
    table = pl.DataFrame(images.reshape(12, 4), list("abcd")).with_columns(y=np.arange(12) % 2)
    table.write_parquet("train.parquet")
    table[:, ::-1].write_parquet("test.parquet")
    options = ["--target", "y", "--image-shape", "2x2", "--test", "test.parquet"]
    assert np.array_equal(asked("train.parquet", *options)[-1].X, images)
    for name, mode, side in (("train", "L", 4), ("test", "RGB", 8)):
        for label in "ab":
            Path(name, label).mkdir(parents=True)
            Image.new(mode, (side, side)).save(f"{name}/{label}/1.png")
    assert asked("train", "--test", "test")[-1].X.shape == (2, 4, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weight w --missing w=3", "The weight of row 3 is missing"),
        ("--weight y", "both the target and the weight"),
        ("--test no_target.csv", "no_target.csv lacks 'y'"),
        ("--test no_feature.csv", "In the test rows: X lacks 1 column that the model needs: 'a'"),
        ("--test one_class.csv", "all have the same target"),
        ("--test .", "both be tables"),
    ],
)
def test_bad_weights_and_test_rows_are_named_before_training(cli, monkeypatch, options, message):
    monkeypatch.delattr("suffice.explanation.estimator.MaskedEstimator._fit_encoded")
    a = np.random.default_rng(0).normal(size=30)
    table = pl.DataFrame({"a": a, "w": [1, 2, 3] * 10, "y": ["no", "yes"] * 15})
    table.write_csv("train.csv")
    table.drop("y").write_csv("no_target.csv")
    table.drop("a").write_csv("no_feature.csv")
    table.with_columns(a=a + 1, y=pl.lit("no")).write_csv("one_class.csv")
    outcome = cli("explain", "train.csv", "--target", "y", *options.split())
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_sentences_are_found_and_get_realx(asked, tmp_path):
    lines = [f"{row}\tthe film number {row} was good\t{row % 2}" for row in range(40)]
    (tmp_path / "reviews.tsv").write_text("\n".join(lines))
    explainer = asked("reviews.tsv", "--target", "column_3")[0]
    assert (type(explainer), explainer.text) == (suffice.RealX, "column_2")


def test_images_come_as_arrays_or_folders(asked, tmp_path):
    images = np.random.default_rng(0).integers(256, size=(12, 4, 6), dtype=np.uint8)
    np.savez("flat.npz", X=images.reshape(12, -1), y=np.arange(12) % 2)
    np.savez("stacked.npz", X=images, y=np.arange(12) % 2)
    for row, image in enumerate(images):
        (tmp_path / "scans" / "ab"[row // 6]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"scans/{'ab'[row // 6]}/{row:02}.png")
    assert np.array_equal(asked("flat.npz", "--target", "y", "--image-shape", "4x6")[1], images)
    assert np.array_equal(asked("stacked.npz", "--target", "y")[1], images)
    explainer, X, y, *_ = asked("scans", "--patch-size", 2)
    assert np.array_equal(X, images)
    assert (explainer.patch_size, "".join(y)) == (2, "aaaaaabbbbbb")
    assert asked("scans", "--image-size", "2x3")[1].shape == (12, 2, 3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--target"),
        ("--target lfet", "Did you mean 'left'"),
        ("--target left --budget 99", "Lower it"),
        ("--target left --budget 0", "above 0"),
        ("--target left --include plna", "Did you mean 'plan'"),
        ("--target left --positive maybe", "no class named 'maybe'"),
        ("--target left --task regression", "holds words"),
        ("--target left --method sequential --penalty 1", "--method realx"),
        ("--target left --method realx --band 0.1", "--method sequential"),
        ("--target left --image-shape 3x3", "has 9 values"),
        ("--target left --image-size 3x3", "folder of images"),
        ("--target left --text left", "both the target and the text"),
        ("--target left --json -o -", "standard output"),
    ],
)
def test_bad_options_get_one_message(people, cli, options, words):
    result = cli("explain", people, *options.split())
    assert (result.status, result.out, result.err.count("Error:")) == (2, "", 1)
    assert words in result.err


@pytest.mark.filterwarnings("ignore:Audited the .* rows")
def test_audit_takes_the_held_out_rows_of_an_output_file(summary, folder, people, cli):
    found = cli("audit", people, *QUICK, "--masks", folder / "rows.csv", "--json").json
    assert found["rows"] == summary["scored_rows"]
    assert found["usage"] == pytest.approx(summary["usage"])
    assert found["columns"] == summary["columns"]


def test_python_reads_an_output_file_as_the_command_does(summary, folder, people):
    table = suffice.read_table(people)
    with pytest.warns(suffice.Notice) as notices:
        found = suffice.audit(table.drop("left"), table["left"], folder / "rows.csv", effort=0.1)
    assert any("240 rows that are marked as held out" in str(each.message) for each in notices)
    assert found.usage == pytest.approx(summary["usage"])


@pytest.mark.filterwarnings("ignore:.* holds an explainer")
def test_audit_takes_a_saved_explainer(summary, folder, people, cli):
    options = ["--masks", folder / "model", "--report", "audit.html", "--json"]
    result = cli("audit", people, *QUICK, *options)
    masks = suffice.load(folder / "model").select(pl.read_csv(people).drop("left"))
    assert result.json["mean_features"] == pytest.approx(masks.sum(axis=1).mean())
    assert result.json["leak_finding"][:12] in Path("audit.html").read_text(encoding="utf-8")
    assert "give it new rows" in result.err


def test_audit_catches_a_code_in_shuffled_attributions(people, cli):
    table = pl.read_csv(people)
    left = (pl.col("left") == "yes").cast(float)
    sizes = {"a": 0.1, "[red]b": 0.2, "noise": -left, "plan_gold": 0.25, "plan_basic": 0.25}
    table.select("id", **sizes).reverse().write_csv("shap.csv")
    options = ["--masks", "shap.csv", "--top-k", 1, "--id", "id", "--model-outputs"]
    result = cli("audit", people, *QUICK, *options)
    assert "Leak: the choice of features gives away the model's outputs" in result.out
    assert "their choice leaks" in result.out.splitlines()[0]


def test_masks_find_their_images_by_name():
    table = pl.DataFrame({"image": ["a.png", "b.png"], "class": ["x", "y"]})
    data = Inputs(Examples(np.zeros((2, 1, 2)), table["class"]), table, {})
    masks = pl.DataFrame({"image": ["b.png", "c.png", "a.png"], "p": [0, 1, 1], "q": [1, 1, 0]})
    assert beside_images(data, masks, None).rows() == [(1, 0), (0, 1)]
    with pytest.raises(suffice.InputError, match=r"no mask: 'a\.png'"):
        beside_images(data, masks[:2], None)


@pytest.mark.filterwarnings("ignore:.* holds an explainer")
def test_audit_says_what_is_wrong_with_masks(summary, folder, people, cli):
    np.save("short.npy", np.ones((5, 4)))
    np.save("narrow.npy", np.ones((ROWS, 3)))
    np.save("sizes.npy", np.full((ROWS, 4), 0.5))
    suffice.save(suffice.ColumnSelector(k=1).fit(np.eye(6)), "panel.suffice")
    for options, words in [
        (["short.npy"], "1,200 rows"),
        (["narrow.npy"], "3 columns"),
        (["sizes.npy"], "--top-k"),
        (["absent.csv"], "absent.csv"),
        (["panel.suffice"], "no explainer"),
        ([folder / "model", "--group", "g=a,noise"], "its own features"),
    ]:
        result = cli("audit", people, *QUICK, "--masks", *options)
        assert (result.status, words in result.err) == (2, True), result.err


@pytest.mark.brief_fits
@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_rows_are_numbered_unless_an_identifier_is_asked_for(cli):
    a = np.random.default_rng(0).normal(size=60)
    pl.DataFrame({"ssn": [f"S-{i}" for i in range(60)], "a": a, "y": a > 0}).write_csv("t.csv")
    line = ["explain", "t.csv", "--target", "y", "--method", "flowchart", "--effort", 0.1]
    for extra in [], ["--id", "SSN"]:
        shown = cli(*line, *extra, "--details", "--report", "r.html").out
        assert ("ssn S-" in shown, "ssn S-" in Path("r.html").read_text("utf-8")) == (
            bool(extra),
        ) * 2
