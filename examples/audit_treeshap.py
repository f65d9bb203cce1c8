"""Do TreeSHAP's top features carry a prediction, or does their choice give it away?

Usage: python examples/audit_treeshap.py DATA_FOLDER    (needs shap and pandas)
"""

import sys
from pathlib import Path

import pandas as pd
import shap
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

import suffice

NAMES = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)

X = suffice.read_table(Path(sys.argv[1]) / "tables" / "adult.data").to_pandas()
X.columns = NAMES.split()
y = X.pop("income")
X_fit, X_new, y_fit, y_new = train_test_split(X, y, train_size=20_000, random_state=0)

# The model sees one-hot columns. The audit sums their attributions back into each column.
one_hot = pd.get_dummies(X, dtype=float)
model = HistGradientBoostingClassifier(random_state=0).fit(one_hot.loc[X_fit.index], y_fit)
attributions = shap.TreeExplainer(model)(one_hot.loc[X_new.index])

for k in (2, 4):
    print(f"TreeSHAP's top {k}\n{suffice.audit(X_new, y_new, attributions, top_k=k)}\n")

explainer = suffice.SequentialExplainer(budget=4).fit(X_fit, y_fit)
print(f"The sequential explainer\n{suffice.audit(X_new, y_new, explainer)}")
