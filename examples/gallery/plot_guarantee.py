"""
Explain a model, with a guarantee
=================================

A generated lender gets the grounds of its decisions, and reasons for the letters.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import suffice
from suffice import plots

rng = np.random.default_rng(0)
names = ["debt", "late payments", "income", "years in job", "savings"]
X = pd.DataFrame(rng.normal(size=(2500, 5)).round(2), columns=names)
risk = X @ [3, 1.5, -1, -0.3, -0.1] + rng.logistic(size=len(X))
model = LogisticRegression().fit(X, np.where(risk > 1, "decline", "approve"))

explainer = suffice.SequentialExplainer(max_disagreement=0.05, model=model, effort=0.3)
explainer.fit(X[:2000])
plots.feature_use(explainer.explain(X[2000:]))
explainer.guarantee_

# %%
# Each declined applicant gets the reasons that count most against them.
codes = explainer.reason_codes(X[2000:], "decline", top=2)
codes[["reason_1", "direction_1", "reason_2", "direction_2"]].head()
