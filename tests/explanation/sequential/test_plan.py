"""The plan says which mechanisms suit a table, and ``plan_`` which of them ran."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

import suffice
from suffice.data.constraints import Constraints
from suffice.explanation.constraints import MaskConstraints
from suffice.explanation.evaluator.setup import TrainingSetup
from suffice.explanation.sequential.plan import TrainingPlan, plan_training
from suffice.labelled.dataset import Dataset
from suffice.labelled.rows import Examples

X = np.random.default_rng(0).normal(size=(2000, 4))
Y = X.sum(axis=1) > 0


def switched_on(plan):
    return {name for name, value in vars(plan).items() if value}


@pytest.mark.parametrize(
    ("rows", "of_model", "guarantee", "expected"),
    [
        (200, False, False, {"short_training", "soft_labels", "fixed_order"}),
        (2000, False, False, {"fine_tuning", "fixed_order"}),
        (200, True, False, {"short_training", "tree_blend", "fixed_order"}),
        (2000, True, True, {"tree_blend", "high_fidelity", "forecaster"}),
    ],
)
def test_the_plan_follows_from_the_data_and_the_goal(rows, of_model, guarantee, expected):
    data = Dataset.of(Examples(X[:rows], Y[:rows]), suffice.SequentialExplainer(), of_model)
    constraints = MaskConstraints.of(Constraints.read(data.space.features))
    plan = plan_training(TrainingSetup.of(data, data.split(0)), constraints, 4, guarantee)
    assert switched_on(plan.after_screening(4)) == expected | {
        "screening",
        "look_ahead",
        "openings",
    }
    assert switched_on(plan.after_screening(500)) == expected | {"screening", "prototypes"}


@pytest.mark.brief_fits
def test_training_follows_the_plan_and_the_file_keeps_it(monkeypatch, tmp_path):
    off = dict.fromkeys(["openings", "soft_labels", "fixed_order"], False)

    def with_less(*arguments, **named):
        return replace(plan_training(*arguments, **named), **off)

    monkeypatch.setattr("suffice.explanation.sequential.explainer.plan_training", with_less)
    monkeypatch.delattr("suffice.explanation.sequential.training.with_soft_labels")
    explainer = suffice.SequentialExplainer(2, effort=0.05).fit(X[:200], Y[:200])
    assert switched_on(explainer.plan_) == {"screening", "short_training", "look_ahead"}
    suffice.save(explainer, tmp_path / "model")
    assert suffice.load(tmp_path / "model").plan_ == explainer.plan_


def test_the_mathematics_names_every_mechanism():
    page = (Path(__file__).parents[3] / "docs/math/explanation.md").read_text(encoding="utf-8")
    assert [f.name for f in fields(TrainingPlan) if f"`{f.name}`" not in page] == []
