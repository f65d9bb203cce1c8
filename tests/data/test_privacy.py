"""A model or a report holds nothing that stands for a few people."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

import suffice
from suffice.data.privacy import private_quantiles

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")

RNG = np.random.default_rng(0)
X = pd.DataFrame({"salary": RNG.uniform(2e4, 9e4, 300).round(2), "marker": RNG.normal(size=300)})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(100, 400), st.integers(0, 99))
def test_private_quantiles_are_near_the_true_ones_and_are_nobodys_own_value(count, seed):
    rng, levels = np.random.default_rng(seed), np.linspace(0.05, 0.95, 7)
    values = np.c_[rng.random(count), rng.integers(2, size=count)]
    found = private_quantiles(values, levels)
    assert not np.isin(found[:, 0], values).any()
    assert (values[:, :1] < found[:, 0]).mean(axis=0) == pytest.approx(levels, abs=15 / count)
    assert set(found[:, 1]) == {0, 1}


@pytest.mark.parametrize("y", [X["marker"].rank() > 285, X["salary"] * X["marker"]])
def test_a_saved_chart_holds_no_ones_values(y, tmp_path):
    chart = suffice.Flowchart(max_leaves=None, effort=0.2).fit(X, y)
    suffice.save(chart, tmp_path / "model")
    stored = np.concatenate([a.ravel() for a in load_file(tmp_path / "model").values()])
    assert np.isin(X["salary"], stored).sum() == 0
    assert np.isin(y[y % 1 != 0], stored).sum() <= 2  # These are the ends of its range.
    assert chart.tree_.weight.min() / chart.tree_.weight.max() * 300 >= 10 - 1e-6


@pytest.mark.parametrize("model", [suffice.SupervisedSelector(2), suffice.ColumnSelector(2)])
def test_a_rare_category_is_stored_only_if_it_is_kept(model, tmp_path):
    jobs = X.assign(job=["Astronaut"] * 2 + [f"Clerk {i % 14}" for i in range(298)])
    for keep in None, "job":
        suffice.save(model.set_params(keep=keep).fit(jobs, X["marker"] > 0), tmp_path / "model")
        content = (tmp_path / "model").read_bytes()
        assert (b"Astronaut" in content, b"Clerk 3" in content) == (keep == "job", True)


def test_a_report_numbers_its_rows():
    people = X.assign(email=[f"p{i}@example.org" for i in range(300)])
    chart = suffice.Flowchart(effort=0.2).fit(people, X["marker"] > 0)
    for rows in people, people.set_index("email", drop=False):
        page = suffice.report(chart, rows).html
        assert "example.org" not in page
        assert "Row 17" in page or "Index 17" in page
