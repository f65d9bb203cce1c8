"""The ranking of reasons, on functions whose answers can be worked out."""

import numpy as np
import pytest

from suffice.explanation.reasons import ranking
from suffice.explanation.reasons.ranking import contributions, margins_of, rank
from suffice.labelled.target import decide


def trials(function, X, donors):
    def margins(rows, which, masks):
        return function(np.where(masks, donors[which], X[rows]))

    return margins, X[:, None] != donors


def order_of(function, X, donors, top=4):
    above = np.sign(X[:, None] - donors)
    return rank(*trials(function, X, donors), above, np.zeros(X.shape, dtype=bool), top).order


def test_contributions_to_a_linear_margin_are_exact():
    rng = np.random.default_rng(0)
    X, donors, weights = rng.integers(3, size=(9, 5)), rng.integers(3, size=(7, 5)), np.arange(5)
    margins, changes = trials(lambda Z: Z @ weights * 1.0, X, donors)
    shares = contributions(margins, X @ weights, changes).mean(axis=1)
    np.testing.assert_allclose(shares, (X - donors.mean(axis=0)) * weights, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_contributions_add_up_to_the_fall_in_the_margin(seed):
    rng = np.random.default_rng(seed)
    X, donors, weights = rng.normal(size=(6, 4)), rng.normal(size=(8, 4)), rng.normal(size=(4, 3))

    def function(Z):
        return np.tanh(Z @ weights).prod(axis=1)

    margins, changes = trials(function, X, donors)
    shares = contributions(margins, function(X), changes).mean(axis=1)
    np.testing.assert_allclose(shares.sum(axis=1), function(X) - function(donors).mean())


def test_reasons_are_found_where_no_single_replacement_moves_the_model():
    def either_pair(Z):
        return np.where(Z[:, :2].all(axis=1) | Z[:, 2:4].all(axis=1), 1.0, -1.0)

    (order,) = order_of(either_pair, np.ones((1, 6)), np.zeros((32, 6)))
    assert order[2:].tolist() == [-1, -1]
    assert sorted(order[:2] // 2) == [0, 1]  # One of each pair is what reverses the decision.


def test_a_value_that_few_donors_have_does_not_come_first():
    donors = np.column_stack([np.r_[np.full(4, 40.0), np.zeros(28)], np.full(32, 3.0)])
    (order,) = order_of(lambda Z: 2.5 - Z.sum(axis=1), np.zeros((1, 2)), donors * [1, 0.8])
    assert order.tolist() == [1, 0, -1, -1]


def test_a_value_in_the_rows_favour_or_of_no_weight_is_no_reason():
    X, weights = np.array([[2.0, -1, 5, 5]]), np.array([1, 1, 0, 0.001])
    assert order_of(lambda Z: Z @ weights, X, np.zeros((4, 4))).tolist() == [[0, -1, -1, -1]]


def test_a_wide_table_is_screened_and_worked_through_in_parts(monkeypatch):
    rng = np.random.default_rng(0)
    weights = np.zeros(100)
    weights[[70, 3, 41]] = 4, 2, 1
    X, donors = rng.normal(1, 0.05, (5, 100)), rng.normal(0, 0.05, (32, 100))
    monkeypatch.setattr(ranking, "_MOST_CELLS", 7000)
    assert (order_of(lambda Z: Z @ weights, X, donors) == [70, 3, 41, -1]).all()


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("threshold", [None, 0.2])
def test_a_margin_is_positive_just_where_its_class_is_decided(n_classes, threshold):
    chances = np.random.default_rng(0).dirichlet(np.ones(n_classes), 200)
    for wanted in range(n_classes):
        positive = margins_of(chances, wanted, 1, threshold) > 0
        assert (positive == (decide(chances, 1, threshold) == wanted)).all()
