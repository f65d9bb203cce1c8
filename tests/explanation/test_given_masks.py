from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from suffice import InputError
from suffice.explanation.given_masks.read import read_masks
from suffice.explanation.settings import Settings, fit_space


@pytest.fixture(scope="module")
def case(new):
    X = new[0]
    masks = pd.DataFrame(np.random.default_rng(0).random((len(X), 6)) < 0.4, columns=X.columns[1:])
    return X, fit_space(X, Settings()), masks


def test_every_spelling_of_masks_reads_alike(case, tmp_path):
    X, space, masks = case
    with_id = masks.assign(patient_id=X.patient_id).sample(frac=1, random_state=0)
    with_id.to_csv(tmp_path / "masks.csv", index=False)
    listed = ["; ".join(masks.columns[row]) for row in masks.to_numpy()]
    for given in [
        masks.to_numpy(),
        masks.to_numpy().astype(int).tolist(),
        np.column_stack([np.zeros(len(X)), masks]),
        masks[masks.columns[::-1]],
        masks.set_axis(X.index).sample(frac=1, random_state=0),
        pl.from_pandas(with_id),
        tmp_path / "masks.csv",
        pd.DataFrame({"patient_id": X.patient_id, "prediction": "ill", "features": listed})[::-1],
    ]:
        np.testing.assert_array_equal(read_masks(given, X, space), masks)


def test_one_hot_attributions_are_summed_before_their_size_is_taken(case):
    X, space, _ = case
    names = [
        "cat__ward_heart",
        "cat__ward_general",
        "num__pressure",
        "sugar",
        "height",
        "smoker_True",
        "town_east",
        "town_north",
    ]
    values = np.tile([5.0, -5.0, -3.0, 1.0, 0.5, 0.1, 0.8, 0.8], (len(X), 1))
    for array in (values, np.stack([values, -values], axis=2)):
        masks = read_masks(SimpleNamespace(values=array, feature_names=names), X, space, top_k=2)
        assert [space.features.names[j] for j in np.flatnonzero(masks[0])] == ["pressure", "town"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, m: m.to_numpy()[:-1], r"shape \(599, 6\), but the data has 600 rows"),
        (lambda X, m: m.to_numpy()[:, :4], "4 columns, but the data has 7 columns, which make 6"),
        (lambda X, m: m.drop(columns="town"), "lack 'town'"),
        (lambda X, m: m.rename(columns={"town": "tonw"}), "Did you mean 'town'"),
        (lambda X, m: m * 0.5, "top_k"),
        (lambda X, m: m.astype(float).assign(town=np.nan), "missing or infinite"),
        (lambda X, m: m.assign(patient_id=X.patient_id)[5:], "5 of the 600 rows have no mask"),
        (lambda X, m: m.set_axis(X.index + 1000), "600 of the 600 rows have no mask"),
        (lambda X, m: m.assign(town="maybe"), "'town' of the masks holds 'maybe'"),
    ],
)
def test_masks_that_do_not_fit_say_what_differs(case, spoil, message):
    X, space, masks = case
    with pytest.raises(InputError, match=message):
        read_masks(spoil(X, masks), X, space)


def test_an_index_that_could_mean_two_things_is_refused(case):
    X, space, masks = case
    with pytest.raises(InputError, match="by position or by index"):
        read_masks(masks, X.sample(frac=1, random_state=0), space)
