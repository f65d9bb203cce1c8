"""LS, SPEC, MCFS, NDFS and UDFS find planted clusters, and their kernels match dense formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from suffice import InputError
from suffice.baselines import MCFS, NDFS, SPEC, UDFS, LaplacianScore
from suffice.baselines.row_sparse import local_laplacian, ridge_solver, sparse_projection
from suffice.baselines.spectral import (
    laplacian_scores,
    nearest_rows,
    neighbour_graph,
    normalised,
    smoothest_vectors,
)

PLANTED = [2, 5, 7, 11]
SELECTORS = [
    LaplacianScore(k=4),
    SPEC(k=4, criterion=1),
    SPEC(k=4, criterion=2),
    SPEC(k=4, n_clusters=4),
    MCFS(k=4, n_clusters=3),
    NDFS(k=4, n_clusters=4),
    UDFS(k=4, n_clusters=4, penalty=0.1),
]


def clusters(n_rows=300, n_columns=14, seed=0):
    """Four clusters that differ only in the planted columns, among noise of equal variance."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    centres = np.array([[1, 1, 1, 1], [1, -1, -1, 1], [-1, 1, -1, -1], [-1, -1, 1, -1]])
    X[:, PLANTED] = centres[np.arange(n_rows) % 4] + 0.1 * X[:, PLANTED]
    return X


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_finds_the_columns_that_hold_the_clusters(selector):
    assert selector.fit(clusters()).selected_.tolist() == PLANTED


@pytest.mark.parametrize("selector", SELECTORS[:6], ids=repr)
def test_works_with_more_columns_than_rows(selector):
    X = clusters(60, 90)
    X[:, PLANTED] *= 5
    wide = type(selector)(**{**selector.get_params(), "scale": False})
    assert len(set(wide.fit(X).selected_) & set(PLANTED)) >= 3


def test_too_many_rows_are_refused():
    with pytest.raises(InputError, match="at most 50,000 rows"):
        NDFS(k=1).fit(np.zeros((50_001, 2)))


def test_laplacian_score_matches_its_definition():
    X = clusters(40)
    graph = neighbour_graph(X, 5)
    W = graph.toarray()
    degree = W.sum(axis=1)
    expected = [
        sum(W[i, j] * (f[i] - f[j]) ** 2 / 2 for i, j in np.argwhere(W))
        / (degree @ (f - np.average(f, weights=degree)) ** 2)
        for f in X.T
    ]
    assert graph.nnz <= 2 * 5 * 40
    assert_allclose(laplacian_scores(X, graph), expected)


@pytest.mark.parametrize(("n_parts", "part_rows"), [(1, 400), (3, 250), (9, 20)])
def test_lowest_eigenpairs_match_a_dense_solver_on_a_disconnected_graph(n_parts, part_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_parts * part_rows, 3))
    X[:, 0] += 100 * (np.arange(len(X)) % n_parts)
    graph = neighbour_graph(X, 6)
    laplacian = np.eye(len(X)) - normalised(graph).toarray()
    values, vectors = smoothest_vectors(graph, 5, rng)
    assert_allclose(values, np.linalg.eigvalsh(laplacian)[1:6], atol=1e-7)
    assert_allclose(laplacian @ vectors, vectors * values, atol=1e-5)
    assert_allclose(vectors.T @ vectors, np.eye(5), atol=1e-7)
    assert_allclose(np.sqrt(graph.sum(axis=1)) @ vectors, 0, atol=1e-4)


@given(st.integers(2, 12), st.integers(2, 12), st.integers(0, 1000))
@settings(max_examples=25, deadline=None, derandomize=True)
def test_ridge_solver_solves_tall_and_wide_systems(n_rows, n_columns, seed):
    rng = np.random.default_rng(seed)
    X, b = rng.normal(size=(n_rows, n_columns)), rng.normal(size=(n_columns, 2))
    diagonal = rng.uniform(0.1, 5, n_columns)
    solution = ridge_solver(X)(diagonal)(b)
    assert_allclose((X.T @ X + np.diag(diagonal)) @ solution, b, atol=1e-9)


def test_udfs_local_scatter_matches_a_loop_over_rows():
    X = clusters(30)
    neighbours = nearest_rows(X, 4)[1]
    centring, expected = np.eye(5) - 1 / 5, np.zeros((30, 30))
    for i, others in enumerate(neighbours):
        pick = np.eye(30)[:, [i, *others]]
        local = X.T @ pick @ centring
        inverse = np.linalg.inv(local.T @ local + np.eye(5))
        expected += pick @ centring @ inverse @ centring @ pick.T
    assert_allclose(local_laplacian(X, neighbours).toarray(), expected, atol=1e-12)


def test_udfs_first_round_finds_the_lowest_eigenvectors():
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(30, 6)) * [0.1, 0.2, 1, 2, 3, 4]
    found = sparse_projection(factor, 0.01, rng.normal(size=(6, 2)), rounds=1)
    exact = np.linalg.eigh(factor.T @ factor)[1][:, :2]
    assert_allclose(found @ found.T, exact @ exact.T, atol=1e-8)
