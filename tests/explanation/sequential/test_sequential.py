import copy
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import suffice
from suffice import InputError, SequentialExplainer
from suffice.labelled.rows import Rows

pytestmark = pytest.mark.filterwarnings(
    "ignore:Set aside 'patient_id'. an identifier", "ignore:Rows spend .* of the budget"
)


def changed(explainer, **params):
    return copy.copy(explainer).set_params(**params)


@pytest.fixture(scope="module")
def constrained(train):
    return SequentialExplainer(
        budget=3,
        costs={"labs": 2.5, "town": 0.5},
        feature_groups={"labs": ["sugar", "height"]},
        include="ward",
        exclude="smoker",
        max_features=2,
        effort=0.3,
    ).fit(*train)


NUMBERS = st.one_of(st.just(np.nan), st.floats(-1e300, 1e300))
REPLACEMENTS = st.fixed_dictionaries(
    {
        "ward": st.sampled_from(["heart", "general", "unheard of", None]),
        "pressure": NUMBERS,
        "sugar": NUMBERS,
        "height": NUMBERS,
        "smoker": st.sampled_from([True, False, None]),
        "town": st.sampled_from(["north", "south", "east", None]),
    }
)


@pytest.mark.filterwarnings("ignore::suffice.Notice")
@settings(max_examples=40)
@given(
    values=REPLACEMENTS,
    budget=st.floats(1, 3),
    band=st.sampled_from([None, 0.2]),
    grouped=st.booleans(),
)
def test_hidden_values_never_change_a_mask(
    explainer, constrained, new, values, budget, band, grouped
):
    model = changed(constrained if grouped else explainer, band=band).with_budget(
        max(budget, 1 + 1.5 * grouped)
    )
    X = new[0][:100]
    masks = model.select(X)
    altered = X.astype(object)
    for name, value in values.items():
        altered.loc[~masks[:, X.columns.get_loc(name)], name] = value
    assert not altered.equals(X.astype(object))
    np.testing.assert_array_equal(model.select(altered), masks)
    np.testing.assert_array_equal(model.predict_proba(altered), model.predict_proba(X))


def test_it_asks_for_the_switch_and_then_for_its_branch(explainer, new):
    X, y = new
    wanted = [["ward", "pressure" if ward == "heart" else "sugar"] for ward in X.ward]
    assert (
        np.mean([a == b for a, b in zip(explainer.explain(X).features, wanted, strict=True)]) > 0.9
    )
    assert roc_auc_score(y == "ill", explainer.predict_proba(X)[:, 0]) > 0.88
    assert not explainer.select(X)[:, 0].any()


@pytest.mark.parametrize("budget", [1, 1.5, 2.7, 6])
def test_any_budget_is_met_without_a_refit(explainer, new, budget):
    other = explainer.with_budget(budget)
    assert other.select(new[0]).sum(axis=1).mean() == pytest.approx(budget, rel=0.07)
    assert (other.budget, explainer.budget) == (budget, 2)


def test_with_no_budget_it_takes_the_smallest_that_is_close(train):
    fitted = SequentialExplainer(effort=0.5).fit(*train)
    assert fitted.budget_ == 2
    assert [point.budget for point in fitted.curve_] == [1, 2, 3, 4, 5, 6]
    assert fitted.curve_[0].score < fitted.full_score_ - 0.05


def test_terms_are_kept(constrained, new):
    masks = dict(zip(new[0].columns, constrained.select(new[0]).T, strict=True))
    assert masks["ward"].all()
    assert not masks["smoker"].any()
    np.testing.assert_array_equal(masks["sugar"], masks["height"])
    assert (masks["sugar"].astype(int) + masks["pressure"] + masks["town"]).max() <= 2
    assert (2.5 * masks["sugar"] + masks["pressure"] + 0.5 * masks["town"]).mean() <= 3.1
    row = next(
        row for row in constrained.explain(new[0]) if "labs" in [r.feature for r in row.reveals]
    )
    assert row.reveals[0].feature == "ward"
    assert any(
        isinstance(r.value, dict) and set(r.value) == {"sugar", "height"} for r in row.reveals
    )


def test_a_band_keeps_revealing_until_the_risk_leaves_it(explainer, new):
    careful = changed(explainer, decision_threshold=0.3, band=0.15)
    explanation = careful.explain(new[0])
    risks = careful.predict_proba(new[0])[:, 0]
    undecided = abs(risks - 0.3) <= 0.15
    assert undecided.any()
    assert set(explanation.stops[undecided]) == {"exhausted"}
    np.testing.assert_array_equal(explanation.decisions == "ill", risks >= 0.3)
    report, ill = careful.decision_report(*new), new[1] == "ill"
    assert report.sensitivity == pytest.approx(np.mean(risks[ill] >= 0.3))
    assert report.specificity == pytest.approx(np.mean(risks[~ill] < 0.3))
    assert report.calibration_error < 0.08


def test_answering_next_feature_retraces_explain(explainer, new):
    explainer = explainer.with_budget(2.6)
    rows = new[0][:15]
    for (_, row), expected in zip(rows.iterrows(), explainer.explain(rows), strict=True):
        known = {}
        while not (advice := explainer.next_feature(known)).enough:
            known[advice.feature] = row[advice.feature]
        assert list(known) == [reveal.feature for reveal in expected.reveals]
        assert advice.probabilities["ill"] == pytest.approx(expected.prediction)
        assert advice.stop == expected.stop


def test_unasked_unobtainable_and_missing_differ(explainer):
    known = {"ward": "heart"}
    unasked = explainer.next_feature(known)
    barred = explainer.next_feature(known, unobtainable="height")
    missing = explainer.next_feature({**known, "height": None})
    assert "height" in dict(unasked.ranking)
    assert "height" not in dict(barred.ranking) | dict(missing.ranking)
    assert barred.probabilities == unasked.probabilities != missing.probabilities
    assert explainer.next_feature({}, unobtainable=explainer.features_).stop == "unanswered"


def test_included_features_are_asked_for_first_and_groups_come_whole(constrained):
    assert constrained.next_feature({}).feature == "ward"
    with pytest.raises(InputError, match=r"'labs' comes as a whole.*'height'"):
        constrained.next_feature({"sugar": 5})
    with pytest.raises(InputError, match="both known and unobtainable"):
        constrained.next_feature({"ward": "heart"}, unobtainable="ward")


def test_one_row_any_column_order_and_any_library_agree(explainer, new):
    X = new[0]
    expected = explainer.predict_proba(X)
    np.testing.assert_array_equal(explainer.predict_proba(X[37:38]), expected[37:38])
    np.testing.assert_array_equal(explainer.predict_proba(X[X.columns[::-1]]), expected)
    np.testing.assert_array_equal(explainer.predict_proba(pl.from_pandas(X)), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(explainer)).predict_proba(X), expected)
    np.testing.assert_array_equal(
        explainer.select(X[X.columns[::-1]]), explainer.select(X)[:, ::-1]
    )


def test_revealing_goes_on_until_the_wanted_decision(explainer, new):
    values = explainer.space_.encode(new[0])
    usual, wanted = explainer._feature_masks(values), (new[1] == "well").astype(int)
    masks = explainer._reveal_until(values, wanted).masks
    before, after = (explainer._estimates_from(values, m).argmax(axis=1) for m in (usual, masks))
    np.testing.assert_array_equal((masks != usual).any(axis=1), before != wanted)
    assert (masks >= usual).all()
    assert ((after == wanted) | masks.all(axis=1)).all()
    assert (after != before).any()


def test_dask_collections_are_explained_by_partition(explainer, new):
    import dask.dataframe as dd

    lazy = dd.from_pandas(new[0], npartitions=3)
    for method in (explainer.select, explainer.predict, explainer.predict_proba):
        np.testing.assert_array_equal(method(lazy).compute(), method(new[0]))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"budget": 0}, "above 0"),
        ({"budget": 0.5}, "buys nothing"),
        ({"budget": 7}, "more than all 6 features"),
        ({"budget": float("nan")}, "above 0"),
        ({"max_features": 0}, "max_features"),
        ({"include": "town", "exclude": "town"}, "'town' is in both"),
        ({"exclude": "tonw"}, "Did you mean 'town'"),
        ({"costs": {"town": -1}}, "cost of 'town'"),
        ({"decision_threshold": 2}, "decision_threshold"),
        ({"positive": "sick"}, "no class named 'sick'"),
        ({"patch_size": 2}, "does not apply"),
    ],
)
def test_bad_arguments_are_named(train, params, message):
    with pytest.raises(InputError, match=message):
        SequentialExplainer(**params).fit(*train)


def test_bad_data_is_named(train):
    X, y = train
    for data, message in [
        ((X, ["ill"] * len(X)), "one class"),
        ((X, y[:-1]), "2,000 rows, but y has 1,999"),
        ((X[:6], ["a", "b"] * 3), "too few rows"),
        ((X.assign(sugar=np.inf), y), "'sugar' has an infinite value"),
    ]:
        with pytest.raises(InputError, match=message):
            suffice.SequentialExplainer().fit(*data)


def test_a_sample_of_rows_that_are_sorted_by_class_has_each_class_in_its_share():
    codes = np.repeat([0.0, 1.0], [4500, 500])
    rows = Rows(codes[:, None], np.ones((5000, 1), bool), codes[:, None], codes, np.ones(5000))
    assert rows.sample(1000).codes.mean() == 0.1


def test_the_least_budget_is_accepted_though_it_was_rounded_down(explainer):
    assert explainer.with_budget(1 - 1e-12).budget_ == pytest.approx(1)
