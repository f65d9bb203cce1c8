"""
Shorten a questionnaire
=======================

Two generated scales of ten items each are cut to the shortest form that stays reliable.
"""

import numpy as np
import pandas as pd

import suffice
from suffice import plots

rng = np.random.default_rng(0)
traits = np.repeat(rng.normal(size=(600, 2)), 10, axis=1) * rng.uniform(0.4, 1.1, 20)
answers = pd.DataFrame((3 + traits + rng.normal(size=(600, 20))).round().clip(1, 5)).add_prefix("q")
key = {"calm": list(answers)[:10], "tidy": list(answers)[10:]}

result = suffice.evaluate(suffice.ColumnSelector(rebuild=key, min_alpha=0.7), answers)
plots.variance_curve(result)
result

# %%
# The short form opens in any browser, and gives both scores.
suffice.export(result.model, "short_form.html", title="How are you?")
