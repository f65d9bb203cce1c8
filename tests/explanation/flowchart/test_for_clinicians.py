"""Charts that people can accept: gaps, orders, rare events, prices and their own words."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import suffice
from suffice import Flowchart
from suffice.explanation.explanation import chance_in_words


def patients(count=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(30, 90, count), "scan": rng.normal(size=count)})
    X["sugar"] = rng.integers(2, size=count)
    odds = (X["age"] - 60) / 6 + X["scan"] + 1.5 * X["sugar"] - 1
    return X, pd.Series(rng.random(count) < expit(odds), name="ill").astype(int)


@pytest.mark.filterwarnings("ignore:The gaps in")
def test_telling_gaps_are_a_question_of_their_own():
    rng = np.random.default_rng(0)
    gaps, values = rng.random(1000) < 0.3, rng.normal(size=1000)
    y = (rng.random(1000) < np.where(gaps, 0.9, 0.2)) | (values > 2.4)
    chart = Flowchart().fit(pd.DataFrame({"lipids": np.where(gaps, np.nan, values)}), y)
    assert chart.nodes_[0].question == "lipids is recorded"


def test_ordered_categories_are_cut_where_their_ranks_would_be():
    rng, grades = np.random.default_rng(0), list("GFEDCBA")
    ranks = rng.integers(7, size=1000)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(ranks, grades, ordered=True)})
    chart = Flowchart(max_leaves=2).fit(X, rng.random(1000) < np.where(ranks > 3, 0.8, 0.2))
    assert chart.nodes_[0].question == "grade ≤ D"


def test_an_undersampled_class_keeps_the_charts_detail():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 3))
    y = rng.random(len(X)) < (risk := expit(X[:, 0] + X[:, 1] - 4.5))
    kept = y | (rng.random(len(y)) < 1 / 30)
    chart = Flowchart().fit(X[kept], y[kept], sample_weight=np.where(y[kept], 1, 30))
    chances = chart.predict_proba(X)[:, 1]
    assert roc_auc_score(y, chances) > roc_auc_score(y, risk) - 0.03
    assert chances.mean() == pytest.approx(risk.mean(), rel=0.2)


@pytest.mark.parametrize(
    ("chance", "text"), [(0.00123, "0.12%"), (0.014, "1.4%"), (0.314, "31%"), (0.999, "over 99%")]
)
def test_no_chance_is_rounded_to_a_certainty(chance, text):
    assert chance_in_words(chance) == text


@pytest.mark.parametrize("decide", [{}, {"decision_threshold": 0.2}, {"sensitivity": 0.9}])
def test_no_test_is_bought_that_cannot_change_the_decision(decide):
    X, y = patients()
    free = Flowchart(**decide).fit(X, y)
    priced = Flowchart(costs=[1, 1, 1], **decide).fit(X, y)
    assert (priced.predict(X) == free.predict(X)).all()
    assert priced.cost_ < free.cost_
    tree, decisions = priced.tree_, priced.predict(X)
    for rows, nodes in tree.walk(X.to_numpy(float)):
        for node in np.unique(nodes[tree.spending[nodes] > 0]):
            assert len(set(decisions[rows[nodes == node]])) == 2


@pytest.mark.brief_fits
def test_a_small_tables_chart_has_all_its_rows_and_the_users_words():
    X, y = patients(600)
    wording = {
        "age": {"wording": "How old?", "unit": "years"},
        "scan": {"wording": "Lesion", "unit": "mm"},
        "sugar": {"wording": "Blood sugar", "values": "0=normal; 1=raised"},
        "ill": {"values": {0: "Well", 1: "Ill"}},
    }
    result = suffice.evaluate(Flowchart(effort=0.2), X, y, wording=wording)
    assert result.model.to_text() == Flowchart(effort=0.2).fit(X, y).to_text()
    root = result.summary["chart"]["nodes"][0]
    assert (root["observed"]["rows"], root["held_out"]) == (600, None)
    text, page = result.model.to_text(wording), suffice.report(result).html
    for words in "How old? At most ", " years?", "Blood sugar is normal?", "% chance of Ill":
        assert words in text
        assert words in page
    assert "Blood sugar = raised" in " ".join(row["sentence"] for row in result.details["examples"])
