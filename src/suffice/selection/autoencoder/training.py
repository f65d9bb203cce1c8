"""Train the Wu & Cheng network: its start, its solver and its schedule."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from suffice.neural.backend import eqx
from suffice.neural.dense import MLP, Dense
from suffice.neural.training import Batches, Schedule, shuffled_rows, train
from suffice.selection.autoencoder.network import (
    GramLoss,
    Network,
    code_width,
    paper_start,
    rebuild_error,
    row_loss,
)
from suffice.selection.scoring import LEAST_ROWS, ScaledRows, linear_error, ridge_on, split_rows
from suffice.selection.search.greedy import SearchProblem, choose
from suffice.selection.search.span import Factored, Formed, Span
from suffice.support.arrays import Array

PAPER_EPOCHS, PAPER_RATE = 200, 1e-3
# The paper's Keras uses this in Adam.
PAPER_EPSILON = 1e-7

_FINE_TUNING = Schedule(rounds=2, steps=50, learning_rate=1e-3, final_rate=0.01)
_MLP = Schedule(60, 100, learning_rate=1e-2, final_rate=0.05, averaging=0.95, patience=6)
_GRAM_EPOCHS, _GRAM_RATE = 1500, 1e-2
_MOST_GRAM_ROUNDS = 20
_MOST_VALIDATION_ROWS = 5000
_MOST_KNOTS = 6
_ROWS_A_TERM = 10
_MOST_SPLINE_ROWS = 4000
_MOST_SPLINE_VALUES = 20_000_000


@dataclass(frozen=True)
class NetworkSettings:
    """The settings of ``AutoencoderSelector``, checked and with nothing left to choose."""

    greedy: bool
    gram: bool
    nonlinear: bool
    squared: bool
    full_weight: float
    epochs: int | None
    batch_size: int
    learning_rate: float | None


def fit_network(rows: ScaledRows, settings: NetworkSettings) -> tuple[Network, list[float]]:
    """Return the trained network and each round's loss. A greedy start is never made worse."""
    rng, validation = np.random.default_rng(rows.seed), None
    if settings.nonlinear and settings.epochs is None and len(rows.matrix) >= LEAST_ROWS:
        rows, validation = split_rows(rows, min(0.15, _MOST_VALIDATION_ROWS / len(rows.matrix)))
    matrix, covariance = rows.matrix, None
    n_rows, width = matrix.shape
    mean = matrix.mean(axis=0)
    if settings.gram or (settings.greedy and not settings.nonlinear and width <= n_rows):
        centred = matrix if settings.greedy else matrix - mean
        covariance = centred.T @ centred / n_rows
    start = _start(rows, settings, covariance, rng)
    schedule = _schedule(settings, math.ceil(n_rows / settings.batch_size), validation is not None)
    weight = np.asarray(settings.full_weight, np.float32)
    if settings.gram and covariance is not None:
        objective = Batches(GramLoss(_float32(mean), _float32(covariance), weight))
    else:
        loss = eqx.Partial(row_loss, full_weight=weight)
        objective = shuffled_rows(loss, _float32(matrix), settings.batch_size, schedule.steps, rng)
    if validation is not None:
        objective = replace(objective, validate=partial(rebuild_error, rows=_float32(validation)))
    trained = train(start, objective, schedule, label="Training the autoencoder")
    # An exchange that brief tuning makes is as likely to fit the noise, or the filled gaps.
    keeps_columns = settings.epochs is None and settings.learning_rate is None
    worse = settings.greedy and _is_worse(trained.model, start, rows, validation, keeps_columns)
    return start if worse else trained.model, trained.losses


def held_out_error(network: Network, rows: ScaledRows, validation: Array) -> float:
    """The error with which the estimator would rebuild ``validation`` from this network."""
    if network.mlp is None:
        return linear_error(rows, network.ranking()[: rows.k], validation)
    return float(rebuild_error(network, _float32(validation)))


def _start(
    rows: ScaledRows, settings: NetworkSettings, covariance: Array | None, rng: np.random.Generator
) -> Network:
    if settings.greedy:
        problem = (
            nonlinear_problem(rows, rng) if settings.nonlinear else linear_problem(rows, covariance)
        )
        network = greedy_start(rows, problem, settings.squared)
    else:
        network = paper_start(rows.owner, rows.k, settings.squared, rng)
    if not settings.nonlinear:
        return network
    code, width = network.decoder.weight.shape
    hidden = int(np.clip(4 * code, 64, 256))
    # With a last layer of zeros, training starts from the linear decoder.
    return replace(network, mlp=MLP.random(rng, [code, hidden, hidden, width], last_gain=0))


def _schedule(settings: NetworkSettings, batches: int, stops_early: bool) -> Schedule:
    if stops_early:
        schedule = _MLP
    elif settings.greedy and settings.epochs is None:
        schedule = _FINE_TUNING
    elif settings.gram:
        epochs = settings.epochs or _GRAM_EPOCHS
        rounds = max(r for r in range(1, _MOST_GRAM_ROUNDS + 1) if epochs % r == 0)
        rate = PAPER_RATE if settings.epochs else _GRAM_RATE
        schedule = Schedule(rounds, epochs // rounds, rate)
    else:
        schedule = Schedule(settings.epochs or PAPER_EPOCHS, batches, PAPER_RATE)
    rate = settings.learning_rate or schedule.learning_rate
    return replace(schedule, learning_rate=rate, epsilon=PAPER_EPSILON)


def _is_worse(
    trained: Network,
    start: Network,
    rows: ScaledRows,
    validation: Array | None,
    keeps_columns: bool,
) -> bool:
    same = set(trained.ranking()[: rows.k]) == set(start.ranking()[: rows.k])
    if trained.mlp is None and (same or keeps_columns):
        return not same
    scored = rows.matrix[:_MOST_VALIDATION_ROWS] if validation is None else validation
    return held_out_error(trained, rows, scored) > held_out_error(start, rows, scored)


def _float32(values: Array) -> np.ndarray:
    return np.ascontiguousarray(values, dtype=np.float32)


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
