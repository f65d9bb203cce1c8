"""Settings are tuned on rows that the candidates were not fitted on."""

import numpy as np
import pytest

from suffice import Notice
from suffice.data.splits import Dependence
from suffice.selection.scoring import ScaledRows, tune


def numbered(n_rows):
    matrix = np.arange(n_rows, dtype=float)[:, None]
    return ScaledRows(matrix, np.arange(1), k=1, seed=0, dependence=Dependence(n_rows))


def test_the_least_validation_error_wins_and_ties_go_to_the_first():
    def prepare(fitting, validation):
        assert len(validation) == 10
        assert sorted(np.r_[fitting.matrix, validation].ravel()) == list(range(50))
        return lambda value: abs(value - 2)

    assert tune("penalty", [5, 3, 1], numbered(50), prepare) == 3


def test_too_few_rows_take_the_first_value():
    with pytest.warns(Notice, match="too few rows to tune penalty"):
        assert tune("penalty", [5, 3], numbered(4), None) == 5
