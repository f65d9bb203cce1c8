"""
Place sensors
=============

Three of twenty generated stations estimate the others, and are scored on later days.
"""

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import rbf_kernel

import suffice
from suffice import plots

rng = np.random.default_rng(0)
places = {f"site {k}": rng.uniform(0, 10, 2) for k in range(20)}
likeness = rbf_kernel([*places.values()], gamma=0.02) + 0.02 * np.eye(20)
readings = pd.DataFrame(rng.multivariate_normal(np.full(20, 15), likeness, 500), columns=[*places])
past, future = readings[:400], readings[400:]

result = suffice.evaluate(suffice.ColumnSelector(k=3), past, time=past.index, coordinates=places)
plots.site_map(result)
print(suffice.score_panel(result.model, future)["finding"])
