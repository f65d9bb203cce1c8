"""A user's model gets its own columns, and keeps its own classes and cut-off."""

from types import SimpleNamespace

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier

import suffice
from suffice import Flowchart, InputError

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(500, 3)), columns=["pay rise", "debt", "age"])
Y = (2 * X["pay rise"] - X["debt"] + RNG.logistic(size=500) > 2).astype(int)


def chart(model, X=X, **params):
    return Flowchart(model=model, effort=0.2, **params).fit(X)


@pytest.mark.parametrize(
    "model", [lightgbm.LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1), LogisticRegression()]
)
@pytest.mark.filterwarnings("ignore:Set aside 'loan_id'")
def test_a_model_gets_its_columns_in_its_order(model):
    truth = model.fit(X, Y).predict(X)
    moved = X.iloc[:, ::-1].assign(loan_id=range(500))
    for explainer in chart(model), chart(model, moved):
        assert explainer.explain(moved).model_decisions.tolist() == truth.tolist()
        assert explainer.reason_codes(moved, 1)["loan_id"].tolist() == truth.nonzero()[0].tolist()
    with pytest.raises(InputError, match="fitted on 'debt'"):
        chart(model, X.drop(columns="debt"))


def test_a_function_gets_the_columns_that_it_got_in_fitting():
    frame = pl.from_pandas(X)
    explainer = chart(lambda rows: (rows.to_numpy()[:, 0] > 0).astype(int), frame)
    found = explainer.explain(frame[:, ::-1].with_columns(note=pl.lit("x"))).model_decisions
    assert found.tolist() == (X["pay rise"] > 0).tolist()


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: model.predict])
def test_labels_that_are_floats_are_no_chances(wrap):
    model = RidgeClassifier().fit(X, Y + 1.0)
    first = X[model.predict(X) == 1].iloc[:1]
    assert chart(wrap(model)).explain(first).model_decisions.tolist() == [1]


def test_a_regressor_may_have_an_empty_list_of_classes():
    assert chart(SimpleNamespace(classes_=[], predict=lambda X: X["debt"])).task_ == "regression"


def test_a_model_keeps_its_cut_off_unless_another_is_given(tmp_path):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.15).fit(X, Y)
    explainer = chart(model)
    assert explainer.decision_threshold_ == pytest.approx(0.15, abs=0.005)
    assert explainer.predict(X)[model.predict(X) == 1].mean() > 0.8
    suffice.save(explainer, tmp_path / "model")
    assert suffice.load(tmp_path / "model").decision_threshold_ == explainer.decision_threshold_
    assert chart(model, decision_threshold=0.6).decision_threshold_ == 0.6


def test_a_rule_that_overrides_the_chances_is_followed():
    scores = LogisticRegression().fit(X, Y)
    model = SimpleNamespace(
        classes_=scores.classes_,
        predict_proba=scores.predict_proba,
        predict=lambda X: scores.predict(X) | (X["age"] > 0.5),
    )
    assert chart(model).predict(X)[X["age"] > 0.6].all()


def test_reasons_need_the_decisions_of_the_model_that_is_followed():
    model = LogisticRegression().fit(X, Y)
    bare = chart(model).set_params(model=None)
    with pytest.raises(InputError, match="--model-outputs"):
        bare.reason_codes(X, 1)
    listed = bare.reason_codes(X, 1, model_outputs=model.predict(X))
    assert listed.index.tolist() == model.predict(X).nonzero()[0].tolist()


def test_a_clone_keeps_the_model_and_the_requests_for_metadata():
    model = LogisticRegression().fit(X, Y)
    with sklearn.config_context(enable_metadata_routing=True):
        other = sklearn.clone(Flowchart(model=model).set_fit_request(sample_weight=True))
        assert other.get_metadata_routing().fit.requests["sample_weight"] is True
    assert other.model is model
