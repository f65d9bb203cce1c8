"""Every public estimator goes through scikit-learn's checks."""

import inspect
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils import estimator_checks as checks

import suffice
from suffice import baselines
from suffice.boosting.fitting import boost
from suffice.explanation.one_pass.base import OnePassExplainer
from suffice.neural import training
from suffice.supervised.search import problem

# The checks' tables have constant columns, rare classes and columns that restate the target.
pytestmark = [
    pytest.mark.brief_fits,
    pytest.mark.filterwarnings("ignore::suffice.Notice"),
    pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names"),
]

CLASSIFY = {"task": "classification", "effort": 0.01}
REALX = suffice.RealX(penalty=0.01, **CLASSIFY)
ESTIMATORS = [
    suffice.ColumnSelector(),
    suffice.ColumnSelector(k=1),
    suffice.AutoencoderSelector(k=1, full_weight=0.1, epochs=1),
    suffice.CoreRows(k=1),
    suffice.RelevanceSelector(fdr=0.9),
    suffice.SupervisedSelector(k=1),
    suffice.SupervisedSelector(task="classification"),
    suffice.SupervisedSelector(k=1, task="regression"),
    suffice.EvalX(**CLASSIFY),
    suffice.EvalX(task="regression", effort=0.01),
    suffice.SequentialExplainer(**CLASSIFY),
    suffice.Flowchart(effort=0.01),
    suffice.Flowchart(**CLASSIFY),
    suffice.Flowchart(task="regression", effort=0.01),
    REALX,
    baselines.BaseX(penalty=0.01, **CLASSIFY),
    baselines.INVASE(penalty=0.01, **CLASSIFY),
    baselines.L2X(budget=1, **CLASSIFY),
    baselines.AEFS(k=1, penalty=0.01, steps=1),
    baselines.AgnoSS(k=1, steps=1),
    baselines.CAE(k=1, steps=1),
    baselines.InfFS(k=1, mixing=0.5),
    baselines.LaplacianScore(k=1),
    baselines.MCFS(k=1),
    baselines.NDFS(k=1, rounds=1),
    baselines.PFA(k=1),
    baselines.SPEC(k=1),
    baselines.UDFS(k=1, penalty=1.0, rounds=1),
]
BASELINE_EXPLAINERS = (baselines.BaseX, baselines.INVASE, baselines.L2X)
# scikit-learn applies these to its own transformers, but does not generate them for others.
TRANSFORMER_CHECKS = [
    checks.check_get_feature_names_out_error,
    checks.check_transformer_get_feature_names_out,
    checks.check_transformer_get_feature_names_out_pandas,
    checks.check_set_output_transform,
    checks.check_set_output_transform_pandas,
    checks.check_set_output_transform_polars,
    checks.check_global_output_transform_pandas,
    checks.check_global_set_output_transform_polars,
]
# Training compiles anew for each shape of table, in seconds. So it runs only in the checks that
# judge what was learned. In the others a network keeps its first weights, and boosting grows
# one tree.
NEED_TRAINING = {
    "check_classifiers_classes",
    "check_classifiers_train",
    "check_regressors_train",
}
WEIGHT_WAIVERS = {
    "check_sample_weight_equivalence_on_dense_data": "Weights set how often a row is drawn, so "
    "they equal repeated rows only on average. tests/auditing checks what they teach.",
    "check_sample_weight_equivalence_on_sparse_data": "As for dense data.",
}


def waivers(estimator, check):
    if check == "check_dataframe_column_names_consistency":
        if getattr(estimator, "task", "auto") != "auto":
            reason = "It wants reordered columns refused, and predict matches them by name."
            return [pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)]
    elif check in WEIGHT_WAIVERS:
        return [pytest.mark.skip(reason=WEIGHT_WAIVERS[check])]
    elif check in NEED_TRAINING and isinstance(estimator, BASELINE_EXPLAINERS):
        reason = "Slow. They share fit and predict with RealX, and other tests train them."
        return [pytest.mark.skip(reason=reason)]
    return []


def cases():
    for estimator in ESTIMATORS:
        name = type(estimator).__name__
        more = [checks.check_dataframe_column_names_consistency]
        # transform does not depend on the task, so the classifier's checks cover it.
        if hasattr(estimator, "transform") and not is_regressor(estimator):
            more += TRANSFORMER_CHECKS
        generated = checks.estimator_checks_generator(estimator)
        for instance, check in [*generated, *((estimator, partial(c, name)) for c in more)]:
            marks = waivers(estimator, check.func.__name__)
            yield pytest.param(instance, check, marks=marks, id=f"{name}-{check.func.__name__}")


def no_steps(state, carried, *_):
    return state, carried, 0.0


def best_feature(explainer, logits):
    """Stand in for the threshold, which an untrained selector may never pass."""
    return logits == logits.max(axis=1, keepdims=True)


def one_round(*arrays, settings, **named):
    return boost(*arrays, settings=replace(settings, max_rounds=1), **named)


@pytest.mark.parametrize(("estimator", "check"), list(cases()))
def test_scikit_learn_check(estimator, check, monkeypatch):
    if check.func.__name__ not in NEED_TRAINING:
        monkeypatch.setattr(training, "_compiled_round", lambda: no_steps)
        monkeypatch.setattr(OnePassExplainer, "_chosen", best_feature)
    if not check.func.__name__.endswith("_train"):
        monkeypatch.setattr(problem, "boost", one_round)
    check(clone(estimator))


def test_no_public_estimator_is_left_out():
    public = [getattr(module, name) for module in (suffice, baselines) for name in module.__all__]
    estimators = {cls for cls in public if inspect.isclass(cls) and issubclass(cls, BaseEstimator)}
    assert set(map(type, ESTIMATORS)) == estimators


@pytest.mark.parametrize(
    "estimator",
    [
        suffice.EvalX(**CLASSIFY),
        suffice.SequentialExplainer(**CLASSIFY),
        REALX,
        suffice.Flowchart(),
        suffice.SupervisedSelector(k=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_predictors_match_columns_by_name(estimator):
    """This stands in for the waived check of column names."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    y = (X["a"] > 0).astype(int) + (X["b"] > 0)
    fitted = clone(estimator).fit(X, y)
    assert fitted.feature_names_in_.tolist() == ["a", "b"]
    assert len(set(fitted.predict(X))) > 1
    np.testing.assert_array_equal(fitted.predict(X[["b", "a"]]), fitted.predict(X))
    with pytest.raises(suffice.InputError, match="'b'"):
        fitted.predict(X.rename(columns={"b": "c"}))
