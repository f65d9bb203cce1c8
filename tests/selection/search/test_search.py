import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice.selection.search import greedy as search
from suffice.selection.search.greedy import choose_columns
from suffice.selection.search.span import Blocks, Factored, Formed, Span

OWNER = np.array([0, 1, 1, 2, 3, 3, 3, 4, -1, 5, 5])


def formed(X, targets):
    cross = X.T @ targets
    return Formed(X.T @ X, cross @ cross.T)


@pytest.mark.parametrize("products", [formed, Factored.of])
@settings(max_examples=15, deadline=None, derandomize=True)
@given(moves=st.lists(st.integers(0, 5), min_size=1, max_size=12))
def test_gains_equal_regressions_after_any_moves(correlated, rebuilt, products, moves):
    X = correlated(40, 11)
    X[:, 5] = X[:, 4] + X[:, 0]  # A block that loses rank once another feature is chosen.
    X -= X.mean(axis=0)
    targets, blocks = X[:, 2:], Blocks(OWNER)
    span = Span(products(X, targets), blocks)

    def truth(features):
        dims = blocks.dims(features) if features else []
        return rebuilt(X, dims, targets) * np.square(targets).sum() if features else 0

    for feature in moves:
        span.remove(feature) if feature in span.chosen else span.add(feature)
    chosen, close = span.chosen, {"abs": 1e-5 * np.square(targets).sum()}
    others = [j for j in range(6) if j not in chosen]
    assert span.rebuilt == pytest.approx(truth(chosen), **close)
    for j in others:
        assert span.gains()[j] == pytest.approx(truth([*chosen, j]) - truth(chosen), **close)
    for batch, losses, gains in span.exchanges(chosen):
        for leaving, loss, row in zip(batch, losses, gains, strict=True):
            rest = [j for j in chosen if j != leaving]
            assert loss == pytest.approx(truth(chosen) - truth(rest), **close)
            for j in others:
                assert row[j] == pytest.approx(truth([*rest, j]) - truth(rest), **close)


@pytest.mark.parametrize("shape", [(200, 40), (25, 60)])
def test_no_single_swap_improves_the_result(correlated, rebuilt, shape):
    X = correlated(*shape, rank=10)
    X -= X.mean(axis=0)
    choice = choose_columns(X, 6)
    order, best = choice.order.tolist(), rebuilt(X, choice.order)
    assert choice.gains.sum() == pytest.approx(best, abs=1e-6)
    for i in range(6):
        rest = order[:i] + order[i + 1 :]
        losses = {j: best - rebuilt(X, [*rest, j]) for j in range(shape[1]) if j not in order}
        assert min(losses.values()) > -1e-6
        assert choice.substitutes[i].tolist() == sorted(losses, key=losses.get)[:3]
        np.testing.assert_allclose(choice.losses[i], sorted(losses.values())[:3], atol=1e-6)


def test_each_prefix_is_the_best_next_step_within_the_panel(correlated, rebuilt):
    X = correlated(100, 30, rank=8)
    X -= X.mean(axis=0)
    order = choose_columns(X, 7).order.tolist()
    for i in range(7):
        assert order[i] == max(order[i:], key=lambda j: rebuilt(X, [*order[:i], j]))


def test_swaps_within_a_shortlist_do_as_well_as_among_all(correlated, rebuilt, monkeypatch):
    X = correlated(80, 2000, rank=15)
    X -= X.mean(axis=0)
    full = rebuilt(X, choose_columns(X, 20).order)
    monkeypatch.setattr(search, "_LARGE_SEARCH", 0)
    assert 1 - rebuilt(X, choose_columns(X, 20).order) < 1.02 * (1 - full)
