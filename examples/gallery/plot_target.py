"""
Keep the columns that predict
=============================

Which four of ten measurements predict how diabetes progresses, and do they serve both sexes?
"""

from sklearn.datasets import load_diabetes

import suffice
from suffice import plots

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
result = suffice.evaluate(suffice.SupervisedSelector(k=4), X, y, by="sex")
result

# %%
# The chosen columns stand beside all columns and the rivals.
plots.scores(result)

# %%
# The fitted selector predicts from those four alone.
few = result.model.transform(X[:3])
result.model.predict(few)
