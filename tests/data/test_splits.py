"""Splits respect classes, subjects and time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice import InputError
from suffice.data.splits import folds, holdout

QUICK = settings(max_examples=60, deadline=None, derandomize=True)
subjects = st.lists(st.integers(0, 9), min_size=2, max_size=40).filter(lambda g: len(set(g)) > 1)


@QUICK
@given(subjects, st.floats(0.01, 0.99), st.integers(0, 9))
def test_a_holdout_divides_the_rows_and_no_subject(groups, share, seed):
    groups = np.array(groups)
    fit, held = holdout(len(groups), share, seed, groups=groups, strata=np.arange(len(groups)) % 2)
    assert sorted([*fit, *held]) == list(range(len(groups)))
    assert min(len(fit), len(held)) > 0
    assert not set(groups[fit]) & set(groups[held])


@QUICK
@given(subjects, st.integers(2, 6))
def test_folds_hold_out_each_row_once(groups, count):
    groups = np.array(groups)
    splits = folds(len(groups), count, 0, groups=groups)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(len(groups)))
    assert all(len(fit) and not set(groups[fit]) & set(groups[held]) for fit, held in splits)


def test_a_rare_class_in_sorted_rows_is_shared_out():
    y = np.repeat([0, 1], [990, 10])
    held = holdout(1000, 0.2, 0, strata=y)[1]
    assert np.bincount(y[held]).tolist() == [198, 2]
    assert held.tolist() == holdout(1000, 0.2, 0, strata=y)[1].tolist()
    assert held.tolist() != holdout(1000, 0.2, 1, strata=y)[1].tolist()
    assert [y[rows].sum() for _, rows in folds(1000, 5, 0, strata=y)] == [2] * 5


@pytest.mark.parametrize(
    "time",
    [
        [30, 10, 40, 20],
        np.array(["2024-03", "2024-01", "2024-04", "2024-02"], dtype="datetime64[D]"),
        ["13/03/2024", "14/01/2024", "01/04/2024", "28/02/2024"],
    ],
)
def test_the_latest_rows_are_held_out(time):
    assert holdout(4, 0.5, 0, time=time)[1].tolist() == [0, 2]


def test_long_identifiers_stay_apart():
    assert len(folds(4, 4, 0, groups=10**17 + np.arange(4))) == 4


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (1, {}, "too few rows"),
        (3, {"groups": ["a"] * 3}, "only 1 subject"),
        (3, {"groups": [1, 2]}, "2 values for 3 rows"),
        (3, {"time": [1, 1, 1]}, "same time"),
        (3, {"time": [1, None, 2]}, "missing in row 2"),
        (2, {"time": ["early", "late"]}, "a number or a date"),
    ],
)
def test_impossible_splits(rows, options, said):
    with pytest.raises(InputError, match=said):
        holdout(rows, 0.3, 0, **options)
