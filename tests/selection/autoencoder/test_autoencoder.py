"""``AutoencoderSelector``, as its users call it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import suffice
from suffice import AutoencoderSelector, ColumnSelector, InputError, Notice

PLANTED = [3, 10, 17]


@pytest.fixture(scope="module")
def mixtures():
    """Twenty noisy mixtures of three sources, which appear clean in the planted columns."""
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(120, 3))
    X = sources @ rng.normal(size=(3, 20)) + rng.normal(size=(120, 20))
    X[:, PLANTED] = sources
    return X


@pytest.mark.parametrize("settings", [{}, {"importance": "square"}, {"solver": "minibatch"}])
def test_defaults_find_the_planted_columns_and_score_them_highest(mixtures, settings):
    panel = AutoencoderSelector(k=3, **settings).fit(mixtures)
    assert panel.selected_.tolist() == PLANTED
    assert_array_equal(np.argsort(-panel.scores_)[:3], panel.order_)
    assert panel.loss_curve_[-1] < panel.loss_curve_[0]
    assert panel.score(mixtures) == pytest.approx(ColumnSelector(3).fit(mixtures).score(mixtures))


def test_the_solvers_agree_on_a_full_batch(mixtures):
    X = (mixtures - mixtures.min(axis=0)) / np.ptp(mixtures, axis=0)
    rows, gram = (
        AutoencoderSelector.paper(3, len(X), solver=solver, epochs=20).fit(X)
        for solver in ("minibatch", "gram")
    )
    assert_allclose(rows.loss_curve_, gram.loss_curve_, rtol=1e-4)
    assert_allclose(rows.scores_, gram.scores_, rtol=1e-4)
    assert_allclose(rows.network_.decoder.weight, gram.network_.decoder.weight, atol=1e-4)
    assert_array_equal(rows.selected_, gram.selected_)


def test_paper_gives_the_published_settings():
    published = {
        "k": 50,
        "batch_size": 64,
        "epochs": 200,
        "learning_rate": 1e-3,
        "full_weight": 1 / 128,
        "solver": "minibatch",
        "init": "paper",
        "decoder": "linear",
        "scale": False,
    }
    assert published.items() <= AutoencoderSelector.paper(50, 64).get_params().items()


def test_units_and_offsets_change_nothing(mixtures):
    plain = AutoencoderSelector(k=3, scale=False).fit(mixtures)
    moved = AutoencoderSelector(k=3, scale=False).fit(1e4 * mixtures + 1e9)
    assert_allclose(moved.scores_, plain.scores_, atol=1e-2)


def test_the_tuned_full_weight_is_the_one_trained_with(mixtures):
    settings = {"k": 3, "init": "paper", "epochs": 100, "learning_rate": 0.01}
    tuned = AutoencoderSelector(full_weight="auto", **settings).fit(mixtures)
    given = AutoencoderSelector(full_weight=tuned.full_weight_, **settings).fit(mixtures)
    assert_array_equal(tuned.scores_, given.scores_)


def test_training_that_goes_astray_keeps_the_greedy_columns(mixtures):
    panel = AutoencoderSelector(k=3, epochs=20, learning_rate=5.0).fit(mixtures)
    assert panel.selected_.tolist() == PLANTED


@pytest.mark.slow
def test_the_curved_decoder_finds_the_sources_and_beats_the_linear_one(tmp_path):
    rng = np.random.default_rng(0)
    z = rng.uniform(-2, 2, (900, 2))
    X = np.c_[z**2, np.abs(z), np.sin(2 * z), z, z[:, 0] * z[:, 1]]
    X = np.c_[100 + X + 0.05 * rng.normal(size=X.shape), np.full(900, 7.0)]
    train, test = X[:600], X[600:]
    linear, curved = (AutoencoderSelector(2, decoder=d).fit(train) for d in ("linear", "mlp"))
    assert curved.selected_.tolist() == [6, 7]
    assert curved.score(test) > 0.95 > 0.6 > linear.score(test)
    rebuilt = curved.reconstruct(curved.transform(test))
    assert np.abs(rebuilt - test).mean() < 0.1
    assert_array_equal(rebuilt[:, [6, 7, 9]], test[:, [6, 7, 9]])
    assert np.isfinite(curved.reconstruct([[np.nan, 100.5]])).all()
    suffice.save(curved, tmp_path / "curved.suffice")
    for copy in (suffice.load(tmp_path / "curved.suffice"), pickle.loads(pickle.dumps(curved))):
        assert_array_equal(copy.reconstruct(test), rebuilt)


def test_a_categorical_column_is_one_feature():
    rng = np.random.default_rng(0)
    kind, size = rng.integers(4, size=200), rng.normal(size=200)
    frame = pd.DataFrame(np.eye(4)[kind] + 0.2 * rng.normal(size=(200, 4)), columns=list("abcd"))
    frame = frame.assign(id=range(200), kind=np.array(list("wxyz"))[kind], size=size)
    frame["weight"] = np.where(size > 1.5, np.nan, size + 0.5 * rng.normal(size=200))
    panel = AutoencoderSelector(k=2, ignore="id").fit(frame)
    assert set(panel.get_feature_names_out()) in ({"kind", "size"}, {"kind", "weight"})
    assert np.isnan(panel.scores_).tolist() == [name == "id" for name in frame]


def test_more_columns_than_the_rank_are_distinct_and_announced():
    X = np.repeat(np.random.default_rng(0).normal(size=(120, 2)), 10, axis=1)
    with pytest.warns(Notice, match="Only 2 of the 3"):
        assert len(set(AutoencoderSelector(k=3).fit(X).selected_)) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": 21}, "more than the 20"),
        ({"importance": "cube"}, "importance is 'cube'"),
        ({"full_weight": -1}, "full_weight is -1"),
        ({"epochs": 0}, "epochs is 0"),
        ({"learning_rate": float("nan")}, "learning_rate is nan"),
        ({"solver": "gram", "decoder": "mlp"}, "needs a linear decoder"),
    ],
)
def test_bad_settings_are_named(mixtures, settings, message):
    with pytest.raises(InputError, match=message):
        AutoencoderSelector(**settings).fit(mixtures)


def test_the_gram_solver_refuses_a_very_wide_table():
    with pytest.raises(InputError, match="at most 5,000 columns"):
        AutoencoderSelector(k=1, solver="gram").fit(np.eye(3, 5001))


def test_with_gaps_the_linear_default_keeps_the_searchs_columns():
    rng = np.random.default_rng(0)
    noise = [0.1, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.1]
    X = np.repeat(rng.normal(size=(300, 2)), 4, axis=1) + rng.normal(size=(300, 8)) * noise
    X[:100, 0] = X[200:, 5] = np.nan
    X[rng.random(X.shape) < 0.3] = np.nan
    network, search = AutoencoderSelector(2).fit(X), ColumnSelector(2).fit(X)
    assert network.selected_.tolist() == search.selected_.tolist()
    assert network.score(X) == pytest.approx(search.score(X))


def test_random_panels_get_the_non_linear_decoder_too():
    # Every column gives the others, but only through a curve.
    z = np.random.default_rng(0).uniform(-1, 1, (700, 1))
    X = np.hstack([z, np.exp(3 * z), np.exp(-3 * z)])
    selector = AutoencoderSelector(1, decoder="mlp", epochs=60, learning_rate=0.01)
    summary = suffice.evaluate(selector, X[:512], test=X[512:]).summary
    linear = summary["compared"]["the linear search"]
    assert summary["random_explained"] > 0.85 > linear["explained"]
    assert linear["verdict"] == "ahead"
