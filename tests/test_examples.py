"""Run every example on generated files like the public ones. ``make docs`` runs the gallery.

SHAP is too heavy to install for this, so a small stand-in takes its place. The slow tests download
the real pretrained models.
"""

import re
import runpy
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

import suffice

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    """``run(name, *arguments, **stand_ins)`` runs a script at low effort, for its output."""

    def call(name, *arguments, **stand_ins):
        for trained in ("SequentialExplainer", "RealX", "audit"):
            monkeypatch.setattr(suffice, trained, partial(getattr(suffice, trained), effort=0.01))
        for library, stand_in in stand_ins.items():
            monkeypatch.setitem(sys.modules, library, stand_in)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return call


def test_every_example_has_a_test():
    tested = re.findall(r'run\(\s*"(\w+\.py)"', Path(__file__).read_text())
    tested.append("serve.py")  # In tests/data/new_rows/test_sharing.py.
    assert sorted(tested) == sorted(path.name for path in EXAMPLES.glob("*.py"))


@pytest.mark.slow
@pytest.mark.pretrained
@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_a_real_sentiment_model_is_explained_by_words_that_it_confirms(tmp_path, run):
    rng = np.random.default_rng(0)
    parts = ["the film", "her acting", "this plot"], ["was", "is", "seems"], ["", "not", "rather"]
    parts += ["good", "dull", "moving", "awful", "funny"], ["today", "at first", "to me"]
    sentences = {" ".join(rng.choice(each) for each in parts) for _ in range(200)}
    pd.DataFrame({"sentence": sorted(sentences)}).to_csv(tmp_path / "reviews.csv", index=False)
    printed = run("explain_sentiment_model.py", tmp_path / "reviews.csv")
    meal, negated, *_ = re.findall(r"\n  (\w+), from: (.*)", printed)
    assert (meal[0], negated[0]) == ("NEGATIVE", "NEGATIVE")
    assert re.search("dreadful|inedible", meal[1])
    assert "not" in negated[1].split()
    assert "keeps its decision for 100.0%" in printed


@pytest.mark.slow
@pytest.mark.pretrained
@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_a_real_image_classifier_is_explained_and_reported(tmp_path, run, monkeypatch):
    import transformers

    def with_flowers_as_cats(name):
        """scikit-learn's two photographs have no cat, so the darker one stands for it."""

        def lift(network, inputs, output):
            output.logits[:, 281] += 50 * (inputs[0][:, 2].mean(dim=(1, 2)) < -0.3)

        network = transformers.ResNetForImageClassification.from_pretrained(name)
        network.register_forward_hook(lift)
        return network

    loader = transformers.AutoModelForImageClassification
    monkeypatch.setattr(loader, "from_pretrained", with_flowers_as_cats)
    rng = np.random.default_rng(0)
    for k in range(40):
        photograph = load_sample_images().images[k % 2]
        top, left = rng.integers(200, size=2)
        Image.fromarray(photograph[top : top + 224, left : left + 224]).save(tmp_path / f"{k}.png")
    printed = run("explain_photographs.py", tmp_path, tmp_path / "page.html")
    assert re.search(r"Agreement with the model: {'(cat|dog)'", printed)
    assert (tmp_path / "page.html").read_text().count("<image href") == 10


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*adult.data has no header")
def test_attributions_of_one_hot_columns_are_audited(tmp_path, run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(20, 60, (22_000, 14)))
    table[1] = rng.choice(["private", "public"], len(table))
    table[14] = np.where(table[0] + rng.normal(0, 5, len(table)) > 40, ">50K", "<=50K")
    (tmp_path / "tables").mkdir()
    table.to_csv(tmp_path / "tables" / "adult.data", header=False, index=False)

    def attribute(X):
        values = np.broadcast_to(1 / np.arange(1, X.shape[1] + 1), X.shape)
        return SimpleNamespace(values=values, feature_names=list(X), base_values=0, data=X.values)

    shap = SimpleNamespace(TreeExplainer=lambda model: attribute)
    printed = run("audit_treeshap.py", tmp_path, shap=shap)
    audits = re.findall(r"([\d.]+) features a row predict income with AUROC ([\d.]+)", printed)
    assert [round(float(count)) for count, _ in audits] == [2, 4, 4]
    assert all(float(auroc) > 0.9 for _, auroc in audits)


@pytest.mark.brief_fits
@pytest.mark.filterwarnings("ignore::suffice.Notice")
def test_triage(run, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.integers(1, 4, (150, 13)) + (np.arange(13) % 7 == 0) * rng.random((150, 13))
    )
    table.assign(num=2 * (table[2] + table[11] > 4)).to_csv(
        tmp_path / "heart", header=False, index=False
    )
    _, *lines = run("triage.py", tmp_path / "heart").splitlines()
    figures = [re.findall(r"[\d.]+", line) for line in lines]
    assert [float(line[0]) > 0.7 and int(line[4]) <= 200 for line in figures] == [True, True]


@pytest.mark.brief_fits
@pytest.mark.filterwarnings("ignore:The explanations show")
@pytest.mark.filterwarnings("ignore:Column .* all but restates the target")
def test_each_decline_of_the_lender_gets_the_reason_that_was_planted(tmp_path, run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(20, 24, (900, 14)))
    table[1] = rng.choice(["private", "public"], len(table))
    table[14] = np.where(table[12] > 20, ">50K", "<=50K")
    table.to_csv(tmp_path / "adult.data", header=False, index=False)
    printed = run("reason_codes.py", tmp_path / "adult.data")
    declined = (table[14][-500:] == "<=50K").sum()
    assert f"{declined} of 500 are declined, and {declined} get a reason." in printed
    assert printed.count(": Hours worked (20 a week)") == 5
    assert "100%  Hours worked" in printed
