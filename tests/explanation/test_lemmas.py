"""The lemmas of Jethani et al. (2021), on problems small enough to enumerate.

Each builds masks that a jointly trained predictor would read as a code. ``EvalX`` must give
P(y | shown values) all the same, and the audit must measure what the code carries.
"""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import entropy

import suffice

CASES = np.array(list(product([0, 1], repeat=4)))


def masks_of(features):
    return np.array([np.isin(range(4), shown) for shown in features])


def one_feature_encodes_the_label():
    """Lemma 1: four classes, each coded by showing one feature that says nothing of it."""
    labels = 2 * (CASES[:, 0] ^ CASES[:, 1]) + (CASES[:, 2] ^ CASES[:, 3])
    return np.eye(4)[labels], masks_of(labels)


def the_switch_is_dropped():
    """Lemma 2: feature 0 decides which others matter, so the mask gives it away unshown."""
    risk = np.where(CASES[:, 0], 0.1 + 0.8 * CASES[:, 1], 0.2 + 0.3 * CASES[:, 2:].sum(axis=1))
    return np.column_stack([1 - risk, risk]), masks_of((1,) if row[0] else (2, 3) for row in CASES)


def small_masks_encode_many_predictions():
    """Lemma 3: the eleven masks of at most two features code eleven predictions."""
    codes = [mask for size in range(3) for mask in combinations(range(4), size)]
    which = np.arange(len(CASES)) % len(codes)
    chances = np.random.default_rng(0).dirichlet(np.ones(2), len(codes))[which]
    return chances, masks_of(codes[k] for k in which)


def exact(chances, masks, knows_the_mask):
    """Average the chances over the cases that a predictor cannot tell from each."""
    alike = ((CASES[:, None] == CASES) | ~masks[:, None]).all(axis=2)
    if knows_the_mask:
        alike &= (masks[:, None] == masks).all(axis=2)
    return alike @ chances / alike.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    "lemma",
    [one_feature_encodes_the_label, the_switch_is_dropped, small_masks_encode_many_predictions],
)
def test_the_evaluator_ignores_a_code_and_the_audit_measures_it(lemma):
    chances, masks = lemma()
    honest, decoded = exact(chances, masks, False), exact(chances, masks, True)
    leak = entropy(decoded, honest, axis=1).mean()
    assert leak > 0.05
    rng = np.random.default_rng(0)
    case = rng.integers(len(CASES), size=10_000)
    y = (rng.random((len(case), 1)) > chances[case].cumsum(axis=1)).sum(axis=1)

    evaluator = suffice.EvalX(effort=0.2).fit(CASES[case], y)
    assert entropy(honest, evaluator.predict_proba(CASES, masks), axis=1).mean() < 0.005

    result = suffice.audit(CASES[case], y, masks[case], effort=0.2)
    assert result.verdict == "leak"
    assert result.leak == pytest.approx(leak, rel=0.3)
