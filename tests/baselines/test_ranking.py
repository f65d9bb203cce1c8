"""What all selector baselines share: awkward tables, checked settings and the contract."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import suffice
from suffice import InputError
from suffice.baselines import CAE, MCFS, NDFS, PFA, SPEC, UDFS, InfFS, LaplacianScore

WITHOUT_NETWORKS = [LaplacianScore, SPEC, MCFS, NDFS, UDFS, InfFS, PFA]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("abcd"))
    table = table.assign(copy=table.a, flat=1.0, kind=rng.choice(list("xyz"), 40))
    table.loc[::5, "b"] = np.nan
    return pd.concat([table, table[:10]], ignore_index=True)


@pytest.mark.parametrize("kind", WITHOUT_NETWORKS)
@pytest.mark.filterwarnings("ignore:Set aside 'flat'. constant")
@pytest.mark.filterwarnings("ignore:(Only .*|None) of the .* chosen")
@pytest.mark.filterwarnings("ignore:Found 10 rows equal")  # Only the tuned baselines split rows.
def test_gaps_copies_constants_and_categories(kind, frame, tmp_path):
    panel = kind(k=5).fit(frame)
    assert len(set(panel.get_feature_names_out()) - {"flat"}) == 5
    assert np.isnan(panel.scores_).tolist() == [name == "flat" for name in frame]
    assert_array_equal(clone(panel).fit(frame).scores_, panel.scores_)
    suffice.save(panel, tmp_path / "panel.suffice")
    assert suffice.load(tmp_path / "panel.suffice").score(frame) == panel.score(frame)


@pytest.mark.parametrize("kind", WITHOUT_NETWORKS)
@pytest.mark.parametrize("X", [np.ones((12, 3)), np.eye(2, 3), np.eye(12, 30), np.eye(12, 3)])
@pytest.mark.filterwarnings("ignore:(Only .*|None) of the .* chosen")
@pytest.mark.filterwarnings("ignore:There are too few rows to tune")
def test_degenerate_tables_still_give_k_columns(kind, X):
    assert len(set(kind(k=3).fit(X).selected_)) == 3


def test_tuning_takes_the_value_whose_columns_rebuild_best():
    """The large columns are alike, so only a large mixing weight lets Inf-FS choose one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8))
    X[:, :4] += 3 * rng.normal(size=(200, 1))
    assert InfFS(k=1, scale=False, mixing=0.1).fit(X).selected_[0] >= 4
    tuned = InfFS(k=1, scale=False).fit(X)
    assert tuned.selected_[0] < 4
    assert tuned.mixing_ > 0.1


@pytest.mark.parametrize(
    "selector",
    [
        SPEC(k=1, criterion=4),
        MCFS(k=1, n_neighbors=0),
        NDFS(k=1, penalty="auto"),
        UDFS(k=1, penalty=0),
        InfFS(k=1, mixing=1.5),
        CAE(k=1, decoder="deep"),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:Set aside 'flat'. constant")
def test_bad_settings_are_named(selector, frame):
    with pytest.raises(InputError, match=r"\w+ is .*\. Give "):
        selector.fit(frame)
