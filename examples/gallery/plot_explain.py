"""
Explain each row
================

Most tumours can be told from two or three measurements, though not all from the same ones.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import suffice
from suffice import plots

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X, y = X.filter(like="worst"), y.map({0: "malignant", 1: "benign"}).rename("diagnosis")
X_fit, X_new, y_fit, y_new = train_test_split(X, y, random_state=0)

explainer = suffice.SequentialExplainer(budget=3, positive="malignant").fit(X_fit, y_fit)
explanation = explainer.explain(X_new)
plots.reveal_tree(explanation)
explanation[0]

# %%
# For a new patient, it says what to measure next.
print(explainer.next_feature({"worst radius": 16.5}))

# %%
# The decisions are checked on rows that the explainer has not seen.
explainer.decision_report(X_new, y_new)
