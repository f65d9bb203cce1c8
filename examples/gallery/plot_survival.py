"""
Predict the time to an event
============================

In this generated study, age and a marker raise the risk, and many patients leave before a relapse.
"""

import numpy as np
import pandas as pd

import suffice
from suffice import plots

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(400, 5)), columns=["age", "marker", "height", "pulse", "sleep"])
relapse = rng.exponential(24 * np.exp(-0.6 * X["age"] - X["marker"]))
last_visit = rng.uniform(6, 60, len(X))
y = relapse <= last_visit, np.minimum(relapse, last_visit)

result = suffice.evaluate(suffice.SupervisedSelector(k=2), X, y)
plots.survival_curves(result)
result
