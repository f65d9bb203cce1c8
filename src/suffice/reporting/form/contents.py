"""Gather all that a form holds: its questions, its model and what it says about that model."""

from typing import Any, NamedTuple

import numpy as np

from suffice.data.labels import name_of
from suffice.explanation.flowchart.estimator import Flowchart
from suffice.io.wording import Phrasing, read_wording
from suffice.labelled.scores import check_threshold
from suffice.labelled.target import Target
from suffice.reporting.form import model as model_data
from suffice.reporting.form import page
from suffice.reporting.form.questions import (
    Unused,
    announce_unused,
    category_labels,
    question,
)
from suffice.reporting.summary import Summary
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.inputs.targets import LONGEST_SCALE
from suffice.supervised.selector import SupervisedSelector
from suffice.support.arrays import Array, Index
from suffice.support.errors import plain


class _Layout(NamedTuple):
    """What the kinds of model keep under different names.

    A row of codes has the columns at the positions ``read``. ``members`` has the positions of each
    feature's columns, and is empty for a feature that is never asked about. A questionnaire has
    no ``target``.
    """

    model: model_data.Data
    target: Target | None
    threshold: float | None
    names: list[str]
    members: list[Index]
    costs: Array
    max_cost: float | None
    read: Index
    whole_values: dict[int, list[int]]


def contents(
    model: Any, figures: Summary | None, wording: Any, title: str | None, currency: str | None
) -> Summary:
    """Describe the form of a fitted model, whose held-out ``figures`` may be unknown."""
    if isinstance(model, ColumnSelector):
        layout = _of_questionnaire(model, figures)
    else:
        layout = (
            _of_subset(model) if isinstance(model, SupervisedSelector) else _of_explainer(model)
        )
    target, schema = layout.target, model.schema_
    asked = [schema.names[position] for members in layout.members for position in members]
    others = [*set(layout.names) - set(schema.names), *([target.column.name] if target else [])]
    phrasings = read_wording(wording, [*schema.names, *others], asked, others)
    unused: Unused = []
    places = {column: place for place, column in enumerate(layout.read.tolist())}

    def ask(position: int) -> Summary:
        column, whole_values = schema.columns[position], layout.whole_values.get(position)
        described = question(column, phrasings[column.name], whole_values, unused)
        if target is None and described["choices"]:  # An item has no answers beyond its scale.
            described["typed"] = None
        return described | {"place": places[position]}

    features = [
        {
            "wording": plain(phrasings[name].wording or name) if len(members) else None,
            "cost": cost,
            "questions": list(map(ask, members.tolist())),
        }
        for name, members, cost in zip(layout.names, layout.members, layout.costs, strict=True)
    ]
    if target is None:
        outcome: Summary = {"wording": "Scores", "classes": None, "threshold": None}
        usual_title, score = "Questionnaire", page.scales_score(figures)
    else:
        check_threshold(layout.threshold, target)
        phrasing = phrasings[target.column.name]
        outcome = _outcome(target, phrasing, layout.threshold, unused)
        outcome["margin"] = figures and figures.get("margin")
        usual_title = phrasing.wording or f"Predict {target.column.name}"
        positive = outcome["classes"] and outcome["classes"][outcome["positive"]]
        score = page.held_out_score(figures, positive)
    announce_unused(unused)
    return {
        "title": plain(title or usual_title),
        "outcome": outcome,
        "features": features,
        "fixed": layout.model["kind"] in ("subset", "scales"),
        "width": len(places),
        "gapsAreAnswers": schema.gaps_are_answers,
        "maxCost": np.inf if layout.max_cost is None else layout.max_cost,
        "priced": model.costs is not None and target is not None,
        "currency": currency and plain(currency),
        "imitates": (figures or {}).get("about", getattr(model, "target_source_", None)) == "model",
        "scored": figures is not None,
        "score": score,
        "guarantee": page.guarantee(model),
        "model": layout.model,
    }


def _outcome(
    target: Target, phrasing: Phrasing, threshold: float | None, unused: Unused
) -> Summary:
    count = len(target.classes)
    labels = category_labels(target.column, phrasing, unused) if count else {}
    return {
        "name": plain(target.column.name),
        "wording": plain(phrasing.wording or target.column.name),
        "unit": phrasing.unit and plain(phrasing.unit),
        "classes": [plain(labels[code]) for code in range(count)] or None,
        "positive": target.positive % count if count else None,
        "threshold": threshold,
    }


def _of_explainer(explainer: Any) -> _Layout:
    space, constraints = explainer.space_, explainer.constraints_
    if isinstance(explainer, Flowchart):
        model, tree = model_data.of_flowchart(explainer), explainer.tree_
        chosen = np.isin(np.arange(len(space.features)), tree.feature[tree.is_split])
    else:
        model, chosen = model_data.of_sequential(explainer), constraints.open
    asked = chosen | constraints.included
    return _Layout(
        model=model,
        target=explainer.outcome_.target,
        threshold=explainer.decision_threshold_,
        names=list(space.features.names),
        members=[space.features.columns(j) if a else np.arange(0) for j, a in enumerate(asked)],
        costs=constraints.costs,
        max_cost=constraints.max_cost,
        read=space.schema.usable,
        whole_values=space.whole_values or {},
    )


def _of_subset(selector: SupervisedSelector) -> _Layout:
    return _Layout(
        model=model_data.of_subset(selector),
        target=selector.target_,
        threshold=selector.decision_threshold,
        names=list(map(name_of, selector.features_)),
        members=selector.columns_,
        costs=selector.costs_,
        max_cost=None,
        read=selector.selected_,
        whole_values=getattr(selector, "whole_values_", {}),
    )


def _of_questionnaire(panel: ColumnSelector, figures: Summary | None) -> _Layout:
    """Ask for the items in the order of the full questionnaire."""
    columns = {j: panel.schema_.columns[j] for j in panel.selected_.tolist()}
    return _Layout(
        model=model_data.of_scales(panel, figures and figures["margins"]),
        target=None,
        threshold=None,
        names=[column.name for column in columns.values()],
        members=list(panel.selected_[:, None]),
        costs=np.zeros(len(columns)),
        max_cost=None,
        read=panel.selected_,
        whole_values={
            j: list(range(int(column.low), int(column.high) + 1))
            for j, column in columns.items()
            if column.whole and column.high - column.low <= LONGEST_SCALE
        },
    )
