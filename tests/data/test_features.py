"""Names, groups and costs become positions and arrays."""

import numpy as np
import pytest

from suffice import InputError
from suffice.data.features import Features, positions

NAMES = ["id", "age", "hdl", "ldl", "ecg"]
FEATURES = Features.of(NAMES, [1, 2, 3, 4], {"lipids": ["hdl", "ldl"]})


def test_positions_take_names_numbers_and_masks():
    assert positions(["ecg", 1, "age"], NAMES) == [4, 1]
    assert positions("age", NAMES) == positions(np.int64(1), NAMES) == [1]
    assert positions(np.arange(5) > 2, NAMES) == [3, 4]


def test_a_group_is_one_feature():
    assert FEATURES.names == ("age", "lipids", "ecg")
    assert FEATURES.find(["ldl", "lipids", 4]) == [1, 2]
    masks = np.array([[False, True, True]])
    assert FEATURES.to_columns(masks).tolist() == [[False, False, True, True, True]]


def test_a_group_is_charged_once():
    assert FEATURES.costs({"lipids": 5}).tolist() == [1, 5, 1]
    assert FEATURES.costs({"hdl": 2, "ldl": 3, "ecg": 0}).tolist() == [1, 3, 0]
    assert FEATURES.costs([9, 2, 3, 3, 4]).tolist() == [2, 3, 4]
    assert FEATURES.costs({}).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: positions(5, NAMES), "positions run 0 to 4"),
        (lambda: positions("agee", NAMES), "Did you mean 'age'"),
        (lambda: FEATURES.find("id"), "set aside"),
        (lambda: FEATURES.costs({"age": -1}), "0 or more"),
        (lambda: FEATURES.costs([1, 2]), "2 numbers for 5 columns"),
        (lambda: Features.of(NAMES, range(5), [["age", "hdl"], ["hdl"]]), "in two groups"),
        (lambda: Features.of(NAMES, range(5), {"age": ["hdl"]}), "name of a column"),
    ],
)
def test_mistakes_are_named(call, said):
    with pytest.raises(InputError, match=said):
        call()
