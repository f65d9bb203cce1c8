"""One subset for several targets."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score

import suffice
from suffice import Flowchart, InputError, RelevanceSelector, SupervisedSelector


def tables(n_rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 8))).add_prefix("x")
    errors = 0.3 * rng.normal(size=(3, n_rows))
    targets = {
        "price": 1e6 * (X["x0"] + 0.5 * X["x1"] + errors[0]),
        "rate": (1e-3 * (X["x2"] + errors[1])).mask(rng.random(n_rows) < 0.5),
        "kind": np.where(X["x3"] + errors[2] > 0, "flat", "house"),
    }
    return X, pd.DataFrame(targets)


def test_each_target_counts_whatever_its_units_and_gaps():
    X, Y = tables()
    fitted = SupervisedSelector(3).fit(X, Y)
    assert sorted(fitted.features_) == ["x0", "x2", "x3"]
    _, rate, kind = fitted.predict(X).T
    assert r2_score(1e-3 * X["x2"], rate.astype(float)) > 0.95
    assert np.mean(kind == Y["kind"]) > 0.85
    assert fitted.score(X, Y[["kind", "price", "rate"]]) == fitted.score(X, Y)
    assert sorted(RelevanceSelector(0.01).fit(X, Y).features_) == ["x0", "x1", "x2", "x3"]


def test_each_target_has_its_own_held_out_figure():
    X, Y = tables(400)
    result = suffice.evaluate(SupervisedSelector(3), X[:300], Y[:300], test=(X[300:], Y[300:]))
    price, rate, _ = result.model.predict(X[300:]).T
    truth = Y[300:]
    known = truth["rate"].notna()
    found = {each["name"]: each for each in result.summary["by_target"]}
    assert found["price"]["score"] == pytest.approx(r2_score(truth["price"], price), abs=1e-4)
    assert found["rate"]["score"] == pytest.approx(
        r2_score(truth["rate"][known], rate[known]), abs=1e-4
    )
    assert [each["rows"] for each in found.values()] == [100, known.sum(), 100]


def test_several_labels_get_chances():
    X, _ = tables()
    labels = (X[["x1", "x4"]] > 0).to_numpy(int)
    fitted = SupervisedSelector(2).fit(X, labels)
    assert fitted.predict(X).shape == labels.shape
    for chances, truth in zip(fitted.predict_proba(X), labels.T, strict=True):
        assert roc_auc_score(truth, chances[:, 1]) > 0.99


def test_a_users_model_is_fitted_on_the_rows_that_have_each_target():
    X, Y = tables()
    fitted = SupervisedSelector(2, estimator=Ridge()).fit(X, Y[["price", "rate"]])
    known, kept = Y["rate"].notna(), X[["x0", "x2"]]
    expected = Ridge().fit(kept[known], Y["rate"][known]).predict(kept)
    assert fitted.predict(X)[:, 1] == pytest.approx(expected)


def test_what_cannot_be_done_is_refused():
    X, Y = tables()
    with pytest.raises(InputError, match="one target at a time"):
        Flowchart().fit(X, Y)
    with pytest.raises(InputError, match="a column for each of 'price'"):
        SupervisedSelector(1).fit(X, Y).score(X, Y[["price", "rate"]])
