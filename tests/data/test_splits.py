"""Splits respect classes, subjects and time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suffice import InputError
from suffice.data.splits import Dependence

QUICK = settings(max_examples=60, deadline=None, derandomize=True)
subjects = st.lists(st.integers(0, 9), min_size=2, max_size=40).filter(lambda g: len(set(g)) > 1)


def holdout(n_rows, share, seed, strata=None, **keys):
    return Dependence.of(n_rows, **keys).holdout(share, seed, strata)


def folds(n_rows, count, seed, strata=None, **keys):
    return Dependence.of(n_rows, **keys).folds(count, seed, strata)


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
        Dependence.of(rows, **options).evaluation_splits(0, few_rows=0, n_folds=2, share=0.3)


@QUICK
@given(st.integers(0, 10_000), st.booleans(), st.booleans(), st.booleans())
def test_no_split_parts_a_subject_or_a_copy(seed, has_subjects, has_copies, has_time):
    rng = np.random.default_rng(seed)
    subjects = rng.integers(40, size=120) if has_subjects else None
    copies = np.r_[np.arange(110), rng.integers(110, size=10)] if has_copies else None
    rows = Dependence(120, subjects, copies, rng.random(120) if has_time else None)
    scoring = rows.evaluation_splits(seed, few_rows=1000, n_folds=4, share=0.2)
    for fit, held in [rows.holdout(0.2, seed), *rows.folds(4, seed), rows.halves(seed), *scoring]:
        assert min(len(fit), len(held)) > 0
        for labels in filter(lambda labels: labels is not None, (subjects, copies)):
            assert set(labels[fit]).isdisjoint(labels[held])
    if has_time and not has_copies:
        assert all(rows.time[fit].max() < rows.time[held].min() for fit, held in scoring)


def test_folds_in_time_hold_out_whole_periods():
    time = np.random.default_rng(0).permutation(100)
    periods = [sorted(time[held]) for _, held in folds(100, 4, 0, time=time)]
    assert periods == [list(range(start, start + 25)) for start in (75, 50, 25, 0)]


def test_a_slow_series_gets_fewer_periods_than_noise():
    noise = np.random.default_rng(0).normal(size=(400, 1))
    rows = Dependence.of(400, time=np.arange(400))
    assert len(set(rows.interval_units(series=noise))) == 20
    assert len(set(rows.interval_units(series=noise.cumsum(axis=0)))) == 3
