"""
Grow a flow chart
=================

A person can follow this rule by hand, and gets the same answer as ``predict``.
"""

from sklearn.datasets import load_wine

import suffice
from suffice import plots

X, y = load_wine(return_X_y=True, as_frame=True)
grape = y.map({0: "Barolo", 1: "Grignolino", 2: "Barbera"}).rename("grape")

chart = suffice.Flowchart(budget=2, max_leaves=5).fit(X, grape)
plots.feature_use(chart.explain(X))
chart
