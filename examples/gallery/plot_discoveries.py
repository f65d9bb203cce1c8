"""
Find every related column
=========================

Thirty real measurements of tumours hide among 300 columns of noise.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import suffice
from suffice import plots

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(X), 300))).add_prefix("noise ")
diagnosis = y.map({0: "malignant", 1: "benign"}).rename("diagnosis")

found = suffice.RelevanceSelector(fdr=0.05).fit(X.join(noise), diagnosis)
false = [name for name in found.features_ if name in noise]
print(f"{len(found.features_)} found, and the false ones are {false}.")
plots.volcano(found)
