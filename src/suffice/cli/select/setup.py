"""Build the selector that the options of ``suffice select`` describe."""

import math
from typing import Any

from suffice.cli import lists
from suffice.cli.explain.options import parse_shape
from suffice.cli.select.data import Data
from suffice.cli.select.options import Aims, Cells, Limits, Method, Search
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector
from suffice.support.errors import InputError, listing

_FLAGS = {"feature_groups": "--group", "quotas": "--set", "costs": "--cost"}


def image_shape(search: Search, data: Data) -> tuple[int, ...] | None:
    """Return the shape of each row's image, if rows are images."""
    given = search.image_shape
    shape = data.image_shape if given is None else parse_shape(given, "--image-shape")
    if shape is None or len(shape) > 3:
        return None
    if math.prod(shape) != len(_pixels(data)):
        raise InputError(
            f"An image of {search.image_shape} has {math.prod(shape):,} values, but the table has "
            f"{len(_pixels(data)):,} columns. Correct --image-shape, or --ignore the other columns."
        )
    return shape[:2] if shape[2:] == (1,) else shape


def build_selector(
    data: Data, search: Search, limits: Limits, aims: Aims, cells: Cells, seed: int
) -> PanelSelector:
    """Check the options against one another, and turn them into an unfitted selector."""
    if search.k is not None and search.explained is not None:
        raise InputError("Give -k or --explained, not both.")
    shape = image_shape(search, data)
    shared: dict[str, Any] = data.params | {"k": search.k, "random_state": seed}
    shared["scale"] = shape is None if search.scale is None else search.scale
    own = _constraints(limits, data.names) | {"rebuild": _rebuild(aims, data.names)}
    own |= {"explained": search.explained, "min_detection": cells.min_detection}
    if shape is not None:
        # A border that never varies is still part of the picture.
        shared["keep"] = pixels = _pixels(data)
        if len(shape) == 3 and search.method is Method.greedy:
            own["feature_groups"] = own["feature_groups"] or _channels(pixels, shape)
    if search.method is Method.greedy:
        if search.decoder is not None:
            raise InputError("--decoder needs --method autoencoder.")
        selector = ColumnSelector(**shared, **own)
        selector._check_size()
        return selector
    given = [_FLAGS.get(n, f"--{n.replace('_', '-')}") for n, v in own.items() if v is not None]
    if given or cells.batch:
        raise InputError(f"{listing(given or ['--batch'])} needs --method greedy.")
    from suffice.selection.autoencoder.selector import AutoencoderSelector

    return AutoencoderSelector(**shared, decoder=str(search.decoder or "linear"))


def _pixels(data: Data) -> list[str]:
    ignored = set(data.params.get("ignore") or ())
    return [name for name in data.names if name not in ignored]


def _channels(names: list[str], shape: tuple[int, ...]) -> dict[str, list[str]]:
    """Make one feature of each pixel's colours."""
    _, width, depth = shape
    return {
        f"pixel {i // width + 1},{i % width + 1}": names[i * depth : (i + 1) * depth]
        for i in range(len(names) // depth)
    }


def _constraints(limits: Limits, columns: list[str]) -> dict[str, Any]:
    groups = lists.named_sets(limits.group, "--group", columns)
    known = [*columns, *groups]
    sets = lists.named_sets(limits.sets, "--set", known)
    given = {
        "include": _saved_panel(limits) + lists.names(limits.include, known),
        "exclude": lists.names(limits.exclude, known),
        "feature_groups": groups,
        "quotas": lists.quotas(sets, limits.least, limits.most),
        "costs": lists.named_numbers(limits.cost, "--cost", known),
    }
    return {name: value or None for name, value in given.items()} | {"max_cost": limits.max_cost}


def _saved_panel(limits: Limits) -> list[str]:
    if limits.grow is None:
        return []
    from suffice.storage.model_file import load

    panel = load(limits.grow)
    if not isinstance(panel, PanelSelector):
        raise InputError(f"{limits.grow} holds no panel. Give a file from 'suffice select --save'.")
    return [panel.schema_.names[j] for j in panel.order_]


def _rebuild(aims: Aims, columns: list[str]) -> Any:
    if sum(map(bool, (aims.rebuild, aims.outside, aims.key))) > 1:
        raise InputError("Give only one of --rebuild, --outside and --key.")
    if aims.key is not None:
        return lists.scoring_key(aims.key, columns)
    return "y" if aims.outside else lists.names(aims.rebuild, columns) or None
