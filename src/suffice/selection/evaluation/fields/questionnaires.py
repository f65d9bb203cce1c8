"""Short forms: how well each short sum follows its full scale, and how reliable it is."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.selection.covariance.ridge import Ridge
from suffice.selection.covariance.training_set import TrainingSet
from suffice.selection.evaluation.fields.field import Field, Measures, in_turn
from suffice.selection.evaluation.fold_scorer import HeldOutRows
from suffice.selection.short_form import keyed_covariance, keyed_items
from suffice.support.arrays import Array, Index, inverse_deviation


class Questionnaire(Field):
    """A panel that rebuilds the scales of a key."""

    name = "questionnaire"

    def rankings(self, training: TrainingSet, allowed: NDArray[np.bool_]) -> dict[str, Index]:
        """Give each scale in turn the item that correlates most with the rest of that scale."""
        items, weights, covariance = keyed_covariance(training, self.panel.targets_)
        with_total, own = weights * (weights @ covariance), weights**2 * covariance.diagonal()
        rest = with_total.sum(axis=1, keepdims=True) - 2 * with_total + own
        correlations = (with_total - own) * inverse_deviation(own * rest)
        orders = np.argsort(-correlations, axis=1, kind="stable")
        usable = (weights != 0) & allowed[items]
        ranked = [items[order[ok[order]]] for order, ok in zip(orders, usable, strict=True)]
        return {"top item-total correlations": in_turn(ranked)}

    def measurer(self, held: HeldOutRows) -> Callable[[Ridge], Measures]:
        """Each scale is measured on the rows that answer all of its items."""
        items, weights = keyed_items(self.panel.targets_)
        answers = held.rows[:, items]
        complete = ~(np.isnan(answers) @ (weights != 0).T)
        complete &= complete.sum(axis=0) > 2

        def measure(ridge: Ridge) -> Measures:
            r, alpha, scored = np.zeros((3, *complete.shape))
            for s, rows in enumerate(complete.T):
                if rows.any():
                    keyed = weights[s] != 0
                    signed = answers[np.ix_(rows, keyed)] * weights[s, keyed]
                    signed -= signed.mean(axis=0)
                    short = signed[:, np.isin(items[keyed], ridge.dims)]
                    r[rows, s] = _correlation_terms(short.sum(axis=1), signed.sum(axis=1))
                    if short.shape[1] > 1 and short.sum(axis=1).any():
                        alpha[rows, s], scored[rows, s] = _alpha_terms(short), 1
            even = complete / np.maximum(complete.mean(axis=0), 1e-300)  # Scales weigh equally.
            mean_r = (r * even).sum(axis=1, keepdims=True), even.sum(axis=1, keepdims=True)
            return {"mean_r": mean_r, "r": (r, complete * 1.0), "alpha": (alpha, scored)}

        return measure

    def details(self, held: HeldOutRows, chosen: Ridge, listed: Ridge) -> dict[str, Any]:
        found = held.totals(self.measurer(held)(listed))
        return {"scored_r": found["r"], "scored_alpha": found["alpha"]}

    def described(self, training: TrainingSet) -> dict[str, Any]:
        items, full, covariance = keyed_covariance(training, self.panel.targets_)
        short = full * np.isin(items, self.panel.ridge_.dims)
        sums, count = np.vstack([short, full]), len(full)
        moments = sums @ covariance @ sums.T
        variance = np.where(moments.diagonal() > 0, moments.diagonal(), np.nan)
        correlations = moments / np.sqrt(np.outer(variance, variance))
        n_items = np.count_nonzero(sums, axis=1)
        alpha = (1 - sums**2 @ covariance.diagonal() / variance) * n_items
        alpha /= np.where(n_items > 1, n_items - 1, np.nan)
        r = correlations.diagonal(count)
        # Levy's correction: the short sum's error is also part of the full sum, and is taken out.
        overlap = (1 - alpha[:count]) * np.sqrt(variance[:count] / variance[count:])
        return {
            "listed_r": r,
            "corrected_r": r - overlap,
            "listed_alpha": alpha[:count],
            "full_alpha": alpha[count:],
            "full_deviation": np.sqrt(variance[count:]),
            "short_correlations": correlations[:count, :count],
            "full_correlations": correlations[count:, count:],
        }


def _correlation_terms(x: Array, y: Array) -> Array:
    """One term a row, whose mean is the correlation of centred values and whose spread its error.

    This is the correlation plus its influence function.
    """
    x, y = (values / (np.sqrt(np.mean(values**2)) or 1) for values in (x, y))
    return x * y + np.mean(x * y) * (1 - (x**2 + y**2) / 2)


def _alpha_terms(items: Array) -> Array:
    """The same for Cronbach's alpha."""
    apart, together, k = np.square(items).sum(axis=1), items.sum(axis=1) ** 2, items.shape[1]
    ratio = apart.mean() / together.mean()
    return k / (k - 1) * (1 - ratio - (apart - ratio * together) / together.mean())
