import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from suffice.datasets.switches import make_synthetic, selection_rates


@pytest.mark.parametrize(
    ("name", "ceiling", "size"), [("S1", 0.821, 4), ("S2", 0.822, 4), ("S3", 0.903, 5)]
)
def test_the_sets_have_their_known_ceilings(name, ceiling, size):
    _, y, masks, probabilities = make_synthetic(name, 100_000, random_state=0)
    assert roc_auc_score(y, probabilities) == pytest.approx(ceiling, abs=0.005)
    assert masks.sum(axis=1).mean() == pytest.approx(size, abs=0.02)


def test_rates_average_over_rows():
    truth = np.array([[1, 0, 1], [0, 1, 1]], dtype=bool)
    masks = np.array([[1, 1, 1], [0, 0, 0]], dtype=bool)
    assert selection_rates(masks, truth) == pytest.approx({"tpr": 50, "fdr": 100 / 6, "cfsr": 50})
