"""
Catch explanations that cheat
=============================

These masks show one useless column for a yes and another for a no. The audit notices.
"""

import numpy as np

import suffice
from suffice import plots
from suffice.datasets import make_synthetic

X, y, true_masks, risks = make_synthetic("S1", 10_000, random_state=0)
cheating = np.eye(X.shape[1])[np.where(risks > 0.5, 6, 7)]

result = suffice.audit(X, y, cheating, effort=0.3)
plots.leak(result)
result
