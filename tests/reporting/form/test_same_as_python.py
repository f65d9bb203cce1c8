"""In a real Chromium, a form asks what ``next_feature`` does, and predicts the same.

Rules that the saved models lack are grafted on to them, which spares fitting more networks.
"""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd
import pytest

import suffice
from suffice.boosting.fitting import TreeSettings, boost
from suffice.explanation.evaluator.tree_blend import TreeBlend
from suffice.explanation.explanation import STOPS
from suffice.explanation.sequential.model import StopRule
from suffice.explanation.sequential.policy import Openings
from suffice.explanation.sequential.prototypes import Prototypes

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")

# Answer as a person would: by a button's label, or by typing. A column that is absent is not known.
INTERVIEWS = """rows => rows.map(row => {
    const interview = new Interview(form), steps = [];
    while (true) {
        const {question, advice} = interview, feature = form.features[advice.next];
        if (!question || question === feature.questions[0])
            steps.push({...advice, next: feature?.wording ?? null});
        if (!question) return steps;
        const text = row[question.name], choice = question.choices.find(c => c.label === text);
        if (text === undefined) interview.answer(DONT_KNOW);
        else if (text === null) interview.answer(MISSING);
        else if (choice) interview.answer(chosenAnswer(question, choice));
        else interview.answer(question.typed ? typedAnswer(question, text) : NONE_OF_THESE);
    }
})"""


def patients(count):
    """Make rows with gaps, far values, an unseen category, and features that cannot be had."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        row = {
            "age": int(rng.integers(10, 100)) * (10 if rng.random() < 0.03 else 1),
            "smoker": str(rng.choice(["never", "former", "now", "pipe"])),
            "hdl": round(rng.normal(1.4, 0.25), 2),
            "ldl": round(rng.normal(3, 0.7), 2),
            "glucose": round(rng.normal(5.5, 0.7), 1),
            "insured": bool(rng.random() < 0.5),
            "seen": str(np.datetime64("2024-01-01") + np.timedelta64(rng.integers(0, 365), "D")),
        }
        draws = zip(row.items(), rng.random(len(row)), strict=True)
        yield {name: None if draw < 0.2 else value for (name, value), draw in draws if draw > 0.1}


def in_browser(tab, rows):
    def text(value):
        return ("Yes" if value else "No") if isinstance(value, bool) else str(value)

    typed = [{k: None if v is None else text(v) for k, v in row.items()} for row in rows]
    return tab.evaluate(INTERVIEWS, typed)


def in_python(explainer, row):
    features, known, unobtainable = explainer.space_.features, {}, []
    while True:
        yield (advice := explainer.next_feature(known, unobtainable))
        if advice.enough:
            return
        columns = features.columns(features.names.index(advice.feature))
        names = [features.column_names[j] for j in columns]
        known |= {name: row[name] for name in takewhile(row.__contains__, names)}
        if not all(name in row for name in names):
            unobtainable.append(advice.feature)


def compare(tab, explainer, rows):
    """Check every step of every row's interview, and return the reasons for stopping."""
    stops = set()
    for row, steps in zip(rows, in_browser(tab, rows), strict=True):
        expected = list(in_python(explainer, row))
        assert [(s["next"], s["stop"]) for s in steps] == [(e.feature, e.stop) for e in expected]
        for step, advice in zip(steps, expected, strict=True):
            assert abs(step["cost"] - advice.cost) < 1e-9
            if advice.prediction is None:
                assert step["estimates"] is None
            elif advice.probabilities is None:
                assert step["decision"] == pytest.approx(advice.prediction, rel=1e-5, abs=1e-5)
            else:
                assert explainer.classes_[step["decision"]] == advice.prediction
                pairs = zip(step["estimates"], advice.probabilities.values(), strict=True)
                assert max(abs(found - chance) for found, chance in pairs) < 1e-5
        stops.add(expected[-1].stop)
    return stops


@pytest.mark.parametrize(
    ("name", "count", "stop"),
    [
        ("version_2/sequential", 500, "enough"),
        ("version_2/flowchart", 150, "exhausted"),
        ("version_3/fixed_order", 60, "enough"),
        ("version_1/sequential", 30, "enough"),
        ("version_1/sequential_regression", 60, "exhausted"),
        ("version_1/command_explain", 60, "max_features"),
    ],
)
def test_saved_models(open_in_each, saved, name, count, stop):
    with open_in_each(model := saved(name)) as tab:
        assert stop in compare(tab, model, list(patients(count)))
        assert set(tab.evaluate("Object.keys(STOPS)")) >= STOPS.keys() - {"confirmed", "extended"}


def test_another_budget(open_in_each, saved):
    model, rows = saved("version_2/sequential"), list(patients(20))
    with open_in_each(model, budget=4) as tab:
        compare(tab, model.with_budget(4), rows)


def test_a_cap_prerequisites_and_an_opening(open_in_each, saved):
    model = saved("version_2/sequential").with_budget(4)
    costs = np.array([0.1, 0.2, 2.7, 1, 1])
    model.constraints_ = replace(
        model.constraints_, costs=costs, max_cost=3.0, prerequisites=((2, 1), (0, 3))
    )
    openings = Openings(np.float32([model.penalty_, 9]), np.int32([4, 1]))
    model.policy_ = replace(model.policy_, openings=openings)
    assert model.next_feature({}).feature == "seen"
    with open_in_each(model) as tab:
        assert compare(tab, model, list(patients(100))) >= {"max_cost", "exhausted"}


@pytest.mark.parametrize("name", ["version_2/sequential", "version_1/sequential_regression"])
def test_the_stop_rule_of_a_guarantee_and_the_trees_for_whole_rows(open_in_each, saved, name):
    model, rows = saved(name), list(patients(150))
    values, used = model.space_.encode(pd.DataFrame(rows)), model.constraints_.included.copy()
    used |= model.constraints_.open
    signal = np.nan_to_num(values[:, 0]) + (values[:, 1] == 1) + np.isnan(values[:, 2])
    regression, columns = model.task_ == "regression", np.flatnonzero(used[model.space_.owner])
    trees = boost(
        values[:, columns],
        signal if regression else np.eye(2)[(signal > 0.5).astype(int)],
        categorical=model.space_.categorical[columns],
        weights=np.ones(len(rows)),
        validation=np.arange(30),
        settings=TreeSettings(max_rounds=20, min_leaf_rows=3),
        seed=0,
    )
    model.tree_blend_ = TreeBlend(trees.forest(), used, columns, 0.4)
    tolerance, level = (1.0, 0.3) if regression else (None, 0.08)
    model.stop_rule_ = StopRule(model.predictor_, np.array([1, 2.0]), tolerance, 0.1, level, True)
    with open_in_each(model) as tab:
        assert compare(tab, model, rows[:80]) >= {"sure", "referred", "exhausted"}


def test_prototypes_in_place_of_the_policys_network(open_in_each, saved):
    model, rng = saved("version_2/sequential"), np.random.default_rng(0)
    source = np.int32([0, 2, 3, 5])
    prototypes = Prototypes(
        source,
        model.space_.owner[source].astype(np.int32),
        np.full(4, -2, np.float32),
        np.float32([4, 4, 3, np.inf]),
        rng.uniform(0.01, 0.99, (3, 5, 4)).astype(np.float32),
        np.log(rng.integers(3, 9, (3, 5))).astype(np.float32),
        np.array(3, np.float32),
    )
    model.policy_ = replace(model.policy_, network=prototypes, openings=None)
    model.threshold_, model.penalty_ = 0.05, 0.01
    rows = list(patients(100))
    with open_in_each(model) as tab:
        compare(tab, model, rows)
    assert len({tuple(step.feature for step in in_python(model, row)) for row in rows}) > 3


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_flow_chart_of_categories_dates_and_gap_codes(open_in_each, task):
    X = pd.DataFrame(rows := list(patients(300)))
    y = X["smoker"].isin(["now", "pipe"]) + 1 * (X["seen"] > "2024-06") + 1 * (X["age"] > 50)
    options = {"include": "hdl", "missing": {"age": [55, 56]}, "costs": {"seen": 2.5}}
    options |= {"decision_threshold": 0.2, "positive": 3} if task == "classification" else {}
    chart = suffice.Flowchart(task=task, effort=0.2, **options).fit(X, y)
    assert all(name in chart.to_text() for name in ["smoker is", "seen ≤", "age ≤"])
    with open_in_each(chart) as tab:
        stops = compare(tab, chart, rows[:120])
    assert stops == {"enough", "exhausted", "incomplete", "unanswered"}


@pytest.mark.parametrize("target", ["saved", "three classes", "a number"])
def test_a_fixed_subset_counts_what_is_not_known_as_missing(open_in_each, saved, target):
    X = pd.DataFrame(rows := list(patients(200)))
    if target == "saved":
        model = saved("version_2/supervised")
        X.loc[[not {"hdl", "ldl"} <= row.keys() for row in rows], ["hdl", "ldl"]] = None
    else:
        y = 1 * (X["age"] > 50) + (X["smoker"] == "never")
        task = "regression" if target == "a number" else "classification"
        model = suffice.SupervisedSelector(2, include=["smoker", "age"], task=task).fit(X, y)
    expected = model.predict(X)[:, None] if target == "a number" else model.predict_proba(X)
    blank = X[[model.schema_.names[j] for j in model.selected_]].isna()
    if target == "saved":  # It has never seen this category, which is then a gap.
        blank["smoker"] |= X["smoker"] == "pipe"
    with open_in_each(model) as tab:
        interviews = in_browser(tab, rows)
    for steps, estimates, is_blank in zip(interviews, expected, blank.all(axis=1), strict=True):
        assert [step["next"] for step in steps] == [*model.features_, None]
        assert all(step["estimates"] is None for step in steps[:-1])
        assert steps[-1]["estimates"] == (None if is_blank else pytest.approx(estimates, abs=1e-6))


def test_a_questionnaire_gives_the_scores_of_estimate(open_in_each, questionnaire):
    result, X = questionnaire
    gappy = X[:40].mask(np.random.default_rng(0).random((40, 12)) < 0.2).assign(q0=X["q0"])
    rows = [{k: None if v != v else int(v) for k, v in r.items()} for r in gappy.to_dict("records")]
    with open_in_each(result.model) as tab:
        found = [steps[-1]["estimates"] for steps in in_browser(tab, rows)]
    np.testing.assert_allclose(found, result.model.estimate(gappy))
