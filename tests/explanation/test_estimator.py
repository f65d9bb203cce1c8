import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice
from suffice import EvalX, RealX, SequentialExplainer


@pytest.mark.parametrize("kind", [EvalX, RealX, SequentialExplainer])
def test_the_task_decides_the_kind_of_estimator(kind):
    assert is_classifier(kind(task="classification"))
    assert is_regressor(kind(task="regression"))
    with pytest.raises(NotFittedError):
        kind().predict(np.zeros((2, 2)))


def test_it_works_in_a_grid_search_and_repeats_with_its_seed():
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X[:, 0] + X[:, 1] > 0
    pipeline = make_pipeline(
        StandardScaler(), SequentialExplainer(task="classification", effort=0.1)
    )
    search = GridSearchCV(
        pipeline, {"sequentialexplainer__budget": [1, 2]}, cv=2, scoring="roc_auc"
    ).fit(X, y)
    assert search.best_params_ == {"sequentialexplainer__budget": 2}
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    again = pipeline.set_params(**search.best_params_).fit(X, y)
    np.testing.assert_array_equal(again.predict_proba(X), search.predict_proba(X))
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert again.predict(X).dtype == bool


def test_a_class_that_fitting_did_not_see_counts_as_wrong(explainer, new):
    X, y = new
    right = explainer.predict(X) == y
    changed = np.where(np.arange(len(y)) < 400, "cured", y).astype(object)
    changed[-50:] = None
    with pytest.warns(suffice.Notice, match="'cured', in 400 rows, which count as wrong"):
        found = explainer.score(X, changed), explainer.decision_report(X, changed).accuracy
    assert found == pytest.approx([right[400:-50].sum() / (len(y) - 50)] * 2)


def test_weights_are_not_taken_for_subjects(train):
    weights = np.random.default_rng(0).random(len(train[1]))
    with pytest.raises(suffice.InputError, match="looks like a weight"):
        suffice.EvalX(ignore="patient_id").fit(*train, groups=weights)
