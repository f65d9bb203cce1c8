"""Order heart tests one at a time, and compare that with a two-stage logistic rule.

Usage: python examples/triage.py processed.cleveland.data

The Cleveland heart disease data (Janosi, Steinbrunn, Pfisterer and Detrano, 1988) is in the UCI
repository. The prices below are made up for the example. Each patient is scored by protocols that
were fitted on the other folds.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice

COLUMNS = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num"
CATEGORIES = ["cp", "restecg", "slope", "thal"]
AT_THE_VISIT = ["age", "sex", "cp", "trestbps"]
TESTS = {
    "blood test": ["chol", "fbs"],
    "resting ECG": ["restecg"],
    "exercise test": ["thalach", "exang", "oldpeak", "slope"],
    "fluoroscopy": ["ca"],
    "thallium scan": ["thal"],
}
PRICES = dict(zip(TESTS, [10, 15, 90, 100, 100], strict=True))
BUDGET, CAP, SENSITIVITY = 80, 200, 0.85


def protocol(X, y, new):
    """Return the risk, the decision and the cost of each new patient, test by test."""
    explainer = suffice.SequentialExplainer(
        budget=BUDGET,
        include=AT_THE_VISIT,
        feature_groups=TESTS,
        costs=PRICES,
        max_cost=CAP,
        prerequisites={"thallium scan": "exercise test"},
        sensitivity=SENSITIVITY,
        categorical=CATEGORIES,
    ).fit(X, y)
    explanation = explainer.explain(new)
    return explainer.predict_proba(new)[:, 1], explanation.decisions, explanation.costs


def two_stages(X, y, new):
    """Do the same with one set of tests, for the patients whose first risk is least clear.

    The set is the best by cross-validation, among those that the cap and the prerequisite allow.
    """
    both = pd.get_dummies(pd.concat([X, new]), columns=CATEGORIES, prefix_sep="=", dtype=float)

    def risks(tests):
        wanted = AT_THE_VISIT + [column for test in tests for column in TESTS[test]]
        values = both[[name for name in both if name.split("=")[0] in wanted]].to_numpy()
        model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
        old = cross_val_predict(model, values[: len(X)], y, method="predict_proba")
        return np.r_[old, model.fit(values[: len(X)], y).predict_proba(values[len(X) :])][:, 1]

    first, options = risks([]), []
    for tests in (
        ["exercise test"],
        ["fluoroscopy"],
        ["exercise test", "fluoroscopy"],
        ["exercise test", "thallium scan"],
    ):
        price, clarity = sum(map(PRICES.get, tests)), abs(first - 0.5)
        tested = clarity <= np.quantile(clarity[: len(X)], BUDGET / price)
        options.append((np.where(tested, risks(tests), first), price * tested))
    risk, cost = max(options, key=lambda option: roc_auc_score(y, option[0][: len(X)]))
    threshold = np.quantile(risk[: len(X)][y], 1 - SENSITIVITY)
    return risk[len(X) :], risk[len(X) :] >= threshold, cost[len(X) :]


table = pd.read_csv(sys.argv[1], names=COLUMNS.split(), na_values="?")
patients, ill = table.drop(columns="num"), table["num"].to_numpy() > 0
folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(patients, ill))
print(f"{'':20}  AUROC  sensitivity  specificity  mean cost  most  untested")
for name, method in (("test by test", protocol), ("two-stage logistic", two_stages)):
    results = np.empty((3, len(ill)))
    for fit, held in folds:
        results[:, held] = method(patients.iloc[fit], ill[fit], patients.iloc[held])
    risk, decided, cost = results
    print(
        f"{name:20}  {roc_auc_score(ill, risk):.3f}  {decided[ill].mean():11.0%}  "
        f"{1 - decided[~ill].mean():11.0%}  {cost.mean():9.0f}  {cost.max():4.0f}  "
        f"{np.mean(cost == 0):8.0%}"
    )
