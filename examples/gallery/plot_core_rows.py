"""
Keep the rows that span the rest
================================

Sums of twenty images of digits rebuild most of any other digit.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import suffice

X = load_digits().data
core = suffice.CoreRows(k=20).fit(X[:1000])
print(f"They rebuild {core.score(X[1000:]):.0%} of the variance of new digits.")

plt.imshow(np.block([[*row] for row in X[core.order_].reshape(4, 5, 8, 8)]), cmap="gray_r")
plt.axis("off")
