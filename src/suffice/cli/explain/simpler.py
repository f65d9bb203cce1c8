"""Write the commands that give the simpler rivals of an explainer."""

import shlex
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from suffice.cli.explain.options import ExplainerOptions, Goal

if TYPE_CHECKING:
    from suffice.workflows.result import Evaluation


def simpler_commands(
    found: "Evaluation",
    file: Path,
    test: Path | None,
    seed: int,
    goal: Goal,
    options: ExplainerOptions,
    *others: Any,
) -> dict[str, str]:
    """Return a command for each rival that did as well. ``others`` are more groups of options."""
    if not found.details["as_good"]:
        return {}
    summary, explainer, features = found.details, found.model, found.model.space_.features
    limits = ExplainerOptions(include=options.include, exclude=options.exclude, cost=options.cost)
    shared = [word for group in (limits, *others) for word in _arguments(group)]
    shared += ["--test", str(test)] * (test is not None) + ["--seed", str(seed)] * (seed != 0)
    fixed = features.find(summary["fixed_features"])
    size = ["-k", str(len(fixed))]
    if options.cost:  # Included features are free in explain, but select charges for them.
        size = ["--max-cost", f"{features.costs(explainer.costs)[fixed].sum():.12g}"]
    spent = explainer.constraints_.costs @ [summary["usage"][name] for name in features.names]
    budget = f"{spent:.3g}" if summary["budget"] is None else f"{summary['budget']:.12g}"
    commands = {
        "fixed": ["select", str(file), *_arguments(replace(goal, model_outputs=False)), *size],
        "flowchart": [
            "explain",
            str(file),
            *_arguments(goal),
            "--method",
            "flowchart",
            "--budget",
            budget,
            *_arguments(
                ExplainerOptions(
                    max_cost=options.max_cost,
                    sensitivity=options.sensitivity,
                    prerequisite=options.prerequisite,
                )
            ),
        ],
    }
    if options.prerequisite:  # select knows of none, so it is told the subset.
        commands["fixed"] += [f"--include={name}" for name in summary["fixed_features"]]
    return {name: shlex.join(["suffice", *commands[name], *shared]) for name in summary["as_good"]}


def _arguments(group: Any) -> list[str]:
    """Turn a dataclass of options back into words, leaving out the defaults."""
    words = []
    for field in fields(group):
        value = getattr(group, field.name)
        if value == field.default:
            continue
        # Within Annotated, Typer keeps an option's first flag as its default.
        flag = field.type.__metadata__[0].default  # type: ignore[union-attr]
        if isinstance(value, bool):
            words.append(flag.split("/")[0 if value else 1])
        else:
            for item in value if isinstance(value, list) else [value]:
                words += [flag, str(item)]
    return words
