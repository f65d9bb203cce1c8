"""The lemmas of Jethani et al. (2021), as constructions on problems small enough to enumerate."""

from collections import defaultdict
from itertools import combinations, product
from math import comb

import numpy as np
import pytest

ROWS = np.array(list(product([0, 1], repeat=4)))


def log_loss(chances, keys_to_learn_from, key_of_row):
    """Return the log loss of the best predictor that tells rows apart by their keys alone."""
    alike = defaultdict(list)
    for row, keys in enumerate(keys_to_learn_from):
        for key in keys:
            alike[key].append(chances[row])
    best = np.array([np.mean(alike[key], axis=0) for key in key_of_row])
    return -np.sum(chances * np.log(np.where(chances > 0, best, 1))) / len(chances)


def seen(row, mask):
    return tuple((feature, row[feature]) for feature in mask)


def joint_loss(chances, masks):
    """The predictor is trained on the selector's own masks."""
    keys = [seen(row, mask) for row, mask in zip(ROWS, masks, strict=True)]
    return log_loss(chances, [[key] for key in keys], keys)


def evaluator_loss(chances, masks):
    """The predictor is trained on every mask of every row."""
    keys = [seen(row, mask) for row, mask in zip(ROWS, masks, strict=True)]
    return log_loss(chances, [[seen(row, mask) for mask in set(masks)] for row in ROWS], keys)


def test_lemma_1_one_feature_encodes_a_deterministic_label():
    labels = 2 * (ROWS[:, 0] ^ ROWS[:, 1]) + (ROWS[:, 2] ^ ROWS[:, 3])
    chances, masks = np.eye(4)[labels], [(label,) for label in labels]
    assert joint_loss(chances, masks) == pytest.approx(0)
    assert evaluator_loss(chances, masks) == pytest.approx(np.log(4))


def test_lemma_2_joint_training_prefers_to_drop_the_control_flow_feature():
    leaves = [(1,) if row[0] else (2, 3) for row in ROWS]
    risk = np.where(ROWS[:, 0], 0.1 + 0.8 * ROWS[:, 1], 0.2 + 0.3 * (ROWS[:, 2] + ROWS[:, 3]))
    chances, whole = np.column_stack([1 - risk, risk]), [(0, *leaf) for leaf in leaves]
    # The same loss with one feature fewer, so any penalty favours the leaves alone.
    assert joint_loss(chances, leaves) == pytest.approx(joint_loss(chances, whole))
    assert evaluator_loss(chances, whole) == pytest.approx(joint_loss(chances, whole))
    assert evaluator_loss(chances, leaves) > evaluator_loss(chances, whole) + 0.05


@pytest.mark.parametrize(("distinct", "most"), [(5, 1), (6, 2), (11, 2), (15, 3)])
def test_lemma_3_masks_of_j_features_encode_that_many_predictions(distinct, most):
    assert (
        sum(comb(4, j) for j in range(most)) < distinct <= sum(comb(4, j) for j in range(most + 1))
    )
    codes = [mask for size in range(most + 1) for mask in combinations(range(4), size)]
    which = np.arange(len(ROWS)) % distinct
    chances = np.random.default_rng(0).dirichlet(np.ones(3), distinct)[which]
    masks = [codes[k] for k in which]
    assert joint_loss(chances, masks) == pytest.approx(joint_loss(chances, [(0, 1, 2, 3)] * 16))
    assert evaluator_loss(chances, masks) > joint_loss(chances, masks) + 0.01
