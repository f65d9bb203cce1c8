import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from suffice import InputError, Notice, SequentialExplainer
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples
from suffice.labelled.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:Set aside 'patient_id'. an identifier")


def test_changes_add_up_to_the_prediction(explainer, new):
    X = new[0]
    explanation = explainer.explain(X)
    totals = explanation.baseline + [changes.sum() for changes in explanation.changes]
    np.testing.assert_allclose(totals, explainer.predict_proba(X)[:, 0], atol=1e-9)
    np.testing.assert_array_equal(explanation.decisions, explainer.predict(X))
    for row in range(20):
        assert explanation.values[row] == [X.loc[row, name] for name in explanation.features[row]]
        assert set(explanation.features[row]) == set(X.columns[explanation.masks[row]])
    assert "The chance of ill starts at" in str(explanation[0])
    assert explanation.to_frame("pandas").features[0] == "; ".join(explanation.features[0])


def test_reasons_for_opposite_outcomes_part_the_reveals(explainer, new):
    explanation = explainer.with_budget(4).explain(new[0][:50])
    for row, ill, well in zip(
        explanation, explanation.reasons("ill"), explanation.reasons("well"), strict=True
    ):
        assert {r.feature for r in ill} == {r.feature for r in row.reveals if r.change > 0}
        assert {r.feature for r in well} == {r.feature for r in row.reveals if r.change < 0}
        assert [r.change for r in ill] == sorted((r.change for r in ill), reverse=True)
    assert max(map(len, explanation.reasons(top=1))) == 1


@pytest.mark.filterwarnings("ignore:Column 'sugar' all but restates")
def test_a_pipeline_is_explained_through_the_callers_frame(train, new):
    columns = make_column_transformer((StandardScaler(), ["sugar"]))
    model = make_pipeline(columns, LogisticRegression()).fit(*train)
    explainer = clone(SequentialExplainer(budget=1, model=model, effort=0.2)).fit(train[0])
    explanation = explainer.explain(new[0])
    assert {tuple(names) for names in explanation.features} == {("sugar",)}
    np.testing.assert_array_equal(explanation.model_decisions, model.predict(new[0]))
    np.testing.assert_allclose(explanation.model_predictions, model.predict_proba(new[0])[:, 1])
    differs = explainer.predict(new[0]) != model.predict(new[0])
    np.testing.assert_array_equal(explanation.differs, differs)
    ill = model.predict(new[0]) == "ill"
    assert explanation.agreement()["ill"] == pytest.approx(1 - differs[ill].mean())
    assert min(explanation.agreement().values()) > 0.9


@pytest.mark.filterwarnings("ignore:Column 'pressure' all but restates")
def test_a_function_that_returns_numbers_is_a_regression(train, new):
    explainer = SequentialExplainer(budget=1, model=lambda X: 1e9 + X.pressure, effort=0.4).fit(
        train[0]
    )
    assert explainer.score(new[0], 1e9 + new[0].pressure) > 0.95
    assert not hasattr(explainer, "predict_proba")
    explanation = explainer.explain(new[0][:30])
    assert [bool(r) for r in explanation.reasons("lower")] == [
        c[0] < 0 for c in explanation.changes
    ]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda X: np.zeros(3), r"returned shape \(3,\)"),
        (lambda X: np.column_stack([X.sugar, X.pressure]), "apply a softmax"),
        (lambda X: X.height, "missing or infinite"),
        ("forest", "Give a fitted estimator or a function"),
    ],
)
def test_unusable_model_outputs_are_named(train, model, message):
    with pytest.raises(InputError, match=message):
        SequentialExplainer(model=model).fit(train[0])


def test_rows_without_a_target_are_dropped(train):
    X, y = train
    gappy = pd.Series(y).mask(np.arange(len(y)) % 10 == 0)
    with pytest.warns(Notice, match="Dropped 200 rows"):
        dataset = Dataset.of(Examples(X, gappy.to_frame()), Settings())
    np.testing.assert_array_equal(dataset.kept, np.flatnonzero(gappy.notna()))


def test_validation_rows_come_from_other_subjects(train):
    subjects = np.arange(2000) // 20
    fit, validation = Dataset.of(Examples(*train, subjects), Settings()).split(0)
    assert len(validation) > 0
    assert not set(subjects[fit]) & set(subjects[validation])


def test_giveaway_columns_are_named(train):
    X, y = train
    noise = np.random.default_rng(0).random(len(X))
    X = X.assign(
        copy=(y == "ill") + noise / 10, bill=np.where((y == "ill") & (noise < 0.6), noise, np.nan)
    )
    with pytest.warns(Notice) as caught:
        dataset = Dataset.of(Examples(X, y), Settings())
    gaps, restates = (str(notice.message) for notice in caught.list[-2:])
    assert "Set aside 'copy': a copy of the target" in restates
    assert "gaps in 'bill'" in gaps
    assert dataset.space.features.names[-1] == "bill"
