"""
Keep the columns that rebuild the rest
======================================

With no target, which five of thirty measurements can stand in for them all?
"""

from sklearn.datasets import load_breast_cancer

import suffice
from suffice import plots

X = load_breast_cancer(as_frame=True).data
result = suffice.evaluate(suffice.ColumnSelector(k=5), X)
plots.worst_rebuilt(result)
result

# %%
# Would other tumours have led to the same five?
print(suffice.stability(result.model, X))
