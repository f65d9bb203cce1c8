import numpy as np
import pandas as pd
import pytest

from suffice import ColumnSelector, InputError, Notice, load, save


def in_chunks(selector, X, size, **beside):
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        selector.partial_fit(X[rows], **{name: values[rows] for name, values in beside.items()})
    return selector


@pytest.mark.parametrize("size", [{"k": 4}, {"explained": 0.9}, {}])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_chunks_choose_what_memory_does(correlated, size, gaps):
    X = correlated(301, 25) + 1e9
    X[np.random.default_rng(0).random(X.shape) < gaps] = np.nan
    panel, expected = in_chunks(ColumnSelector(**size), X, 100), ColumnSelector(**size).fit(X)
    assert panel.order_.tolist() == expected.order_.tolist()
    assert panel.score(X) == pytest.approx(expected.score(X))
    assert panel.schema_ == expected.schema_


@pytest.mark.filterwarnings("ignore:Set aside 'person_id'. an identifier")
@pytest.mark.filterwarnings("ignore:(Only .*|None) of the .* chosen")
@pytest.mark.filterwarnings("ignore:The value 0 lies")
def test_categories_classes_and_batches_may_first_appear_in_a_later_chunk(survey):
    frame = survey.assign(shirt=survey.shirt.astype(str)).sort_values(["shirt", "smiles"])
    frame["late"] = np.where(np.arange(400) < 200, 0, frame.height)
    beside = {"y": frame.pop("shirt").to_numpy(), "batches": np.arange(400) // 150}
    frame["band"] = np.where(np.arange(400) < 130, "low", np.where(frame.height > 165, "a", "z"))
    panel = in_chunks(ColumnSelector(3, rebuild="y"), frame, 60, **beside)
    expected = ColumnSelector(3, rebuild="y").fit(frame, **beside)
    assert panel.order_.tolist() == expected.order_.tolist()
    pd.testing.assert_frame_equal(panel.reconstruct(frame), expected.reconstruct(frame), atol=1e-5)


def test_detection_is_counted_across_chunks(correlated):
    X = correlated(200, 6)
    X[:120, :4] = 0
    panel = ColumnSelector(2, min_detection=0.5)
    assert in_chunks(panel, X[::-1], 80).selected_.tolist() == [4, 5]


def test_a_saved_panel_goes_on_learning(correlated, tmp_path):
    X = correlated(200, 10)
    save(ColumnSelector(3).partial_fit(X[:100]), tmp_path / "half.suffice")
    panel = load(tmp_path / "half.suffice").partial_fit(X[100:])
    assert panel.score(X) == pytest.approx(ColumnSelector(3).fit(X).score(X))


def test_fit_and_partial_fit_do_not_mix_silently(correlated):
    X = correlated(60, 5)
    panel = ColumnSelector(2).partial_fit(X).fit(X[:30])
    with pytest.warns(Notice, match="starts again"):
        assert panel.partial_fit(X[:10]).n_samples_seen_ == 10


def test_the_width_is_limited():
    with pytest.raises(InputError, match="5,000 columns"):
        ColumnSelector(2).partial_fit(np.ones((3, 5001)))


def test_batches_that_differ_only_in_case_stay_apart_across_chunks():
    rng = np.random.default_rng(0)
    batches = rng.choice(["a", "A", "b"], 300)
    X = rng.normal(size=(300, 4)) + 5 * (batches == "A")[:, None]
    whole, chunked = ColumnSelector(2).fit(X, batches=batches), ColumnSelector(2)
    for rows in slice(150), slice(150, None):
        chunked.partial_fit(X[rows], batches=batches[rows])
    assert chunked.error_curve_ == pytest.approx(whole.error_curve_)
