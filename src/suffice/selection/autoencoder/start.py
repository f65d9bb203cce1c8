"""Start the Wu & Cheng network at the columns that the greedy search finds."""

import numpy as np

from suffice.neural.layers import Dense
from suffice.selection.autoencoder.network import Network, code_width
from suffice.selection.scoring import ScaledRows
from suffice.selection.search.greedy import SearchProblem, choose
from suffice.selection.search.products import Factored, Formed
from suffice.selection.search.span import Span
from suffice.selection.tuning import ridge_on
from suffice.support.arrays import Array

_MOST_KNOTS = 6
_ROWS_A_TERM = 10
_MOST_SPLINE_ROWS = 4000
_MOST_SPLINE_VALUES = 20_000_000


def linear_problem(rows: ScaledRows, covariance: Array | None) -> SearchProblem:
    """Ask for the k features from which a linear map best rebuilds the rows."""
    matrix, owner, k = rows.matrix, rows.owner, rows.k
    if covariance is None:
        return SearchProblem.of(Factored.of(matrix, matrix), owner, np.vdot(matrix, matrix), k)
    products = Formed(covariance, covariance @ covariance)
    return SearchProblem.of(products, owner, covariance.trace(), k)


def nonlinear_problem(rows: ScaledRows, rng: np.random.Generator) -> SearchProblem:
    """Ask for the k features from which a piecewise linear model best rebuilds the rows.

    A linear model cannot tell that x gives x² while x² does not give x. So each numeric
    column enters the search together with hinges at its quantiles.
    """
    n_rows, width = rows.matrix.shape
    count = min(n_rows, _MOST_SPLINE_ROWS, max(_MOST_SPLINE_VALUES // (width * _MOST_KNOTS), 100))
    matrix = rows.matrix[rng.choice(n_rows, count, replace=False)]
    knots = int(np.clip(count // (_ROWS_A_TERM * rows.k) - 1, 0, _MOST_KNOTS))
    numeric = np.bincount(rows.owner)[rows.owner] == 1
    levels = np.quantile(matrix[:, numeric], np.linspace(0, 1, knots + 2), axis=0)[1:-1]
    terms = np.hstack([matrix, *(np.maximum(matrix[:, numeric] - level, 0) for level in levels)])
    terms -= terms.mean(axis=0)
    owner = np.concatenate([rows.owner, *[rows.owner[numeric]] * knots])
    targets = terms[:, :width]
    return SearchProblem.of(Factored.of(terms, targets), owner, np.vdot(targets, targets), rows.k)


def greedy_start(rows: ScaledRows, problem: SearchProblem, squared: bool) -> Network:
    """Build the network whose selector is the ridge regression on the rows' ``start``.

    With none, the problem is solved for one. The chosen features score from 2 down to 1, in
    order. The others score up to one half, by what they would add, or 0 if the start is fixed.
    """
    order = choose(problem).order if rows.start is None else rows.start
    gains = Span(problem.products, problem.blocks, order.tolist()).gains().clip(0)
    gains[order] = 0
    scores = 0.5 * np.sqrt(gains / (gains.max() or 1)) * (not rows.fixed)
    scores[order] = np.linspace(2, 1, rows.k)
    ridge, width = ridge_on(rows, order), len(rows.owner)
    code, used = code_width(rows.owner, rows.k), np.arange(len(ridge.dims))
    encoder, decoder = np.zeros((width, code), np.float32), np.zeros((code, width), np.float32)
    encoder[ridge.dims, used] = 1 / scores[rows.owner[ridge.dims]]
    decoder[used] = ridge.weights
    return Network(
        weight=(np.sqrt(scores) if squared else scores).astype(np.float32),
        encoder=Dense(encoder, np.zeros(code, np.float32)),
        decoder=Dense(decoder, np.zeros(width, np.float32)),
        mlp=None,
        owner=rows.owner.astype(np.int32),
        k=rows.k,
        squared=squared,
    )
