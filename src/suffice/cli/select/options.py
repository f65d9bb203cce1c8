"""The options that only ``suffice select`` has. ``--help`` imports this, so it stays light."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from suffice.cli.options import AS_NAMES, WRITTEN, CostList, Names, constraint, option

_search = partial(option, "Search (with no size, the held-out curve suggests one)")
_aim = partial(option, "What to rebuild (all columns, unless one of these is given)")
_cells = partial(option, "Single-cell data (.h5ad) and batches")
_large = partial(option, "Large files")
_output = partial(option, "Output")


@dataclass(frozen=True)
class SearchOptions:
    """The size of the panel, and how it is sought."""

    k: Annotated[int | None, _search("-k", "N", "The number of columns to choose.")] = None
    explained: Annotated[
        float | None, _search("--explained", "SHARE", "Or the share of variance, such as 0.9.")
    ] = None
    within: Annotated[
        float | None,
        _search("--within", "SHARE", "With --target: the error above all columns' to allow; 0.02."),
    ] = None
    scoring: Annotated[
        str | None, _search("--metric", "NAME", "With --target: the measure, such as mae or f1.")
    ] = None
    fdr: Annotated[
        float | None,
        _search("--fdr", "SHARE", "With --target: all related columns, at most this share false."),
    ] = None
    method: Annotated[
        Literal["greedy", "autoencoder"],
        _search("--method", "NAME", "greedy (the default) or autoencoder."),
    ] = "greedy"
    decoder: Annotated[
        Literal["linear", "mlp"] | None,
        _search("--decoder", "NAME", "The autoencoder's: linear, or mlp for curves."),
    ] = None
    scale: Annotated[
        bool | None,
        _search("--scale/--no-scale", None, "Weigh columns equally; not for pixels or genes."),
    ] = None
    image_shape: Annotated[
        str | None, _search("--image-shape", "HxW", "Each row is an image: 28x28, or 32x32x3.")
    ] = None
    stability: Annotated[
        bool, _search("--stability", None, "Measure how much the choice depends on the rows.")
    ] = False


@dataclass(frozen=True)
class ConstraintOptions:
    """Constraints on the panel."""

    include: Annotated[
        Names, constraint("--include", "NAME", "Always choose this column."), AS_NAMES
    ] = None
    exclude: Annotated[
        Names,
        constraint("--exclude", "NAME", "Never choose it. A panel rebuilds it."),
        AS_NAMES,
    ] = None
    grow: Annotated[Path | None, constraint("--grow", "MODEL", "Include a saved panel.")] = None
    feature_groups: Annotated[
        Names, constraint("--group", "NAME=A,B", "Columns that come together.")
    ] = None
    sets: Annotated[Names, constraint("--set", "NAME=A,B", "A set, for --least and --most.")] = None
    least: Annotated[Names, constraint("--least", "SET=N", "At least N of a set; * is each.")] = (
        None
    )
    most: Annotated[Names, constraint("--most", "SET=N", "At most N of a set; * is each.")] = None
    costs: CostList = None
    max_cost: Annotated[float | None, constraint("--max-cost", "COST", "The budget.")] = None
    min_coverage: Annotated[
        float | None, constraint("--min-coverage", "SHARE", "The least share of rows with a value.")
    ] = None
    min_alpha: Annotated[
        float | None, constraint("--min-alpha", "ALPHA", "The least alpha of each scale of --key.")
    ] = None


@dataclass(frozen=True)
class EvidenceOptions:
    """What to show beside the panel."""

    compare: Annotated[
        Names, _output("--compare", "NAME=@LIST", "Score this panel on the same rows.")
    ] = None
    coordinates: Annotated[
        Path | None, _output("--coordinates", "FILE", "Map the sites: a table of name, x and y.")
    ] = None


@dataclass(frozen=True)
class RebuildOptions:
    """What the panel must rebuild."""

    rebuild: Annotated[Names, _aim("--rebuild", "NAME", "Only these columns, or @FILE.")] = None
    outside: Annotated[
        Names, _aim("--outside", "NAME", "A quantity or label that is never chosen.")
    ] = None
    key: Annotated[
        Path | None, _aim("--key", "FILE", "Scores, from a table of column, score and weight.")
    ] = None
    item_range: Annotated[
        str | None,
        _aim("--item-range", "LOW,HIGH", "Score a reversed item as LOW + HIGH - x; none means -x."),
    ] = None


@dataclass(frozen=True)
class SingleCellOptions:
    """Which expression matrix to use, and how."""

    layer: Annotated[str | None, _cells("--layer", "NAME", "Use this layer, not .X.")] = None
    raw: Annotated[bool, _cells("--raw", None, "Use .raw, not .X.")] = False
    min_detection: Annotated[
        float | None, _cells("--min-detection", "SHARE", "The least share of non-zero values.")
    ] = None
    batch: Annotated[str | None, _cells("--batch", "NAME", "Centre within these batches.")] = None
    annotate: Annotated[
        Path | None,
        _cells("--annotate", "OUT.h5ad", "Write a copy, marked with the panel."),
        WRITTEN,
    ] = None
    key_added: Annotated[str, _cells("--key-added", "NAME", "Its key; panel by default.")] = "panel"


@dataclass(frozen=True)
class StreamOptions:
    """How a large file is read."""

    stream: Annotated[
        bool | None, _large("--stream/--no-stream", None, "Read in batches; guessed from the size.")
    ] = None
    scheduler: Annotated[
        str | None, _large("--scheduler", "ADDRESS", "Measure the batches on this Dask cluster.")
    ] = None


Weights = Annotated[
    Path | None, _output("--weights", "OUT.csv", "Write the rebuilding weights."), WRITTEN
]
