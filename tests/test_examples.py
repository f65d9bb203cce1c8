"""Run every example, on generated files of the same form as the public ones.

PyTorch, Transformers and SHAP are too heavy to install for this, so small stand-ins take their
place. They test each example's use of suffice, and not its use of those libraries.
"""

import re
import runpy
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier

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


def torch_stand_in():
    return MagicMock(
        Tensor=type("Tensor", (), {}),
        tensor=lambda values, dtype=None: np.asarray(values),
        no_grad=lambda: lambda function: function,
    )


def as_logits(scores):
    """Stand in for a tensor on which ``.softmax(dim=1).numpy()`` is called."""
    return SimpleNamespace(
        softmax=lambda dim: SimpleNamespace(numpy=lambda: special.softmax(scores, axis=dim))
    )


def test_every_example_has_a_test():
    tested = re.findall(r'run\(\s*"(\w+\.py)"', Path(__file__).read_text())
    tested.append("serve.py")  # In tests/data/new_rows/test_sharing.py.
    assert sorted(tested) == sorted(path.name for path in EXAMPLES.glob("*.py"))


@pytest.mark.slow
def test_the_sentiment_model_is_explained_by_its_words(tmp_path, run):
    rng = np.random.default_rng(0)
    (tmp_path / "tables").mkdir()
    for part, count in (("train", 400), ("dev", 20)):
        words = rng.choice(["the", "film", "plot", "was", "cast", "so"], (count, 7))
        words[np.arange(count), rng.integers(0, 7, count)] = rng.choice(["good", "poor"], count)
        table = pd.DataFrame({"sentence": map(" ".join, words), "label": 0})
        table.to_csv(tmp_path / "tables" / f"sst2_{part}.tsv", sep="\t", index=False)

    def network(sentences):
        return SimpleNamespace(logits=as_logits([[3, 6 * ("good" in s)] for s in sentences]))

    transformers = MagicMock()
    transformers.AutoTokenizer.from_pretrained.return_value = lambda s, **_: {"sentences": s}
    transformers.AutoModelForSequenceClassification.from_pretrained().eval.return_value = network
    printed = run(
        "explain_sentiment_model.py", tmp_path, torch=torch_stand_in(), transformers=transformers
    )
    explained = re.findall(r"(.*)\n  (\w+), from: (.*)", printed)
    assert len(explained) == 5
    for sentence, decision, words in explained:
        assert decision == ("positive" if "good" in sentence else "negative")
        assert {"good", "poor"} & set(words.split(", "))


@pytest.mark.slow
def test_the_image_model_is_explained_audited_and_reported(tmp_path, run):
    model = RidgeClassifier().fit(*load_digits(return_X_y=True))
    torch = torch_stand_in()
    torch.nn.Sequential().side_effect = lambda images: as_logits(
        10 * model.decision_function(16 * images.reshape(-1, 64))
    )
    printed = run("explain_torch_model.py", tmp_path / "page.html", torch=torch)
    agreement = re.search("Agreement for each digit: (.*)", printed)[1]
    shares = [float(share) for share in re.findall(r": ([\d.]+)", agreement)]
    assert np.mean(shares) > 0.3  # Chance is 0.1.
    assert "<svg" in (tmp_path / "page.html").read_text()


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
