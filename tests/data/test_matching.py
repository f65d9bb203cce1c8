"""Options, frames, matrices and files all find their columns by one rule."""

import numpy as np
import polars as pl
import pytest

from suffice import InputError, Notice
from suffice.data.features import positions
from suffice.data.matching import match_names
from suffice.data.matrices import Matrix
from suffice.data.schema import Schema

VALUES = np.random.default_rng(0).normal(size=(20, 4))
NAMES = ["age", "Body mass", "dose", "site"]


@pytest.mark.parametrize(
    ("wanted", "names", "expected"),
    [
        (["b", "a"], ["a", "b"], [1, 0]),
        (["Body mass"], ["x", " body  MASS"], [1]),
        (["t", "T"], ["T", "t"], [1, 0]),
        (["t", "T"], ["T"], [-1, 0]),
        (["age"], ["Age", "AGE"], [-1]),
        (["Age", "AGE"], ["age"], [-1, -1]),
    ],
)
def test_another_spelling_matches_only_if_it_is_unambiguous(wanted, names, expected):
    assert match_names(wanted, names) == expected


def test_options_take_any_case():
    assert positions(["DOSE", "body mass"], NAMES) == [2, 1]


def test_frames_and_matrices_match_alike():
    schema = Schema.infer(pl.DataFrame(VALUES, NAMES))
    names = ["SITE", "dose", "Body mass", "age"]
    with pytest.warns(Notice, match="Took 'SITE' for 'site'"):
        np.testing.assert_array_equal(schema.codes(pl.DataFrame(VALUES[:, ::-1], names)), VALUES)
    with pytest.warns(Notice, match="Took 'SITE' for 'site'"):
        np.testing.assert_array_equal(schema.codes(Matrix(VALUES[:, ::-1], names)), VALUES)
    with pytest.raises(InputError, match=r"lacks 1 column .*'dose'. Did you mean 'doze'"):
        schema.codes(Matrix(VALUES, ["age", "Body mass", "doze", "site"]))


def test_an_array_has_all_columns_or_those_needed_or_those_not_ignored():
    schema = Schema.infer(VALUES, ignore=0)
    for given in VALUES, VALUES[:, 2:], VALUES[:, 1:]:
        np.testing.assert_array_equal(schema.codes(given, [2, 3]), VALUES[:, 2:])
    with pytest.raises(InputError, match="X has 5 features, but suffice is expecting 4"):
        schema.codes(np.ones((2, 5)))
