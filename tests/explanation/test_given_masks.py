from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from suffice import InputError, Notice
from suffice.data.row_keys import RowKeys
from suffice.explanation.given_masks import read_masks
from suffice.labelled.settings import Settings


@pytest.fixture(scope="module")
def case(new):
    X = new[0]
    masks = pd.DataFrame(np.random.default_rng(0).random((len(X), 6)) < 0.4, columns=X.columns[1:])
    return X, Settings()._fit_space(X, RowKeys()), masks


@pytest.mark.filterwarnings("ignore:Set aside 'patient_id'. an identifier")
@pytest.mark.filterwarnings("ignore:Matched the masks to the rows")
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
@pytest.mark.filterwarnings("ignore:Matched the masks to the rows")
def test_masks_that_do_not_fit_say_what_differs(case, spoil, message):
    X, space, masks = case
    with pytest.raises(InputError, match=message):
        read_masks(spoil(X, masks), X, space)


def test_an_index_that_could_mean_two_things_is_refused(case):
    X, space, masks = case
    with pytest.raises(InputError, match="by position or by index"):
        read_masks(masks, X.sample(frac=1, random_state=0), space)


def test_shap_shapes_of_a_table_read_alike():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30, 4)), columns=list("abcd"))
    values, space = rng.normal(size=(30, 4, 3)), Settings()._fit_space(X, RowKeys())
    expected = np.eye(4, dtype=bool)[abs(values).sum(axis=2).argmax(axis=1)]
    made_up = [f"Feature {j}" for j in range(4)]
    for given in (
        values,
        [values[..., k] for k in range(3)],
        SimpleNamespace(values=values, feature_names=made_up),
    ):
        np.testing.assert_array_equal(read_masks(given, X, space, top_k=1), expected)


@pytest.mark.parametrize("channels", [1, 3])
def test_shap_shapes_of_images_read_alike(channels):
    rng = np.random.default_rng(0)
    images = rng.random((12, 4, 6, channels))
    values, space = (
        rng.normal(size=(*images.shape, 5)),
        Settings(patch_size=2)._fit_space(images, RowKeys()),
    )
    patches = values.reshape(12, 2, 2, 3, 2, channels, 5).sum(axis=(2, 4, 5)).reshape(12, 6, 5)
    expected = np.eye(6, dtype=bool)[abs(patches).sum(axis=2).argmax(axis=1)]
    for given in (
        values,
        values.sum(axis=3),
        values.reshape(12, -1, 5),
        np.moveaxis(values, 3, 1),
        [values[..., k] for k in range(5)],
        SimpleNamespace(values=values, feature_names=None),
    ):
        np.testing.assert_array_equal(read_masks(given, images, space, top_k=1), expected)
    with pytest.raises(InputError, match="one value a pixel or a patch"):
        read_masks(np.ones((12, 6, 4)), images, space)


def test_tokens_are_aligned_with_words_even_when_they_are_as_many():
    sentences = ["Unbelievable acting , by Zoë", "not good"]
    space = Settings()._fit_space(sentences, RowKeys())
    tokens = [["un", "##believable", " acting, ", "by zoe"], ["[CLS]", "Ġnot", "Ġgood", "[SEP]"]]
    values = [np.array([0.4, 0.4, 0.5, 0.0]), np.array([9.0, 0.1, -0.3, 9.0])]
    for each in (values, [np.column_stack([row, -row]) for row in values]):
        given = SimpleNamespace(values=each, data=tokens, feature_names=None)
        assert read_masks(given, sentences, space, top_k=1).argmax(axis=1).tolist() == [0, 1]
    with pytest.raises(InputError, match=r"tokens of row 1 .* do not spell"):
        read_masks(given, sentences[::-1], space, top_k=1)
    with pytest.raises(InputError, match="do not list the tokens"):
        read_masks(SimpleNamespace(values=values, feature_names=None), sentences, space, top_k=1)


def test_sentences_without_spaces_get_a_warning():
    with pytest.warns(Notice, match="put spaces between them"):
        Settings()._fit_space(["今天天气很好", "这部电影很无聊", "服务非常周到"], RowKeys())
