"""The linear half of the predictor: ridge, logistic or Cox regression on a table's terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from suffice.labelled.survival import cox
from suffice.supervised.search.problem import JointRows, SurvivalRows, TreeRows
from suffice.support.arrays import Array, Index

# A term's ``level`` if it is a column's number, or marks its gaps. Other levels are categories.
NUMBER, GAP = -1, -2
# Part of the model format: the most deviations from its mean at which a number counts.
_FARTHEST = 10
_LEAST_LEVEL_ROWS = 3
# Ridge penalties, for each row. The least suits columns as alike as a spectrum's.
_PENALTIES = np.geomspace(1e-7, 100, 19)
# The log loss curves about a sixth as much as the squared error, so its penalty is that much less.
_CURVATURE, _LEAST_LOGISTIC_PENALTY = 1 / 6, 0.1
_NEWTON_STEPS, _LONGEST_STEP = 30, 20
_MOST_VALUES, _LEAST_ROWS = 10_000_000, 5000


@dataclass(frozen=True, eq=False)
class Terms:
    """Turns columns into centred terms: standardised numbers, and marks of gaps and categories.

    Term i reads the column ``source[i]``, and ``level[i]`` says what it takes from it.
    """

    source: Index
    level: Index
    centre: Array
    scale: Array

    @classmethod
    def of(cls, rows: TreeRows) -> "Terms":
        """Find the terms of these rows. Marks share one scale, so that rare ones shrink more."""
        values, weights = rows.values, rows.weights / rows.weights.sum()
        gaps, numeric = np.isnan(values), np.flatnonzero(~rows.categorical)
        gappy = np.flatnonzero(gaps.sum(axis=0) >= _LEAST_LEVEL_ROWS)
        with np.errstate(all="ignore"):
            known = ~gaps[:, numeric]
            numbers = np.where(known, values[:, numeric], 0).astype(np.float64)
            means = np.nan_to_num(weights @ numbers / (weights @ known))
            spread = np.sqrt(weights @ (known * (numbers - means)) ** 2)
        varies = (spread > 1e-12 * abs(means)) & np.isfinite(spread)
        parts: list[tuple[Any, ...]] = [
            (numeric[varies], NUMBER, means[varies], spread[varies]),
            (gappy, GAP, weights @ gaps[:, gappy], 0.5),
        ]
        for j in np.flatnonzero(rows.categorical):
            codes = values[~gaps[:, j], j].astype(np.intp)
            levels = np.flatnonzero(np.bincount(codes) >= _LEAST_LEVEL_ROWS)
            if len(np.unique(values[:, j])) <= 2:
                levels = levels[1:]  # The other level says the same.
            shares = np.bincount(codes, weights[~gaps[:, j]])[levels]
            parts.append((np.full(len(levels), j), levels, shares, 0.5))
        fields = zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __call__(self, values: NDArray[np.floating]) -> Array:
        """Return rows x terms. A gap in a number counts as its mean."""
        terms, marks = values[:, self.source].astype(np.float64), self.level != NUMBER
        if marks.any():
            read, levels = terms[:, marks], self.level[marks]
            terms[:, marks] = np.where(levels == GAP, np.isnan(read), read == levels)
        with np.errstate(over="ignore"):
            terms -= self.centre
            terms /= self.scale
        terms[np.isnan(terms)] = 0
        return terms.clip(-_FARTHEST, _FARTHEST, out=terms)


@dataclass(frozen=True, eq=False)
class Line:
    """Scores that are linear in the terms: a number's mean, or the log odds of each class."""

    terms: Terms
    weights: Array
    intercept: Array

    def predict(self, values: NDArray[np.floating]) -> Array:
        """Return class probabilities, (rows, classes), or means, (rows,)."""
        scores = self._scores(values)
        return scores[:, 0] if scores.shape[1] == 1 else special.softmax(scores, axis=1)

    def _scores(self, values: NDArray[np.floating]) -> Array:
        step = max(1, _MOST_VALUES // max(1, len(self.weights)))
        blocks = np.split(values, range(step, len(values), step))
        # Unlike a matrix product, this gives a row the same sum alone as in a batch.
        sums = [
            np.einsum("ij,jk->ik", np.ascontiguousarray(self.terms(b)), self.weights)
            for b in blocks
        ]
        return np.concatenate(sums) + self.intercept


class Means(Line):
    """A line for each of several numbers."""

    def predict(self, values: NDArray[np.floating]) -> Array:
        return self._scores(values)


def with_terms(rows: TreeRows) -> tuple[TreeRows, Terms, Array]:
    """Return as many of the rows as memory allows, their terms, and the values of those."""
    terms = Terms.of(rows)
    most = max(_MOST_VALUES // max(1, len(terms.source)), _LEAST_ROWS)
    if len(rows) > most:
        # A plain sample keeps the classes' shares, and so the intercept.
        rows = rows.take(np.sort(np.random.default_rng(0).permutation(len(rows))[:most]))
        terms = Terms.of(rows)
    return rows, terms, terms(rows.values)


def fit_line(rows: TreeRows) -> Line:
    """Fit on all columns, with the penalty whose ridge has the least leave-one-out error."""
    rows, terms, design = with_terms(rows)
    weights = rows.weights / rows.weights.mean()
    target, roots = rows.target.reshape(len(rows), -1), np.sqrt(weights)[:, None]
    mean = weights @ target / len(rows)
    axes, squares = _principal_axes(roots * design)
    scores, centred = design @ axes, roots * (target - mean)
    products, leverages = (roots * scores).T @ centred, (roots * scores) ** 2

    def left_out_error(penalty: float) -> float:
        inverse = 1 / (squares + penalty)
        residuals = centred - roots * (scores @ (inverse[:, None] * products))
        room = np.maximum(1 - leverages @ inverse - weights / len(rows), 1e-9)
        return float(((residuals / room[:, None]) ** 2).sum())

    penalty = min(len(rows) * _PENALTIES[::-1], key=left_out_error)
    ridge = products / (squares + penalty)[:, None]
    if isinstance(rows, SurvivalRows):
        return Line(terms, axes @ _like_scores(rows, scores, penalty, ridge), mean)
    if isinstance(rows, JointRows):
        return Means(terms, axes @ ridge, mean)
    if not rows.classifies:
        return Line(terms, axes @ ridge, mean)
    penalty = max(_CURVATURE * penalty, _LEAST_LOGISTIC_PENALTY)
    found = (_logistic if target.shape[1] == 2 else _softmax)(
        scores, squares, target, weights, penalty
    )
    return Line(terms, axes @ found[:-1], found[-1])


def _like_scores(rows: SurvivalRows, design: Array, penalty: float, ridge: Array) -> Array:
    """Fit a Cox model, and give its log hazards the spread of the ``ridge`` of the rank scores.

    On that scale they can be mixed with trees. The ridge's ``penalty`` is converted to the
    partial likelihood's, which curves by the variance of those scores.
    """
    weights = rows.weights / rows.weights.mean()
    penalty *= weights @ rows.target**2 / len(rows)
    found = cox(design, rows.truth, weights, max(penalty, _LEAST_LOGISTIC_PENALTY))[:, None]
    return found * (design @ ridge).std() / ((design @ found).std() or 1)


def _principal_axes(design: Array) -> tuple[Array, Array]:
    """Return the right singular vectors that matter, and the squares of their singular values."""
    wide = design.shape[1] > len(design)
    squares, axes = np.linalg.eigh(design @ design.T if wide else design.T @ design)
    kept = squares > 1e-13 * squares.max(initial=0)
    squares, axes = squares[kept], axes[:, kept]
    return design.T @ axes / np.sqrt(squares) if wide else axes, squares


def _logistic(
    scores: Array, squares: Array, target: Array, weights: Array, penalty: float
) -> Array:
    """Fit the second class's log odds by Newton's method. The last row is the intercept."""
    design, penalties = np.c_[scores, np.ones(len(scores))], np.r_[0 * squares + penalty, 0.01]
    found = np.zeros(len(penalties))
    for _ in range(_NEWTON_STEPS):
        chances = special.expit(design @ found)
        slope = design.T @ (weights * (chances - target[:, 1])) + penalties * found
        curvature = (design.T * weights * chances * (1 - chances)) @ design + np.diag(penalties)
        step = np.linalg.solve(curvature, slope)
        # A long step can overshoot where the classes are nearly separate.
        found -= step / max(1, abs(design @ step).max() / _LONGEST_STEP)
        if slope @ step < 1e-3:
            break
    return np.c_[0 * found, found]


def _softmax(scores: Array, squares: Array, target: Array, weights: Array, penalty: float) -> Array:
    """Fit a softmax on principal components. The last row of the result is the intercept."""
    n_rows, n_classes = target.shape
    penalties = np.r_[np.full(len(squares), penalty), 0][:, None]
    # In these units the loss curves about alike in all directions, so few steps suffice.
    units = 1 / np.sqrt(_CURVATURE * np.r_[squares, n_rows][:, None] + penalties)
    design = np.c_[scores, np.ones(n_rows)] * units.T
    prior = np.log(weights @ target + 0.01)
    weighted, shrinkage = weights[:, None] * target, penalties * units**2

    def loss(flat: Array) -> tuple[float, Array]:
        found = flat.reshape(-1, n_classes)
        logits = design @ found + prior
        logits -= logits.max(axis=1, keepdims=True)
        totals = (odds := np.exp(logits)).sum(axis=1)
        value = weights @ np.log(totals) - np.vdot(weighted, logits)
        slope = design.T @ (odds * (weights / totals)[:, None] - weighted) + shrinkage * found
        return value + np.vdot(shrinkage * found, found) / 2, slope.ravel()

    start, options = np.zeros(len(units) * n_classes), {"maxiter": 80, "gtol": 0.01}
    flat = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    found = units * flat.reshape(-1, n_classes)
    found[-1] += prior
    return found
