"""What a costed protocol spends, how good its decisions are, and whether its fits agree."""

from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import precision_score

import suffice
from suffice.auditing.checks import compare_fits
from suffice.data.splits import Dependence
from suffice.labelled.dataset import Dataset
from suffice.labelled.held_out import HeldOut
from suffice.labelled.rows import Examples
from suffice.reporting.document import document_of
from suffice.reporting.terminal import print_document

COSTS = {"blood": 0.1, "scan": 20.2, "biopsy": 300}


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 4)), columns=["age", *COSTS])
    return X, (X.age + 2 * X.blood + 2 * X.scan + rng.normal(size=400) > 0).astype(int)


@pytest.fixture(scope="module")
def chart(patients):
    return suffice.Flowchart(15, costs=COSTS, include="age").fit(*(d[:200] for d in patients))


def test_each_row_has_its_cost_only_if_there_are_costs(patients, chart):
    X, y = patients
    explanation, frame = chart.explain(X), suffice.apply(chart, X)
    by_hand = [sum(COSTS.get(name, 0) for name in names) for names in explanation.names]
    assert explanation.costs == pytest.approx(by_hand)
    assert set(frame["cost"]) == {0.1, 20.3}
    assert str(explanation[int(np.argmax(by_hand))]).endswith("It cost 20.30.")
    assert "cost" not in suffice.apply(suffice.Flowchart(2).fit(X, y), X)


def test_predictive_values_and_their_intervals(patients, chart):
    X, y = (part[200:] for part in patients)
    decided, weights = chart.predict(X), np.linspace(1, 3, 200)
    report, weighted = chart.decision_report(X, y), chart.decision_report(X, y, weights)
    for name, label in ("ppv", 1), ("npv", 0):
        expected = precision_score(y, decided, pos_label=label, sample_weight=weights)
        assert getattr(weighted, name) == pytest.approx(expected)
        right = y[decided == label] == label
        wilson = stats.binomtest(right.sum(), len(right)).proportion_ci(method="wilson")
        assert getattr(report, f"{name}_interval") == pytest.approx(tuple(wilson))
    again = np.repeat(np.arange(200), 5)
    repeated = chart.decision_report(X.iloc[again], y.iloc[again], groups=again)
    assert repeated.sensitivity_interval == pytest.approx(report.sensitivity_interval)


def test_fits_are_compared_on_the_rows_that_one_of_them_did_not_see(patients):
    X, y = patients
    dataset, splits = (
        Dataset.of(Examples(X, y), suffice.Flowchart()),
        Dependence(len(X)).folds(3, 0),
    )
    fitted = [
        suffice.Flowchart(2, exclude=barred)._fit_encoded(dataset, train)
        for barred, (train, _) in zip(["scan", "scan", "blood"], splits, strict=True)
    ]
    folds = [
        SimpleNamespace(explainer=chart, masks=chart.select(X)[held])
        for chart, (_, held) in zip(fitted, splits, strict=True)
    ]
    found = compare_fits(HeldOut(dataset, splits, folds, 0))
    alike = [
        (fitted[a].predict(X) == fitted[b].predict(X))[splits[a][1]]
        for a, b in permutations(range(3), 2)
    ]
    assert found.first_features == ["blood", "blood", "scan"]
    assert found.same_first == pytest.approx(1 / 3, abs=0.005)
    assert found.same_decision == pytest.approx(np.concatenate(alike).mean())
    assert compare_fits(HeldOut(dataset, splits[:1], folds[:1], 0)) is None


@pytest.mark.brief_fits
def test_the_headline_and_the_baselines_give_the_money_spent(patients, capsys):
    X, y = patients
    explainer = suffice.SequentialExplainer(15, costs=COSTS, include="age", effort=0.05)
    result = suffice.evaluate(explainer, X[:300], y[:300], test=(X[300:], y[300:]))
    summary, spent = result.summary, result.model.explain(X[300:]).costs
    assert summary["mean_cost"] == pytest.approx(spent.mean())
    interval = stats.ttest_1samp(spent, 0).confidence_interval()
    assert summary["cost_interval"] == pytest.approx(list(interval))
    assert summary["full_cost"] == pytest.approx(320.3)
    fixed = sum(COSTS.get(name, 0) for name in summary["fixed_features"])
    assert summary["fixed_cost"] == pytest.approx(fixed)
    assert 0 < summary["flowchart_cost"] < 21
    assert 0.8 * summary["mean_cost"] < summary["random_cost"] <= summary["mean_cost"]
    (point,) = (point for point in summary["curve"] if point["budget"] == 15)
    assert point["mean_cost"] == pytest.approx(spent.mean())
    print_document(document_of(summary), details=True)
    for text in capsys.readouterr().out, suffice.report(result).html:
        assert f"at a mean cost of {spent.mean():.2f}," in text
        assert "Mean cost" in text
        assert "Negative predictive value" in text


@pytest.mark.brief_fits
@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_a_budget_of_0_is_not_compared_with_itself(patients):
    asked = suffice.Flowchart(0, include="blood", sensitivity=0.8, effort=0.1)
    summary = suffice.evaluate(asked, *patients).summary
    assert summary["fixed_finding"] == "Every row shows the same 1 feature (blood)."
    assert summary["cautions"] == []
    assert "first choice" not in summary["fits_finding"]
    assert "at each fold's own threshold" in summary["decisions_finding"]
