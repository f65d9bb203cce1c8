"""The options of ``suffice explain`` and ``suffice audit``. ``--help`` imports this."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from suffice.cli import lists
from suffice.cli.options import (
    AS_NAMES,
    CostList,
    Names,
    Parsed,
    Prediction,
    constraint,
    goal_option,
    option,
)
from suffice.support.errors import InputError

_choice = partial(option, "Choosing features (with no budget, a small one that is enough)")
_sure = partial(option, "A guarantee, in place of a budget (sequential)")
_unit = partial(option, "What a feature is (a column, unless one of these is given)")

RowsFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A table (CSV, Parquet, Excel, SPSS, Stata, SAS, .npz, or - for stdin), or a folder "
        "of images with one subfolder a class.",
    ),
]
TestFile = Annotated[
    Path | None,
    option("Held-out rows", "--test", "FILE", "Score these rows, and fit on all others."),
]
Effort = Annotated[
    float | None,
    typer.Option(metavar="FACTOR", help="Train longer (2) or shorter (0.3).", show_default=False),
]


@dataclass(frozen=True)
class Goal(Prediction):
    """What to predict, where the target may hold a model's outputs."""

    model_outputs: Annotated[
        bool,
        goal_option("--model-outputs", None, "The target holds a model's outputs, not labels."),
    ] = False


@dataclass(frozen=True)
class Breakdown:
    """The columns whose subgroups get figures of their own."""

    by: Annotated[
        Names,
        option("Held-out rows", "--by", "NAME", "Each subgroup's figures. A*B crosses two."),
    ] = None


@dataclass(frozen=True)
class ExplainerOptions:
    """The explainer, and how much it may show."""

    budget: Annotated[
        float | None, _choice("--budget", "COST", "The mean cost of a row; a feature costs 1.")
    ] = None
    method: Annotated[
        Literal["sequential", "flowchart", "realx"] | None,
        _choice("--method", "NAME", "sequential (the default), flowchart, or realx (for text)."),
    ] = None
    max_features: Annotated[
        int | None, _choice("--max-features", "N", "The most for any one row (sequential).")
    ] = None
    max_cost: Annotated[
        float | None, _choice("--max-cost", "COST", "The most that any one row may cost.")
    ] = None
    band: Annotated[
        float | None,
        _choice("--band", "WIDTH", "Go on while this near the threshold (sequential)."),
    ] = None
    max_leaves: Annotated[
        int | None,
        _choice("--max-leaves", "N", "16 by default, and 0 for no limit (flowchart)."),
        Parsed(lambda count, _: count or None),
    ] = None
    penalty: Annotated[
        float | None,
        _choice("--penalty", "NATS", "A feature's price, in place of a budget (realx)."),
    ] = None
    sensitivity: Annotated[
        float | None, goal_option("--sensitivity", "SHARE", "Set the threshold to find this share.")
    ] = None
    max_disagreement: Annotated[
        Names,
        _sure(
            "--max-disagreement",
            "SHARE",
            "The most rows of each decision that may differ from the full model. DECISION=SHARE "
            "bounds one decision, and can be repeated.",
        ),
        Parsed(lambda words, _: lists.disagreement(words)),
    ] = None
    each_decision: Annotated[
        bool | None,
        _sure("--each-decision/--no-each-decision", None, "Bound each apart, or only all rows."),
    ] = None
    bound_by: Annotated[
        str | None, _sure("--bound-by", "NAME", "Make it hold in each subgroup. A*B crosses two.")
    ] = None
    confidence: Annotated[
        float | None, _sure("--confidence", "CHANCE", "That the bound holds; 0.95 by default.")
    ] = None
    tolerance: Annotated[
        float | None, _sure("--tolerance", "DISTANCE", "From which a number counts as differing.")
    ] = None
    include: Annotated[
        Names, constraint("--include", "NAME", "Always show this, for free."), AS_NAMES
    ] = None
    exclude: Annotated[Names, constraint("--exclude", "NAME", "Never show this."), AS_NAMES] = None
    costs: CostList = None
    prerequisites: Annotated[
        Names,
        constraint("--prerequisite", "NAME=A,B", "Show NAME only after A and B."),
        Parsed(lists.prerequisites),
    ] = None


@dataclass(frozen=True)
class Units:
    """What gets shown or hidden as one."""

    group: Annotated[Names, _unit("--group", "NAME=A,B", "Columns that come together.")] = None
    text: Annotated[str | None, _unit("--text", "NAME", "The words of this column.")] = None
    image_shape: Annotated[
        str | None, _unit("--image-shape", "HxW", "Each row is an image: 28x28, or 32x32x3.")
    ] = None
    image_size: Annotated[
        str | None, _unit("--image-size", "HxW", "Resize a folder's images to this.")
    ] = None
    patch_size: Annotated[
        int | None, _unit("--patch-size", "PIXELS", "The side of a patch; 1 for single pixels.")
    ] = None
    encoder: Annotated[
        str | None,
        _unit("--encoder", "NAME", "A pretrained model for patches: facebook/dinov2-small."),
    ] = None


def parse_shape(text: str, flag: str) -> tuple[int, ...]:
    """Read a height and a width, and channels if they are given."""
    if not re.fullmatch(r"[1-9]\d*([x×][1-9]\d*){1,2}", text.lower()):
        raise InputError(f"{flag} is {text!r}. Write 28x28, or 32x32x3.")
    return tuple(map(int, re.split("[x×]", text.lower())))
