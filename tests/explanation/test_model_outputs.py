from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import suffice
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.labelled.settings import Settings

X = np.random.default_rng(0).normal(size=(1200, 3))
RISKS = expit(2 * X[:, 0])
Y = np.where(np.random.default_rng(1).random(len(X)) < RISKS, "bad", "good")


@pytest.mark.filterwarnings("ignore:Column 'column_1' all but restates")
def test_the_model_and_its_explanation_share_one_cut_off():
    model = LogisticRegression().fit(X, Y)
    explainer = suffice.SequentialExplainer(
        2, model=model, positive="bad", decision_threshold=0.15, effort=0.2
    )
    explanation = explainer.fit(X).explain(X)
    expected = np.where(model.predict_proba(X)[:, 0] >= 0.15, "bad", "good")
    np.testing.assert_array_equal(explanation.model_decisions, expected)
    assert explanation.differs.mean() < 0.03 < np.mean(expected != model.predict(X))
    dataset = Dataset.of(Examples(X, None), explainer)
    np.testing.assert_array_equal(dataset.rows.codes, expected == "good")


@pytest.mark.parametrize("task", ["auto", "classification", "regression"])
def test_a_column_of_probabilities_is_cut_at_the_threshold(task):
    risks = np.where(np.arange(len(X)) < 7, np.nan, RISKS)
    settings = Settings(task=task, decision_threshold=0.8)
    with pytest.warns(suffice.Notice, match="Dropped 7 rows"):
        dataset = Dataset.of(Examples(X, risks), settings, model_outputs=True)
    np.testing.assert_array_equal(dataset.rows.codes, RISKS[7:] >= 0.8)
    np.testing.assert_allclose(dataset.rows.labels[:, 1], RISKS[7:], atol=1e-6)


@pytest.mark.filterwarnings("ignore:Column 'column_1' all but restates")
def test_the_decision_at_a_cut_off_is_what_gets_explained():
    explainer = suffice.SequentialExplainer(1, decision_threshold=0.8, effort=0.2)
    result = suffice.evaluate(explainer, X, RISKS, model_outputs=True)
    assert np.mean(result.model.predict(X) == (RISKS >= 0.8)) > 0.97
    for row in result.details["examples"]:
        assert row["actual"] == (RISKS[int(row["row"].split()[1]) - 1] >= 0.8)
    with pytest.raises(suffice.InputError, match="--model-outputs"):
        explainer.fit(X, RISKS)


def needs_its_own_matrix(rows):
    raise TypeError(f"Expecting data to be a DMatrix object, got: {type(rows)}")


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (SimpleNamespace(predict=needs_its_own_matrix), r"xgboost\.DMatrix\(X\)"),
        (LinearRegression().fit(X, X[:, :2]), r"predict\(X\)\[:, 0\]"),
        (RandomForestClassifier(2).fit(X, X[:, :2] > 0), r"has 2 outputs.*\[:, 0\]"),
    ],
)
def test_a_model_that_does_not_fit_gets_the_right_remedy(model, remedy):
    with pytest.raises(suffice.InputError, match=remedy):
        suffice.SequentialExplainer(1, model=model).fit(X)
