"""``Flowchart``: its text is the model, and it keeps to what it is told."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice
from suffice import Flowchart, InputError
from suffice.auditing.leaves import observe_nodes
from suffice.explanation.flowchart.growing import roundest
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples

QUICK = {"effort": 0.2}


def patients(n_rows, seed):
    """Every column matters, the gaps in ``dose`` too, and ``p`` over twenty orders of magnitude."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 90, n_rows),
            "dose": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(5, 2, n_rows).round(1)),
            "p": 10 ** rng.uniform(-20, 0, n_rows),
            "town": rng.choice(["Leeds", "York", "Hull, East", "Bath", None], n_rows),
            "seen": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(9e6, size=n_rows), "s"),
        }
    )
    parts = [X.age > 60, X.dose.isna(), X.dose > 6, X.p < 1e-15, X.seen > "2024-03-01"]
    return X, sum(parts) + X.town.isin(["York", "Hull, East"]) + rng.normal(0, 0.2, n_rows)


def follow(text, row):
    """Read the chart as a person would, knowing nothing of the code."""
    lines, at = text.splitlines(), 0
    while not (leaf := re.search(r"→ (\S+)", lines[at])):
        form = r"(\w+) (≤|is) (.*)\? \(missing: (yes|no)\)"
        name, test, value, if_missing = re.search(form, lines[at]).groups()
        if pd.isna(row[name]):
            yes = if_missing == "yes"
        elif test == "≤":
            yes = row[name] <= (pd.Timestamp if name == "seen" else float)(value)
        else:
            names = [name.strip('"') for name in re.findall(r'"[^"]*"|\w+', value)]
            yes = value == "recorded" or row[name] in names
        at += 1
        place = lines[at].index("├")
        while not yes and lines[at][place] != "└":
            at += 1
    return leaf[1]


@pytest.fixture(scope="module")
def fitted():
    X, y = patients(1500, 0)
    return Flowchart(max_leaves=None, **QUICK).fit(X, y), X, y


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.filterwarnings("ignore:.*(had no gaps in fitting|only whole numbers)")
def test_following_the_text_gives_predict(fitted, classes):
    chart, X, y = fitted
    if classes:
        chart = Flowchart(positive="well", decision_threshold=0.2, **QUICK).fit(
            X, np.where(y > 2.5, "ill", "well")
        )
    text, new = chart.to_text(), patients(300, 1)[0]
    new = new.mask(np.random.default_rng(0).random(new.shape) < 0.1)
    new.loc[:20, "town"] = "Paris"
    for row, (name, value) in enumerate(re.findall(r"(age|dose|p) ≤ (\S+)\?", text)[:50]):
        new.loc[[100 + 2 * row, 101 + 2 * row], name] = float(value), np.nextafter(float(value), 99)
    with pytest.warns(suffice.Notice, match="Paris"):
        predictions = chart.predict(new)
    read = np.array([follow(text, row) for row in new.to_dict("records")], predictions.dtype)
    np.testing.assert_array_equal(read, predictions)
    assert all(f" {name} " in f" {text}" for name in X)


def test_it_finds_the_planted_thresholds(fitted):
    chart = fitted[0]
    assert chart.score(*patients(1000, 2)) > 0.9
    assert "age ≤ 60?" in chart.to_text()


@settings(deadline=None, derandomize=True)
@given(st.integers(-3000, 3000), st.integers(1, 300))
def test_a_threshold_has_the_fewest_digits_that_separate(low, gap):
    def digits(number):
        return len(f"{abs(number):.2f}".replace(".", "").strip("0"))

    found = roundest(low / 100, (low + gap) / 100)
    assert low / 100 <= found < (low + gap) / 100
    assert digits(found) == min(digits(k / 100) for k in range(low, low + gap))


def test_costs_groups_include_and_exclude(fitted):
    _, X, y = fitted
    limits = {"costs": {"tests": 3}, "include": "age", "exclude": "town"}
    chart = Flowchart(3, feature_groups={"tests": ["dose", "p"]}, **limits, **QUICK).fit(X, y)
    masks = pd.DataFrame(chart.select(X), columns=X.columns)
    assert masks.age.all()
    assert not masks.town.any()
    assert masks.dose.equals(masks.p)
    assert 2 < (3 * masks.dose + masks.seen).mean() == pytest.approx(chart.cost_)
    assert chart.cost_ <= 3
    assert chart.n_leaves_ == chart.to_text().count("→") <= 16


def test_one_feature_is_tested_many_times_for_one_payment():
    X = np.random.default_rng(0).uniform(0, 5.9, (600, 3)).round(1)
    y = X[:, 1].astype(int) % 2
    chart = Flowchart(1, **QUICK).fit(X, y)
    assert (chart.n_leaves_, chart.score(X, y)) == (6, 1)
    assert chart.explain(X[:5]).features == [["column_2"]] * 5


def test_noise_gets_no_question():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 10))).assign(code=rng.choice([*"abcdefghijklmno"], 500))
    chart = Flowchart().fit(X.rename(columns=str), rng.random(500) < 0.3)
    assert chart.to_text().startswith("→ False")
    assert chart.explain(X.rename(columns=str)[:2]).features == [[], []]


def test_weights_decide_what_is_learned():
    X = np.random.default_rng(0).normal(size=(600, 2))
    first = np.arange(600) < 200
    chart = Flowchart(1, max_leaves=2, **QUICK)
    chart.fit(X, np.where(first, *X.T) > 0, sample_weight=np.where(first, 20, 1))
    assert chart.to_text().startswith("column_1 ≤")


def test_with_budget_cuts_the_same_tree(fitted):
    chart, X, y = fitted
    smaller = chart.with_budget(2.5)
    assert 2 < smaller.select(X).sum(axis=1).mean() <= 2.5 < chart.cost_
    assert 0.3 < smaller.score(X, y) < chart.score(X, y)


def test_next_feature_walks_as_explain_does(fitted):
    chart, X, _ = fitted
    for row, explained in zip(X[:5].to_dict("records"), chart.explain(X[:5]), strict=True):
        known = {}
        while not (advice := chart.next_feature(known)).enough:
            known[advice.feature] = row[advice.feature]
        assert list(known) == [reveal.feature for reveal in explained.reveals]
        assert (advice.stop, advice.prediction) == ("enough", explained.decision)


def test_an_unobtainable_feature_is_averaged_over(fitted):
    chart, X, y = fitted
    advice = chart.next_feature({}, unobtainable=list(X))
    assert (advice.stop, advice.prediction) == ("unanswered", None)
    first = chart.next_feature({}).feature
    assert chart.next_feature({}, first).prediction == pytest.approx(y.mean(), abs=0.02)
    assert chart.next_feature({}, unobtainable=first).feature not in (first, None)


@pytest.mark.parametrize("classes", [False, True])
def test_the_figures_of_a_leaf_are_those_of_its_rows(classes):
    (X, y), (new, truth) = patients(400, 0), patients(200, 1)
    y, truth = (y > 2, truth > 2) if classes else (y, truth)
    chart = Flowchart(max_leaves=2, **QUICK).fit(X, y)
    first = np.array(
        [
            follow(re.sub("→ ", "→ x", chart.to_text(), count=1), row)[0] == "x"
            for row in new.to_dict("records")
        ]
    )
    found = observe_nodes(chart, Dataset.as_given(Examples(new, truth), chart, chart.space_))[1]
    there = truth[first]
    if classes:
        interval = stats.binomtest(there.sum(), len(there)).proportion_ci(method="wilson")
    else:
        interval = stats.ttest_1samp(there, 0).confidence_interval()
    assert (found.rows, found.value, *found.interval) == pytest.approx(
        (len(there), there.mean(), *interval)
    )
    # Copies of a row are one unit, and so narrow nothing.
    twice = Dataset.as_given(
        Examples(pd.concat([new] * 2), pd.concat([truth] * 2), [*range(200)] * 2),
        chart,
        chart.space_,
    )
    assert observe_nodes(chart, twice)[1].interval == pytest.approx(found.interval)


def test_it_works_in_a_pipeline():
    X = np.random.default_rng(0).normal(size=(200, 3))
    assert (
        make_pipeline(StandardScaler(), Flowchart(**QUICK))
        .fit(X, X[:, 0] > 0)
        .score(X, X[:, 0] > 0)
        == 1
    )


@pytest.mark.parametrize(
    ("arguments", "shape", "message"),
    [({"max_leaves": 1}, (50, 2), "max_leaves is 1"), ({}, (50, 4, 4), "columns of a table")],
)
def test_bad_arguments(arguments, shape, message):
    with pytest.raises(InputError, match=message):
        Flowchart(**arguments).fit(np.random.default_rng(0).random(shape), np.arange(50) % 2)


def test_fitting_saving_applying_and_asking_do_without_jax(tmp_path):
    code = """
import sys, numpy as np, suffice
from suffice.cli.app import run
X = np.random.default_rng(0).normal(size=(100, 2))
suffice.save(suffice.Flowchart(effort=0.2).fit(X, X.sum(axis=1) > 0), "chart")
suffice.apply("chart", X, budget=1)
assert run(["ask", "chart"]) == 0 and "jax" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-c", code], input="2\n2\n", cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Result: y = True" in done.stdout


@pytest.mark.filterwarnings("ignore:.*all but restates the target")
@pytest.mark.parametrize("fitted_on", [np.float32, np.float64])
def test_single_precision_meets_a_threshold_as_its_printed_value_does(fitted_on):
    X = np.random.default_rng(0).integers(10, size=(200, 1)) / 10
    y = X[:, 0] > 0.3
    chart = Flowchart(max_leaves=2, **QUICK).fit(X.astype(fitted_on), y)
    assert chart.nodes_[0].question == "column_1 ≤ 0.3"
    for dtype in (np.float32, np.float64):
        np.testing.assert_array_equal(chart.predict(X.astype(dtype)), y)
