import equinox as eqx
import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import suffice
from suffice import EvalX, InputError, Notice, RealX, SequentialExplainer


@pytest.fixture(scope="module")
def images():
    """Colour images of 7 x 10, whose class is whether the bottom right corner is red."""
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 128, (600, 7, 10, 3), np.uint8), rng.random(600) < 0.5
    X[y, 4:, 8:, 0] += 127
    return X, y


@pytest.fixture(scope="module")
def patches(images):
    return SequentialExplainer(budget=1, patch_size=4, effort=0.3).fit(*images)


def test_uneven_patches_cover_the_image_and_the_telling_one_is_shown(patches, images):
    X, y = images
    assert len(patches.features_) == 6
    assert patches.with_budget(6).select(X).all()
    expected = np.zeros((7, 10), dtype=bool)
    expected[4:, 8:] = True
    assert (patches.select(X) == expected).all()
    assert patches.score(X, y) > 0.98
    reveal = patches.explain(X[:1])[0].reveals[0]
    assert (reveal.feature, reveal.value) == ("patch(4, 8)", pytest.approx(X[0, 4:, 8:].mean()))
    assert patches.select(X.reshape(600, -1)).shape == (600, 210)


@settings(max_examples=10)
@given(seed=st.integers(0, 999), budget=st.floats(1, 5))
def test_hidden_patches_never_change_a_mask(patches, images, seed, budget):
    model, X = patches.with_budget(budget), images[0][:50]
    masks = model.select(X)
    altered = np.where(masks[..., None], X, np.random.default_rng(seed).normal(0, 1e4, X.shape))
    np.testing.assert_array_equal(model.select(altered), masks)
    np.testing.assert_array_equal(model.predict_proba(altered), model.predict_proba(X))


@pytest.mark.brief_fits
def test_a_users_own_network_is_trained(images):
    network = eqx.nn.Sequential(
        [eqx.nn.Conv2d(4, 4, 3, 3, key=jax.random.key(0)), eqx.nn.Lambda(jax.nn.relu)]
    )
    X, y = images
    evaluator = EvalX(network=network, patch_size=4, effort=0.2).fit(X, y)
    assert evaluator.score(X, y) > 0.95
    assert np.ptp(evaluator.predict_proba(X, masks=np.zeros((600, 7, 10))), axis=0).max() == 0
    with pytest.raises(InputError, match=r"shape \(4, 7, 10\)"):
        EvalX(network=eqx.nn.Linear(3, 3, key=jax.random.key(0))).fit(X, y)


def test_unusable_images_are_named(patches, images):
    X = images[0].astype(float)
    with pytest.raises(InputError, match="Image 2 has shape"):
        patches.select([X[0], X[1], X[2, :5]])
    with pytest.raises(InputError, match=r"should have shape \(7, 10, 3\)"):
        patches.select(X.transpose(0, 2, 1, 3))
    X[3, 0, 0, 0] = np.nan
    with pytest.raises(InputError, match="Image 3 has a missing"):
        patches.select(X)


@pytest.fixture(scope="module")
def reviews():
    rng = np.random.default_rng(0)
    filler, y = [f"word{k}" for k in range(30)], rng.integers(0, 2, 1200)
    sentences = [
        " ".join(
            rng.permutation([*rng.choice(filler, rng.integers(3, 9)), ["Dull,", "Superb!"][label]])
        )
        for label in y
    ]
    return sentences, y


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Took the words of")
def test_the_telling_word_is_selected(reviews):
    sentences, y = reviews
    explainer = RealX(budget=1).fit(pd.DataFrame({"review": sentences}), y)
    explanation = explainer.explain(sentences)
    assert (
        np.mean(
            [
                words == [["Dull,", "Superb!"][label]]
                for words, label in zip(explanation.values, y, strict=True)
            ]
        )
        > 0.9
    )
    with pytest.warns(Notice, match="no words.*'2'"):
        new = explainer.explain(["simply SUPERB", " ... "])
    assert (new.values, new.decisions[0]) == ([["SUPERB"], []], 1)
    assert suffice.audit(sentences[:300], y[:300], explainer).score > 0.95
    with pytest.raises(InputError, match="after the sentence's last"):
        suffice.audit(sentences, y, np.ones((1200, 9)))
    with pytest.raises(InputError, match="use RealX"):
        SequentialExplainer().fit(sentences, y)


def test_the_evaluator_sees_neither_a_hidden_word_nor_its_position(reviews):
    evaluator = EvalX(effort=0.2).fit(*reviews)
    masks = [[1, 0, 0], [1, 0, 0], [0, 0, 1]]
    chances = evaluator.predict_proba(
        ["word1 dull word2", "word1 superb word3", "dull dull word1"], masks=masks
    )
    np.testing.assert_allclose(chances, chances[[0, 0, 0]], atol=1e-6)
