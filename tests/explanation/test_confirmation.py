"""Words that the user's model confirms."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import suffice

pytestmark = pytest.mark.brief_fits
FILLERS = ["the", "film", "plot", "was", "cast", "so", "a", "its"]


def sentiment(sentences):
    """The chance of a good review. A "not" reverses the word after it."""
    scores = []
    for words in map(str.split, sentences):
        worth = [{"good": 1, "poor": -1}.get(word, 0) for word in words]
        signs = [1] + [-1 if word == "not" else 1 for word in words[:-1]]
        scores.append(6 * np.dot(worth, signs[: len(worth)]) + 0.1)
    return expit(scores)


def reviews(count, seed=0):
    rng, made = np.random.default_rng(seed), []
    for _ in range(count):
        words = rng.choice(FILLERS, rng.integers(5, 12)).tolist()
        verdict = rng.choice(["good", "poor", "not good", "not poor"], p=[0.4, 0.4, 0.1, 0.1])
        words.insert(rng.integers(len(words)), verdict)
        made.append(" ".join(words))
    return made


@pytest.fixture(scope="module")
def explainer():
    asked = {"model": sentiment, "task": "classification", "effort": 0.2}
    return suffice.RealX(2, **asked).fit(reviews(600))


def test_the_model_agrees_on_the_shown_words_and_a_negation_is_kept(explainer):
    new = reviews(200, 1)
    explanation = explainer.explain(new)
    shown = [" ".join(words) for words in explanation.values]
    np.testing.assert_allclose(sentiment(shown), sentiment(new), atol=0.1)
    np.testing.assert_allclose([row.prediction for row in explanation], sentiment(shown))
    np.testing.assert_allclose(explainer.predict_proba(new)[:, 1], sentiment(shown))
    assert all("not" in part for whole, part in zip(new, shown, strict=True) if "not" in whole)
    assert explainer.select(new).sum(axis=1).mean() == pytest.approx(2, abs=0.25)
    alone = explainer._feature_masks(explainer._encode(new))
    is_extended = (alone != explanation.masks).any(axis=1)
    assert 0 < is_extended.mean() < 0.5
    assert explanation.stops.tolist() == np.where(is_extended, "extended", "confirmed").tolist()


@settings(max_examples=25)
@given(length=st.integers(1, 64), needed=st.sets(st.integers(0, 63), max_size=64))
def test_any_model_agrees_within_sixty_calls(explainer, length, needed):
    calls, words = [], [f"w{j}" for j in range(length)]
    needed = {words[j % length] for j in needed}

    def all_or_nothing(sentences):
        calls.extend(sentences)
        return np.array([float(needed <= set(each.split())) for each in sentences])

    other = suffice.RealX().set_params(**explainer.get_params())
    vars(other).update(vars(explainer), model=all_or_nothing)
    (shown,) = other.explain([" ".join(words)]).values
    assert needed <= set(shown)
    assert shown == sorted(shown, key=words.index)
    assert len(calls) <= 60


@pytest.mark.parametrize(
    "container",
    [np.array, pd.Series, pl.Series, lambda s: pd.DataFrame({"text": s}, index=range(5, 25))],
)
def test_the_model_gets_the_container_that_was_given(explainer, container):
    new, seen = reviews(20, 2), set()

    def model(X):
        seen.add(type(X))
        return sentiment(X["text"] if isinstance(X, pd.DataFrame) else X)

    other = suffice.RealX()
    vars(other).update(vars(explainer), model=model)
    np.testing.assert_array_equal(other.select(X := container(new)), explainer.select(new))
    assert seen == {type(X)}


def test_a_saved_explainer_refuses_until_it_has_its_model(explainer, tmp_path):
    suffice.save(explainer, tmp_path / "model")
    loaded, new = suffice.load(tmp_path / "model"), reviews(30, 3)
    for method in loaded.select, loaded.explain, loaded.predict, loaded.predict_proba:
        with pytest.raises(suffice.InputError, match="holds no model to confirm"):
            method(new)
    with pytest.raises(suffice.InputError, match="holds no model to confirm"):
        suffice.audit(reviews(300, 4), None, loaded, model=sentiment)
    loaded.set_params(model=sentiment)
    np.testing.assert_array_equal(loaded.select(new), explainer.select(new))


def test_the_audit_puts_any_tools_words_to_the_model():
    new = reviews(300, 4)
    masks = np.array([[w in ("good", "poor") for w in (s.split() + [""] * 16)[:16]] for s in new])
    result = suffice.audit(new, None, masks, model=sentiment, task="classification", effort=0.05)
    assert result.kept == pytest.approx(np.mean(["not" not in each for each in new]))
    assert result.kept_interval[0] < result.kept < result.kept_interval[1]
    assert result.random_kept < 0.65
    assert f"keeps its decision for {result.kept:.1%}" in repr(result)


@pytest.mark.parametrize("test", [None, (reviews(100, 6), None)])
def test_evaluate_scores_the_confirmed_words_and_trusts_no_direct_test(test):
    asked = {"model": sentiment, "task": "classification", "effort": 0.05}
    summary = suffice.evaluate(suffice.RealX(3, **asked), reviews(200, 5), test=test).summary
    assert (summary["kept"], summary["moved_masks"], summary["fits"]) == (1, None, None)
    assert summary["mean_features"] == pytest.approx(3, abs=0.4)
