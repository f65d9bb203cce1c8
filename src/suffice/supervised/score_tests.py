"""P-values for sums of terms times a target, whose rows may be weighted and depend on each other.

The variance of a sum is what a shuffled target would give, plus what the rows of one subject, or
neighbours in time, add to it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from suffice.data.matrices import membership
from suffice.labelled.dataset import Dataset
from suffice.labelled.survival import rank_scores
from suffice.support.arrays import Array, Flags, Index, inverse_deviation

_MOST_COMPONENTS = 3
_LEAST_P = 1e-300


def normal_scores(values: NDArray[Any]) -> Array:
    """Replace each column's values by the normal quantiles of their mid-ranks, and gaps by 0."""
    values, count = np.ascontiguousarray(values.T), len(values)
    order = np.argsort(values, axis=1)
    ordered, places = np.take_along_axis(values, order, 1), np.arange(count)
    is_first = np.ones(values.shape, dtype=bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(places * is_first, axis=1)
    ends = np.where(np.roll(is_first, -1, axis=1), places, count)
    last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    if (gaps := np.isnan(ordered)).any():
        known = np.maximum(count - gaps.sum(axis=1, keepdims=True), 1)
        scores = special.ndtri(np.where(gaps, 0.5, (first + last + 1) / (2 * known)))
    else:
        scores = special.ndtri(np.arange(1, 2 * count) / (2 * count))[first + last]
    found = np.empty(values.shape)
    np.put_along_axis(found, order, scores, 1)
    return found.T


@dataclass(frozen=True)
class Probes:
    """Centred columns that stand for the target, each of variance 1, and 0 where it has a gap.

    They are a number's normal scores, a mark for each class, or log-rank scores. ``variances`` has
    what each value would vary by if no feature mattered, and ``names`` says what each is about.
    """

    values: Array
    variances: Array
    names: list[str | None]

    @classmethod
    def of(cls, data: Dataset) -> "Probes":
        """Make those of each single target."""
        values, variances, names = [], [], list[str | None]()
        for each in (singles := data.each_target()):
            target, codes, weights = each.target, each.rows.codes, each.rows.weights
            classes = [target.positive] if len(target.classes) == 2 else range(len(target.classes))
            found = (
                codes[:, None] == np.array(classes) if classes else normal_scores(codes[:, None])
            )
            spread = np.ones(found.shape)
            if target.task == "survival":
                found, spread = (part[:, None] for part in rank_scores(codes, weights))
            found = found - np.average(found, 0, weights)
            found *= inverse_deviation(np.average(found**2, 0, weights))
            spread *= (found**2).mean(axis=0) / np.maximum(spread.mean(axis=0), _LEAST_P)
            both = np.zeros((2, len(data.rows), found.shape[1]))
            both[:, np.isin(data.kept, each.kept)] = found, spread
            values.append(both[0])
            variances.append(both[1])
            labels = [str(target.classes[j]) for j in classes] or [""]
            if len(singles) > 1:
                labels = [f"{target.column.name} = {n}".removesuffix(" = ") for n in labels]
            names += [label or None for label in labels]
        return cls(np.hstack(values), np.hstack(variances), names)


class ScoreTest:
    """Tests terms against the ``probes`` of a data set's target."""

    def __init__(self, data: Dataset, probes: Probes) -> None:
        dependence, count = data.dependence, len(data.rows)
        self._probes, self._weights = probes, data.rows.weights / data.rows.weights.mean()
        self._units = dependence.units
        is_grouped = dependence.n_units < count
        self._members = membership(dependence.units, dependence.n_units) if is_grouped else None
        self._by_time = (
            None if dependence.time is None else np.argsort(dependence.time, stable=True)
        )
        self._periods = data.units(np.arange(count))
        axes = np.linalg.eigh(probes.values.T @ probes.values)[1][:, ::-1][:, :_MOST_COMPONENTS]
        self._components = probes.values @ axes, probes.variances @ axes**2

    def __len__(self) -> int:
        return len(self._weights)

    def centred(self, terms: NDArray[Any], known: NDArray[np.bool_]) -> Array:
        """Centre terms on the rows where they are ``known``, and make them 0 elsewhere."""
        means = self._weights @ (terms * known) / np.maximum(self._weights @ known, _LEAST_P)
        return (terms - means) * known

    def of_terms(self, terms: Array) -> tuple[Array, Index, Array]:
        """Return each term's p-value over all probes, its best probe, and their correlation."""
        terms, probes = terms - self._weights @ terms / len(terms), self._probes
        z_scores, skews, sums = self._standardised(terms, probes.values, probes.variances)
        p_values = 2 * _upper_tail(abs(z_scores), np.sign(z_scores) * skews)
        best, rows = p_values.argmin(axis=1), np.arange(len(p_values))
        count = p_values.shape[1]
        by_simes = (np.sort(p_values, axis=1) * count / np.arange(1, count + 1)).min(axis=1)
        squares = (self._weights @ terms**2) * (self._weights @ probes.values**2)[best]
        return by_simes.clip(_LEAST_P, 1), best, sums[rows, best] * inverse_deviation(squares)

    def of_categories(self, codes: NDArray[Any], seed: int) -> float:
        """Test whether a category's earlier rows foretell its later ones, to pool small effects.

        Units take a random order, and each row's term is the mean probe of those before it.
        """
        unit = np.unique(self._periods, return_inverse=True)[1]
        turn = np.random.default_rng(seed).permutation(unit.max() + 1)[unit]
        level = np.unique(codes, return_inverse=True)[1]
        order = np.lexsort([turn, level])
        keys = (level * len(unit) + turn)[order]
        ends, starts = np.searchsorted(keys, [level * len(unit) + turn, level * len(unit)])
        totals, p_values = np.r_[0, np.cumsum(self._weights[order])], []
        for probe, variances in zip(*(part.T for part in self._components), strict=True):
            sums = np.r_[0, np.cumsum((self._weights * probe)[order])]
            term = (sums[ends] - sums[starts]) / (totals[ends] - totals[starts] + 10)
            z, skew, _ = self._standardised(term[:, None], probe[:, None], variances[:, None])
            p_values.append(_upper_tail(z.clip(0), skew).item() if z > 0 else 1)
        return float(np.clip(min(p_values) * len(p_values), _LEAST_P, 1))

    def of_products(self, terms: Array, partners: Array, barred: Flags) -> tuple[Array, Index]:
        """Test whether a term's correlation with any partner changes with the target.

        Returns its p-value over all the pairs that are not ``barred``, and its best partner.
        """
        weights, rows, found = self._weights, np.arange(terms.shape[1]), []
        for probe, variances in zip(*(part.T for part in self._components), strict=True):
            # Two columns that each follow a skewed target would otherwise seem to interact.
            first, second = (self._apart_from(each, probe) for each in (terms, partners))
            weighted, expected = np.array([weights * probe, weights**2 * variances], np.float32)
            variance = np.maximum(*((first.T**2 * v) @ second**2 for v in (weighted**2, expected)))
            z_scores = abs((first.T * weighted) @ second) / np.sqrt(np.maximum(variance, 1e-12))
            best = np.where(barred, -1, z_scores).argmax(axis=1)
            z_best = z_scores[rows, best].astype(np.float64) * ~barred[rows, best]
            if self._members is not None or self._by_time is not None:
                products = self.centred(first * second[:, best], np.ones(first.shape, bool))
                again = self._standardised(products, probe[:, None], variances[:, None])[0]
                z_best = np.minimum(z_best, abs(again[:, 0]))
            found.append((z_best, best))
        z_scores, partner = map(np.array, zip(*found, strict=True))
        p_values = 2 * special.ndtr(-z_scores.max(axis=0)) * partners.shape[1] * len(found)
        return p_values.clip(_LEAST_P, 1), partner[z_scores.argmax(axis=0), rows]

    def _apart_from(self, terms: Array, probe: Array) -> NDArray[np.float32]:
        """Centre terms, and take out their regression on a probe."""
        weights = self._weights
        slopes = (weights * probe) @ terms / max(weights @ probe**2, _LEAST_P)
        return (terms - weights @ terms / len(terms) - probe[:, None] * slopes).astype(np.float32)

    def _standardised(self, terms: Array, probes: Array, variances: Array) -> tuple[Array, ...]:
        """Return terms x probes z-scores, the skewness of each if it is null, and the sums."""
        count, weights = len(terms), self._weights[:, None]
        weighted, squares = weights * probes, terms**2
        sums, variance = terms.T @ weighted, squares.T @ (weights**2 * variances)
        if np.ptp(weights) > 0:  # Weights may follow the features, or the target.
            by_target = (weighted**2).sum(axis=0) / np.maximum(variances.sum(axis=0), _LEAST_P)
            variance = np.maximum(variance, squares.T @ variances * by_target)
        variance *= count / (count - 1)
        third = np.outer((squares * terms).sum(axis=0), (weighted**3).mean(axis=0))
        excess = np.zeros(sums.shape)
        if self._members is not None:
            excess, between = self._of_units(terms, weighted)
            third = np.where(abs(between) > abs(third), between, third)
        if self._by_time is not None:
            excess += self._of_neighbours(terms, weighted)
        scale = inverse_deviation(np.where(variance > 1e-12, variance + excess, 0))
        return sums * scale, third * scale**3, sums

    def _of_units(self, terms: Array, weighted: Array) -> tuple[Array, Array]:
        """Return the variance that pairs of one unit's rows add, and the units' third moment."""
        members: Any = self._members
        sizes, own, totals = np.bincount(self._units), members @ terms, members @ weighted
        shared = ((totals**2).sum(axis=0) - (weighted**2).sum(axis=0)) / (sizes @ (sizes - 1))
        expected = np.outer((own**2).sum(axis=0) - (terms**2).sum(axis=0), shared)
        seen = np.column_stack(
            [((members @ (terms * each[:, None])) ** 2).sum(axis=0) for each in weighted.T]
        )
        seen -= (terms**2).T @ weighted**2
        third = np.outer((own**3).sum(axis=0), (totals**3).sum(axis=0) / (sizes**3.0).sum())
        # Centring hides one unit's worth of their variance.
        return np.maximum(expected, seen).clip(0) * len(sizes) / max(len(sizes) - 1, 1), third

    def _of_neighbours(self, terms: Array, weighted: Array) -> Array:
        """Return what serial correlation adds: the mean square of the sum over shifts in time."""
        size = fft.next_fast_len(2 * len(terms), real=True)
        first, second = (
            abs(fft.rfft(v[self._by_time], size, axis=0)) ** 2 for v in (terms, weighted)
        )
        independent = np.outer((terms**2).sum(axis=0), (weighted**2).mean(axis=0))
        return (2 * first.T @ second / (size * len(terms)) - independent).clip(0)


def _upper_tail(z_scores: Array, skews: Array) -> Array:
    """Return the chance of a larger z-score, by the gamma law of that skewness if it is heavier."""
    found, heavy = special.ndtr(-z_scores), skews > 0.01
    shape = 4 / skews[heavy] ** 2
    by_gamma = special.gammaincc(shape, shape + z_scores[heavy] * np.sqrt(shape))
    found[heavy] = np.maximum(found[heavy], by_gamma)
    return found
