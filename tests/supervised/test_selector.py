"""``SupervisedSelector`` on tables whose useful columns are known."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import suffice
from suffice import InputError, Notice, SupervisedSelector


def clinic(n_rows, seed=0):
    """The risk is U-shaped in "dose", which "echo" nearly repeats, and is higher in one town."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["noise", "dose", "echo"])
    X["echo"] = X["dose"] + 0.2 * X["echo"]
    X["town"] = rng.choice(["Ayr", "Bath", "Cork"], n_rows)
    X["ward"] = np.char.add("w", rng.integers(50, size=n_rows).astype(str))
    risk = 2 * X["dose"] ** 2 + 2 * (X["town"] == "Bath") + 0.3 * rng.normal(size=n_rows)
    gaps = (rng.random(X.shape) < 0.01) & (X.columns != "dose")
    return X.mask(gaps), pd.Series(np.where(risk > 2.5, "ill", "well"))


def sums(n_rows=200):
    """Three columns of falling weight, and a useless one."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 4)), columns=list("abcd"))
    return X, X @ [3, 2, 1.5, 0]


@pytest.fixture(scope="module")
def fitted():
    return SupervisedSelector(positive="ill").fit(*clinic(600))


def test_with_no_k_it_keeps_what_is_needed_and_names_a_substitute(fitted):
    assert fitted.features_ == ["dose", "town"]
    assert fitted.order_.tolist() == fitted.selected_.tolist() == [1, 3]
    assert 0.8 < fitted.curve_[0] < fitted.curve_[1] <= 1
    assert {name: list(others) for name, others in fitted.substitutes_.items()} == {
        "dose": ["echo"],
        "town": [],
    }


def test_it_predicts_from_the_chosen_columns_alone(fitted):
    X, y = clinic(500, seed=1)
    chances = fitted.predict_proba(X)
    assert roc_auc_score(y == "ill", chances[:, 0]) > 0.96
    np.testing.assert_array_equal(fitted.predict_proba(fitted.transform(X)), chances)
    np.testing.assert_array_equal(
        fitted.predict_proba(pl.from_pandas(X[["town", "dose"]])), chances
    )
    assert fitted.score(X, y) == np.mean(fitted.predict(X) == y)


def test_a_threshold_moves_the_decisions_with_no_refit(fitted, tmp_path):
    X = clinic(200, seed=1)[0]
    suffice.save(fitted, tmp_path / "model")
    wary = suffice.load(tmp_path / "model").set_params(decision_threshold=0.05)
    np.testing.assert_array_equal(wary.predict(X) == "ill", fitted.predict_proba(X)[:, 0] >= 0.05)
    assert (wary.predict(X) != fitted.predict(X)).any()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"k": 2, "include": "d"}, ["d", "a"]),
        ({"k": 2, "exclude": "a"}, ["b", "c"]),
        ({"k": 1, "feature_groups": {"panel": ["b", "c"]}, "exclude": "a"}, ["panel"]),
        ({"costs": {"a": 5}, "max_cost": 3}, ["b", "c"]),
        ({"costs": {"d": 2}, "max_cost": 3, "include": "d"}, ["d", "a"]),
    ],
)
def test_constraints_are_kept(arguments, expected):
    X, y = sums()
    chosen = SupervisedSelector(**arguments).fit(X, y)
    assert chosen.features_ == expected
    columns = ["b", "c"] if expected == ["panel"] else sorted(expected)
    assert chosen.get_feature_names_out().tolist() == columns


def test_weights_decide_whose_column_is_chosen():
    X, first = sums()[0], np.arange(200) < 100
    y = np.where(first, X["a"], X["b"])
    for heavy, expected in (first, ["a"]), (~first, ["b"]):
        assert SupervisedSelector(1).fit(X, y, sample_weight=1 + 9 * heavy).features_ == expected


def test_it_says_when_nothing_predicts():
    X, y = sums()[0], np.random.default_rng(1).normal(size=200)
    with pytest.warns(Notice, match="Nothing was found that predicts"):
        chosen = SupervisedSelector().fit(X, y)
    assert not chosen.predicts_
    assert suffice.report(chosen).summary["verdict"] == "nothing_predicts"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 5}, "more than the 4"),
        ({"k": 1, "include": ["a", "b"]}, "Raise k"),
        ({"exclude": list("abcd")}, "No column is left"),
        ({"max_cost": 0.5}, "buys nothing"),
        ({"max_cost": 1, "include": ["a", "b"]}, "alone cost 2"),
        ({"decision_threshold": 0.3}, "for classification"),
    ],
)
def test_impossible_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        SupervisedSelector(**arguments).fit(*sums())


def test_it_works_in_a_pipeline():
    X, y = sums()
    pipeline = clone(make_pipeline(SupervisedSelector(3), LinearRegression())).fit(X, y)
    assert pipeline[-1].coef_ == pytest.approx([3, 2, 1.5])


def test_the_command_and_its_saved_model_do_without_jax(tmp_path):
    X, y = sums(60)
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    code = """
import sys
from suffice.cli.app import run
assert run("select t.csv --target y -k 1 --save m".split()) == run("apply m t.csv".split()) == 0
assert not {"jax", "matplotlib"} & {*sys.modules}
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_names_out_of_an_array_can_be_included():
    X = np.random.default_rng(0).normal(size=(60, 3))
    selector = SupervisedSelector(k=1, include=["x2"]).fit(X, X[:, 0] + X[:, 1] + X[:, 2])
    assert selector.get_feature_names_out().tolist() == ["x2"]
