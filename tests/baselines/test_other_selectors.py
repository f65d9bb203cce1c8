"""Inf-FS, PFA, AEFS, AgnoS-S and CAE on data whose right answer is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from suffice import InputError
from suffice.baselines import AEFS, CAE, PFA, AgnoSS, InfFS
from suffice.baselines.autoencoders import distinct_choices
from suffice.baselines.inf_fs import path_sums, rank_dissimilarity


@pytest.fixture
def blocks():
    """Columns 0-3, 4-7 and 8-11 each repeat one source. Columns 12-15 are faint noise."""
    rng = np.random.default_rng(0)
    X = 0.1 * rng.normal(size=(300, 16))
    X[:, :12] += np.repeat(rng.normal(size=(300, 3)), 4, axis=1)
    return X


@pytest.mark.parametrize("decoder", ["linear", "mlp"])
def test_cae_takes_one_column_from_each_block(blocks, decoder):
    selector = CAE(k=3, scale=False, decoder=decoder).fit(blocks)
    assert (selector.selected_ // 4).tolist() == [0, 1, 2]


def test_cae_gives_a_contested_column_to_one_selector():
    logits = np.log([[0.9, 0.01, 0.09], [0.6, 0.3, 0.1]])
    assert_allclose(distinct_choices(logits), [0.9, 0.3, 0])


def test_pfa_takes_one_column_from_each_block(blocks):
    assert (PFA(k=3).fit(blocks[:, :12]).selected_ // 4).tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", [AEFS, AgnoSS])
def test_autoencoders_find_the_sources_among_faint_noise(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 16)) * np.where(np.isin(np.arange(16), [1, 6, 9]), 1, 0.2)
    assert kind(k=3, scale=False).fit(X).selected_.tolist() == [1, 6, 9]


def test_inf_fs_prefers_columns_unlike_the_rest(blocks):
    assert InfFS(k=4).fit(blocks).selected_.tolist() == [12, 13, 14, 15]


@pytest.mark.parametrize("mixing", [0, 0.3, 1])
def test_inf_fs_matches_the_dense_formula(blocks, mixing):
    spread = blocks.std(axis=0)
    unlike = 1 - np.abs(spearmanr(blocks).statistic)
    A = mixing * np.maximum.outer(spread, spread) + (1 - mixing) * unlike
    paths = np.linalg.inv(np.eye(16) - 0.9 * A / np.abs(np.linalg.eigvalsh(A)).max()) - np.eye(16)
    assert_allclose(path_sums(rank_dissimilarity(blocks), spread, mixing), paths.sum(1), rtol=1e-3)


def test_inf_fs_refuses_too_many_columns():
    with pytest.raises(InputError, match="at most 15,000 columns"):
        InfFS(k=1).fit(np.zeros((3, 15_001)))
