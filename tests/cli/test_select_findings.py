"""``suffice select`` with ``--fdr``, ``--event`` and several targets, from a file to new rows."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import suffice

pytestmark = pytest.mark.filterwarnings("ignore::suffice.Notice")
FILES = "--save", "model", "--report", "report.html"


@pytest.fixture(autouse=True)
def trial(tmp_path):
    rng = np.random.default_rng(0)
    age, dose, noise = rng.normal(size=(3, 300))
    event, lost = rng.exponential([100 * np.exp(dose - age), np.full(300, 200)])
    columns = {"age": age, "<b>dose": dose, "noise": noise, "died": (event <= lost).astype(int)}
    table = pl.DataFrame(columns | {"days": np.minimum(event, lost).round(1)})
    table.write_csv(tmp_path / "trial.csv")
    table.drop("died", "days").write_csv(tmp_path / "new.csv")
    return table


def applied(cli):
    assert cli("apply", "model", "new.csv", "-o", "out.csv").status == 0
    return pl.read_csv("out.csv")


def test_a_study_of_related_features(cli):
    options = "--target", "days", "--event", "died", "--fdr", 0.01
    result = cli("select", "trial.csv", *options, *FILES, "-o", "cut.csv")
    assert result.out.startswith("2 of 3 features are related to the risk of")
    assert "higher → lower risk" in result.out
    assert pl.read_csv("cut.csv").columns == ["age", "<b>dose", "died", "days"]
    assert applied(cli).columns == ["age", "<b>dose"]
    page = Path("report.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert "<b>dose" not in page


def test_a_survival_study(cli, trial):
    result = cli("select", "trial.csv", "--target", "days", "--event", "died", "-k", 2, *FILES)
    assert "concordance 0.8" in result.out.splitlines()[0]
    assert "Kaplan-Meier" in Path("report.html").read_text(encoding="utf-8")
    assert applied(cli)["risk"].to_numpy() == pytest.approx(suffice.load("model").predict(trial))


def test_a_flow_chart_and_its_form_at_a_horizon(cli):
    options = "--target", "days", "--event", "died", "--horizon", 90, "--method", "flowchart"
    result = cli("explain", "trial.csv", *options, "--save", "model")
    assert "died by days 90" in result.out.splitlines()[0]
    assert "were censored before 90" in result.err
    assert cli("export", "model", "-o", "form.html").status == 0
    assert "died by days 90" in Path("form.html").read_text(encoding="utf-8")


def test_several_targets_from_a_list(cli):
    Path("targets.txt").write_text("age\n<b>dose\n")
    printed = cli("select", "trial.csv", "--target", "@targets.txt", "-k", 2, "--json", *FILES).json
    assert [each["name"] for each in printed["by_target"]] == ["age", "<b>dose"]
    assert cli("apply", "model", "trial.csv", "-o", "out.csv").status == 0
    assert {"prediction_age", "prediction_<b>dose"} < set(pl.read_csv("out.csv").columns)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fdr", 0.1], "--target"),
        (["--target", "age", "--fdr", 0.1, "-k", 2], "-k does not go with --fdr"),
        (["--target", "days"], "--event died"),
        (["--target", "days", "--target", "age", "--event", "died"], "needs one --target"),
        (["--target", "days", "--event", "days"], "one column twice"),
        (["--target", "age", "--event", "died"], "is negative"),
    ],
)
def test_what_does_not_go_together_is_refused(cli, options, message):
    result = cli("select", "trial.csv", *options)
    assert result.status
    assert message in result.err
