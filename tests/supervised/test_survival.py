"""Times to an event: the mathematics against plain definitions, and the estimators on top."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.model_selection import cross_val_score

import suffice
from suffice import Flowchart, InputError, Notice, SupervisedSelector
from suffice.labelled import survival

pytestmark = pytest.mark.filterwarnings("ignore:.* were censored before")


def tied_times(seed, n_rows=40):
    rng = np.random.default_rng(seed)
    events, durations = rng.random(n_rows) < 0.6, rng.integers(0, 8, n_rows).astype(float)
    return events, durations, survival.signed_times(events, durations), rng


def patients(n_rows, seed=0, lost_by_age=0.0):
    """Return a table, (event, time), and the true chance of the event by time 1."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["age", "noise", "dose", "other"])
    hazard = 0.5 * np.exp(0.9 * X["age"] - 0.7 * X["dose"]).to_numpy()
    event, lost = rng.exponential([1 / hazard, np.exp(-lost_by_age * X["age"])])
    return X, (event <= lost, np.minimum(event, lost)), 1 - np.exp(-hazard)


def by_pairs(risks, events, durations, weights):
    """Harrell's C. An event counts as earlier than a censoring at the same time."""
    sooner = (durations[:, None] < durations) | ((durations[:, None] == durations) & ~events)
    pairs = np.outer(weights * events, weights) * sooner
    return (pairs * (1 + np.sign(risks[:, None] - risks)) / 2).sum() / pairs.sum()


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_concordance_counts_weighted_pairs(seed):
    events, durations, times, rng = tied_times(seed)
    risks, weights = rng.integers(0, 5, 40).astype(float), rng.uniform(0, 2, 40)
    expected = by_pairs(risks, events, durations, weights)
    assert survival.concordance(risks, times)(weights) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
@pytest.mark.parametrize("seed", range(3))
def test_kaplan_meier_is_scipys(seed):
    events, durations, times, _ = tied_times(seed)
    curve = stats.ecdf(stats.CensoredData.right_censored(durations, ~events)).sf
    at, bounds = np.arange(1.5, 6), curve.confidence_interval(method="log-log")
    expected = [each.evaluate(at) for each in (curve, bounds.low, bounds.high)]
    assert survival.kaplan_meier(times, np.ones(40), at) == pytest.approx(np.array(expected), 1e-3)


def test_cox_maximises_the_partial_likelihood():
    events, durations, times, rng = tied_times(0)
    design, weights = rng.normal(size=(40, 3)), rng.uniform(0.5, 2, 40)

    def loss(ratios):
        scores = design @ ratios
        at_risk = (durations >= durations[:, None]) @ (weights * np.exp(scores))
        return ratios @ ratios / 4 - (weights * events) @ (scores - np.log(at_risk))

    expected = optimize.minimize(loss, np.zeros(3)).x
    assert survival.cox(design, times, weights, 0.5) == pytest.approx(expected, abs=1e-3)


def test_weights_at_a_horizon_give_the_kaplan_meier_chance():
    events, durations, times, _ = tied_times(1, 200)
    ones, until = np.ones(200), np.minimum(durations, 4.5)
    followed = survival.chance_of_being_followed(times, ones, until, ones)
    expected = 1 - survival.kaplan_meier(times, ones, np.array([4.5]))[0, 0]
    assert np.mean(events * (durations <= 4.5) / followed) == pytest.approx(expected)


def test_the_selector_finds_the_risk_however_y_is_written():
    X, (event, time), chance = patients(300)
    fitted = SupervisedSelector(2).fit(X, (event, time))
    risks = fitted.predict(X)
    assert set(fitted.features_) == {"age", "dose"}
    assert stats.spearmanr(risks, chance).statistic > 0.9
    expected = by_pairs(risks, event, time, np.ones(300))
    assert fitted.score(X, (event, time)) == pytest.approx(expected)
    record = np.rec.fromarrays([event, time], names="status,days")
    words = pd.DataFrame({"os_months": time, "vital_status": np.where(event, "Dead", "Alive")})
    for y in record, words, (time, event.astype(int)):
        assert SupervisedSelector(2).fit(X, y).predict(X) == pytest.approx(risks)
    assert cross_val_score(SupervisedSelector(2, task="survival"), X, record, cv=2).min() > 0.7


def test_evaluation_has_a_cox_rival_and_curves_of_held_out_rows():
    X, y, _ = patients(400)
    summary = suffice.evaluate(SupervisedSelector(2), X, y).summary
    assert summary["metric"] == "concordance"
    assert summary["score"] == pytest.approx(summary["compared"]["linear"]["score"], abs=0.03)
    groups = summary["risk_groups"]
    assert (sum(groups["rows"]), sum(groups["events"])) == (400, y[0].sum())
    low, middle, high = (curve[20] for curve in groups["survival"])
    assert low > middle > high
    directions = {each["name"]: each["direction"] for each in summary["features"]}
    assert directions == {"age": "higher → higher risk", "dose": "higher → lower risk"}


@pytest.mark.parametrize("lost_by_age", [0, 0.7])
def test_chances_at_a_horizon_allow_for_heavy_censoring(lost_by_age):
    X, y, chance = patients(4000, lost_by_age=lost_by_age)
    assert np.mean(~y[0] & (y[1] < 1)) > 0.4
    errors = SupervisedSelector(2, horizon=1).fit(X, y).predict_proba(X)[:, 1] - chance
    assert abs(errors.mean()) < 0.025
    assert abs(errors).mean() < 0.05
    chart = Flowchart(budget=2, horizon=1).fit(X, y)
    assert chart.predict_proba(X)[:, 1].mean() == pytest.approx(chance.mean(), abs=0.03)


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (SupervisedSelector(1), lambda e, t: (e, t - 0.1), "is negative in"),
        (SupervisedSelector(1), lambda e, t: (e & False, t), "marks no events"),
        (SupervisedSelector(1), lambda e, t: (e + 1, t), "which value of 'event'"),
        (SupervisedSelector(1), lambda e, t: (e[1:], t), "99 events, but 100 times"),
        (SupervisedSelector(1, horizon=99), lambda e, t: (e, t), "beyond the follow-up"),
        (SupervisedSelector(1, horizon=1e-6), lambda e, t: (e, t), "Give a later one"),
        (Flowchart(), lambda e, t: (e, t), "--horizon"),
        (Flowchart(horizon=1), lambda e, t: e, "needs a time to an event"),
    ],
)
def test_a_target_that_cannot_be_used_is_refused(model, change, message):
    X, y, _ = patients(100)
    with pytest.raises(InputError, match=message):
        model.fit(X, change(*y))


def test_neither_half_of_the_target_predicts_the_other():
    X, (event, time), _ = patients(200)
    with pytest.raises(InputError, match="--event died"):
        SupervisedSelector(1).fit(X.assign(died=event), pd.Series(time, name="time"))
    with pytest.warns(Notice, match="Set aside 'time'"):
        fitted = SupervisedSelector(1).fit(X.assign(time=time), pd.Series(event, name="died"))
    assert fitted.features_ != ["time"]


@pytest.mark.parametrize("flag", ["died", "censored"])
def test_an_event_is_no_class_where_one_site_is_followed_for_longer(flag):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"marker": rng.normal(size=300), "site": rng.choice(["north", "south"], 300)})
    onset = rng.exponential(5 * np.exp(-0.5 * X["marker"]))

    def fitted(end, **settings):
        y = pd.Series((onset <= end) == (flag == "died"), name=flag).astype(int)
        return SupervisedSelector(1, **settings).fit(X.assign(time=np.minimum(onset, end)), y)

    uneven = np.where(X["site"] == "north", 1.5, 12) * rng.uniform(0.7, 1.3, 300)
    with pytest.raises(InputError, match=f"followed for longer.*--target time --event {flag}"):
        fitted(uneven)
    with pytest.warns(Notice, match="Set aside 'time'"):
        assert fitted(uneven, task="classification").task_ == "classification"
    with pytest.warns(Notice, match="Set aside 'time'"):
        assert list(fitted(4).features_) == ["marker"]
