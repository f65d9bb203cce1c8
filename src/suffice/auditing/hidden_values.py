"""A direct test for a leak: does a row's mask change when the values that it hides do?

If it never does, the mask is a function of the shown values, and adds nothing to them.
"""

import numpy as np

from suffice.explanation.explainer import Explainer
from suffice.labelled.rows import Rows
from suffice.labelled.spaces.space import Masks

# If none of this many masks moves, then with 95% confidence under 0.15% would.
_TRIALS = 2000


def moved_masks(explainer: Explainer, rows: Rows, masks: Masks, rng: np.random.Generator) -> float:
    """Fill in the hidden values from other rows, and return the share of masks that change."""
    tried, donors = (rng.integers(len(rows), size=_TRIALS) for _ in range(2))
    # A sentence's length is known beforehand, so only words that both rows have are exchanged.
    kept = masks[tried] | ~rows.available[tried] | ~rows.available[donors]
    mixed = np.where(explainer.space_.shown_values(kept), rows.values[tried], rows.values[donors])
    return float((explainer._feature_masks(mixed) != masks[tried]).any(axis=1).mean())
