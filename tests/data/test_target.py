"""A target's task, classes and codes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from suffice import InputError, Notice
from suffice.labelled.target import Target

pytestmark = pytest.mark.filterwarnings("ignore:In column 'y', spellings")

pytestmark = pytest.mark.filterwarnings("ignore:Spellings that differ only in case")

WORDS = ["No", "Yes", None, " yes", "Yes"]


@pytest.mark.parametrize(
    "y",
    [
        WORDS,
        np.array(WORDS)[:, None],
        pd.DataFrame({"y": WORDS}),
        pl.Series(WORDS),
        [0, 1, np.nan, 1, 1],
        pd.Series([False, True, None, True, True], dtype="boolean"),
    ],
)
def test_classes_in_any_container_with_gaps(y):
    target = Target.infer(y)
    assert (target.task, target.positive) == ("classification", 1)
    np.testing.assert_array_equal(target.encode(y), [0, 1, np.nan, 1, 1])


def test_small_whole_numbers_are_classes_unless_the_task_is_stated():
    y = np.arange(50) % 5
    assert Target.infer(y).classes.tolist() == [0, 1, 2, 3, 4]
    assert Target.infer(y, "regression").task == "regression"
    assert Target.infer(np.arange(50)).task == Target.infer(y / 2).task == "regression"
    assert len(Target.infer(np.arange(100) // 2, "classification").classes) == 50


def test_the_positive_class_is_found_in_any_spelling():
    assert Target.infer(WORDS, positive="no").positive == 0
    assert Target.infer([3.0, 6.0, 7.0], positive="6").positive == 1


@pytest.mark.parametrize(
    ("y", "options", "said"),
    [
        (["a", "a", None], {}, "only one class"),
        ([np.nan, np.nan], {}, "no value"),
        ([1.0, np.inf, 2.0], {}, "infinite"),
        (np.eye(3), {}, "one value a row"),
        (WORDS, {"task": "regression"}, "holds words"),
        (WORDS, {"task": "ranking"}, "task is 'ranking'"),
        (WORDS, {"positive": "Yess"}, "Did you mean 'Yes'"),
        (np.linspace(0, 1, 50), {"task": "classification"}, "looks continuous"),
        ([f"id{i}" for i in range(50)], {}, "identifier"),
    ],
)
def test_unusable_targets(y, options, said):
    with pytest.raises(InputError, match=said):
        Target.infer(y, **options)


@pytest.mark.parametrize("labels", [["AA", "Aa", "BB", "NA", "aa"], [10**17, 10**17 + 1]])
def test_declared_classes_stay_themselves(labels):
    for y in (pd.Categorical(labels * 3), pd.Series(labels * 3, dtype="category")):
        target = Target.infer(y, positive=labels[1])
        assert (target.classes.tolist(), target.positive) == (labels, 1)
        assert target.encode(y).tolist() == list(range(len(labels))) * 3


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["AS", "EU", "NA"]])
@pytest.mark.filterwarnings("ignore:Read 'NA' as a category")
def test_genotypes_and_regions_are_classes_without_being_declared(labels):
    assert Target.infer(labels * 3).classes.tolist() == labels


def test_an_na_that_could_be_either_is_refused():
    with pytest.raises(InputError, match="may be a class or a gap"):
        Target.infer(["Europe", "Asia", "NA"] * 9)


def test_a_far_code_in_a_target_is_a_gap():
    y = np.r_[np.linspace(3, 30, 50), -999, -999]
    with pytest.warns(Notice, match="as a gap"):
        assert np.isnan(Target.infer(y).encode(y)).sum() == 2


def test_classes_that_cannot_keep_their_type_are_named():
    with pytest.raises(InputError, match="mixes numbers and text"):
        Target.infer([1, "other", 2, 1])
    with pytest.warns(Notice, match="come back as text"):
        Target.infer(np.array([b"p", b"n"]))


@pytest.mark.parametrize("classes", [["01", "1"], ["1.1", "1.10"]])
def test_two_classes_may_be_equal_as_numbers(classes):
    target = Target.infer(classes * 5)
    assert target.classes.tolist() == classes
    assert target.encode(classes).tolist() == [0, 1]


def test_a_target_too_large_to_square_is_refused():
    with pytest.raises(InputError, match="too large to square"):
        Target.infer([1e200 * i for i in range(20)])
