"""Rebuild all dimensions from the chosen ones, by ridge regression on their covariance.

Generalised cross-validation sets the penalty. It counts duplicate rows once, although a plain
``fit`` looks for them only in small tables with many duplicates. With missing values, the n rows
count as n·sᵖ. Here s is the average share of rows in which a chosen column and a target both have a
value. The repair of the correlations already shrinks the weights, so p falls from 1 to 0 as the
share of negative eigenvalues rises from none to a half. This is a rule of thumb, chosen on
validation rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from suffice.support.arrays import Array, Index, inverse_deviation

STRENGTHS = np.logspace(-10, 3, 53)
# The chosen columns were picked for fitting these very rows, so each counts for more than one
# degree of freedom. This is the usual guard against generalised cross-validation's overfitting.
_FREEDOM_SPENT = 1.4
_LEAST_REACH = 10  # In standard deviations.
_FEWEST_FOR_SPARSE, _SPARSE_SHARE = 50, 0.04


@dataclass(frozen=True)
class Ridge:
    """A linear map from the centred dimensions ``dims`` to all centred dimensions.

    ``strength`` was added to the diagonal of the chosen dimensions' scaled covariance.
    ``precision`` inverts the result, in the dimensions' own units. A centred input is clipped
    to ``reach``, which no training value exceeds.
    """

    dims: Index
    weights: Array
    precision: Array
    strength: float
    reach: Array | float = np.inf

    def predict(self, chosen: Array) -> Array:
        """Rebuild rows. A gap is first filled from the row's other chosen values.

        That gives what a regression without the missing dimensions would have given.
        """
        bounded = self.filled(chosen)
        rebuilt = _product(bounded, self.weights)
        rebuilt[:, self.dims] = np.where(np.isnan(chosen), bounded, chosen)
        return rebuilt

    def filled(self, chosen: Array) -> Array:
        """Return the inputs as the weights take them: clipped, and with their gaps filled."""
        # A column that hardly varied in training would otherwise throw a whole row far off.
        chosen = np.clip(chosen, -self.reach, self.reach)
        gaps = np.isnan(chosen)
        if not gaps.any():
            return chosen
        filled = np.where(gaps, 0.0, chosen)
        counts = gaps.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * count**2 // 10**6)):
                missing = np.nonzero(gaps[rows])[1].reshape(len(rows), count)
                pull = np.take_along_axis(filled[rows] @ self.precision, missing, axis=1)
                system = self.precision[missing[:, :, None], missing[:, None, :]]
                filled[rows[:, None], missing] = -np.linalg.solve(system, pull[..., None])[..., 0]
        return filled


def _product(chosen: Array, weights: Array) -> Array:
    """Multiply, by a sparse product if most inputs are the centred zeros of indicators."""
    if min(chosen.shape) < _FEWEST_FOR_SPARSE:
        return chosen @ weights
    lowest = chosen.min(axis=0)
    above = chosen - lowest
    if np.count_nonzero(above) > _SPARSE_SHARE * above.size:
        return chosen @ weights
    product = sparse.csr_array(above) @ weights
    product += lowest @ weights
    return product


def fit_ridge(
    dims: Index,
    rows: Array,
    variance: Array,
    importance: Array,
    count: float,
    scaled: bool = True,
    most_error: float = np.inf,
    evidence: float | None = None,
) -> Ridge:
    """Fit the rebuild, choosing its strength by generalised cross-validation.

    ``rows`` holds the covariance of ``dims`` with all dimensions, over ``count`` rows, and
    ``importance`` weighs each dimension's squared error. The penalty is in each dimension's own
    deviations if ``scaled``, and else in their shared unit. Strengths whose training error is
    above ``most_error`` are passed over. With gaps or copies, the rows are worth only
    ``evidence`` complete and independent ones.
    """
    own = variance[dims]
    # A column that is tiny in the shared unit is penalised more, but not lost to rounding.
    scale = inverse_deviation(own if scaled else np.minimum(own.mean(), 1e4 * own))
    values, vectors = np.linalg.eigh(rows[:, dims] * np.outer(scale, scale))
    values = np.maximum(values, 0)
    loadings = (vectors.T * scale) @ rows
    others = importance.copy()
    others[dims] = 0  # Chosen dimensions pass through, whatever the strength.
    inverse = 1 / (values + STRENGTHS[:, None])
    saved = (inverse * (2 - values * inverse)) @ (np.square(loadings) @ others)
    total = others @ variance
    error = np.maximum(total - saved, 1e-14 * total)
    # Below three rows, not even the strongest penalty would leave a degree of freedom.
    evidence = count if evidence is None else max(evidence, min(count, 3))
    freedom = evidence - 1 - _FREEDOM_SPENT * (inverse @ values)
    # With under one residual degree of freedom, the criterion is a ratio of two rounding errors.
    criterion = np.where(freedom >= 1, error / np.maximum(freedom, 1) ** 2, np.inf)
    criterion[error > most_error] = np.inf
    best = int(criterion.argmin())
    weights = (scale[:, None] * vectors * inverse[best]) @ loadings
    weights[:, dims] = np.eye(len(dims))
    root = np.where(scale > 0, scale, 1)[:, None] * vectors * np.sqrt(inverse[best])
    reach = np.sqrt(np.maximum(own, 0) * max(count, _LEAST_REACH**2))
    return Ridge(dims, weights, root @ root.T, float(STRENGTHS[best]), reach)
