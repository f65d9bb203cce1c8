"""
Explain images
==============

A few patches of each digit are enough to read it. The numbers give the order of revealing.
"""

from sklearn.datasets import load_digits

import suffice
from suffice import plots

digits = load_digits()
images, labels = digits.images, digits.target

explainer = suffice.SequentialExplainer(budget=5, patch_size=2, effort=0.3)
explainer.fit(images[:1500], labels[:1500])
print(f"Accuracy on new digits: {explainer.score(images[1500:], labels[1500:]):.0%}")
plots.shown_patches(suffice.report(explainer, images[1500:]))
