"""Turn the options of ``suffice select`` into a selector, and run one that has a target."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from suffice.cli import lists
from suffice.cli.explain.data import load_labelled, load_test, subgroup_columns
from suffice.cli.explain.options import Breakdown, Goal, Units, parse_shape
from suffice.cli.inputs import Inputs
from suffice.cli.options import Columns, Prediction, Reading, Splitting, flags_beyond, parameters
from suffice.cli.outputs import Outputs
from suffice.cli.select import options
from suffice.cli.select.data import OpenedFile, load_cells
from suffice.data.containers import build_frame, columns_of, join_columns
from suffice.data.matrices import cell_labels, dense, expression
from suffice.data.selector_mixin import KeepsColumns
from suffice.io.format import is_h5ad
from suffice.io.read import read_table
from suffice.io.write import write_table
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector
from suffice.selection.covariance.matrices import MOST_FORMED
from suffice.supervised.relevance import RelevanceSelector
from suffice.supervised.selector import SupervisedSelector
from suffice.support.errors import InputError, listing
from suffice.workflows.evaluate import evaluate

# Options that say what the command reads and does, and that set no parameter.
_OF_THE_COMMAND = ("method", "image_shape", "stability", "layer", "raw", "annotate", "key_added")


def build_selector(
    data: OpenedFile,
    search: options.SearchOptions,
    limits: options.ConstraintOptions,
    targets: options.RebuildOptions,
    cells: options.SingleCellOptions,
    seed: int,
) -> PanelSelector:
    """Check the options against one another, and turn them into an unfitted selector."""
    if search.k is not None and search.explained is not None:
        raise InputError("Give -k or --explained, not both.")
    shared: dict[str, Any] = data.params | {"k": search.k, "scale": search.scale}
    if search.method == "autoencoder":
        from suffice.selection.autoencoder.selector import AutoencoderSelector

        own = search, limits, targets, cells
        if given := flags_beyond(AutoencoderSelector, *own, but=_OF_THE_COMMAND):
            raise InputError(f"{listing(given)} needs --method greedy.")
        return AutoencoderSelector(**shared, decoder=search.decoder or "linear", random_state=seed)
    if search.decoder is not None:
        raise InputError("--decoder needs --method autoencoder.")
    rebuild = _rebuild(targets, data.names)
    return ColumnSelector(
        **shared,
        **read_constraints(limits, data.names, rebuild if targets.key else None),
        rebuild=rebuild,
        explained=search.explained,
        min_detection=cells.min_detection,
        item_range=None if targets.item_range is None else _item_range(targets.item_range),
        random_state=seed,
    )


def evaluation_arguments(
    data: OpenedFile, search: options.SearchOptions, streaming: options.StreamOptions, test: Any
) -> dict[str, Any]:
    """Return the arguments of ``evaluate``, with the rows loaded unless they are streamed."""
    shape = _image_shape(data, search)
    arguments = {"image_shape": shape, "stability": search.stability, "test": test}
    obstacle = None
    if data.stream is None:
        obstacle = "only tables can be"
    elif search.stability or search.method != "greedy" or test is not None:
        obstacle = "--stability, --test and --method autoencoder need all rows at once"
    elif streaming.stream is False:
        obstacle = "--no-stream is given"
    asked = streaming.stream or streaming.scheduler
    if asked and obstacle:
        raise InputError(f"This input cannot be streamed: {obstacle}.")
    if asked or (not obstacle and data.large and len(data.names) <= MOST_FORMED // 2):
        return arguments | {"X": data.stream, "scheduler": streaming.scheduler}
    return arguments | data.load()


def evidence_arguments(
    data: OpenedFile, evidence: options.EvidenceOptions, targets: options.RebuildOptions
) -> dict[str, Any]:
    """Return the arguments of ``evaluate`` that only add to its summary."""
    wording = lists.key_wording(targets.key, data.names) if targets.key else {}
    return {
        "compare": lists.panels(evidence.compare, data.names),
        "coordinates": evidence.coordinates and read_table(evidence.coordinates),
        "wording": data.wording | wording,
    }


def _image_shape(data: OpenedFile, search: options.SearchOptions) -> tuple[int, ...] | None:
    given = search.image_shape
    return data.image_shape if given is None else parse_shape(given, "--image-shape")


def read_constraints(
    limits: options.ConstraintOptions, columns: list[str], scales: Any = None
) -> dict[str, Any]:
    """Turn the constraints into a selector's arguments."""
    groups = lists.named_sets(limits.feature_groups, "--group", columns)
    known = [*columns, *groups]
    given = parameters(replace(limits, grow=None, sets=None, least=None, most=None), known)
    sets = lists.named_sets(limits.sets, "--set", known)
    combined = {
        "include": _saved_panel(limits) + given.get("include", []),
        "feature_groups": groups,
        "quotas": lists.quotas(sets, limits.least, limits.most, scales),
    }
    return given | {name: value for name, value in combined.items() if value}


def _saved_panel(limits: options.ConstraintOptions) -> list[str]:
    if limits.grow is None:
        return []
    from suffice.storage.model_file import load

    panel = load(limits.grow)
    if not isinstance(panel, KeepsColumns):
        raise InputError(f"{limits.grow} holds no panel. Give a file from 'suffice select --save'.")
    return [panel.schema_.names[j] for j in panel.order_]


def _item_range(text: str) -> tuple[float, float] | Literal[False]:
    if text == "none":
        return False
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--item-range needs two numbers, such as 1,5, not {text!r}.") from None
    return low, high


def _rebuild(targets: options.RebuildOptions, columns: list[str]) -> Any:
    if sum(map(bool, (targets.rebuild, targets.outside, targets.key))) > 1:
        raise InputError("Give only one of --rebuild, --outside and --key.")
    if targets.key is not None:
        return lists.scoring_key(targets.key, columns)
    return "y" if targets.outside else lists.names(targets.rebuild, columns) or None


def select_for_target(
    file: Path,
    test: Path | None,
    prediction: Prediction,
    search: options.SearchOptions,
    limits: options.ConstraintOptions,
    columns: Columns,
    splitting: Splitting,
    breakdown: Breakdown,
    reading: Reading,
    seed: int,
    outputs: Outputs,
) -> None:
    """Read the table, fit and judge a selector for its target, and deliver the outputs."""
    refusal = InputError(
        f"select --target cannot use {file}: it needs a table of numbers or categories. For images "
        "or sentences, use suffice explain."
    )
    if file.is_dir():
        raise refusal
    if search.k is not None and search.within is not None:
        raise InputError("Give -k or --within, not both.")
    if search.fdr is not None:
        reading_only = "target", "event", "weight"
        given = flags_beyond(
            RelevanceSelector, prediction, search, limits, breakdown, but=reading_only
        )
        for flag in given + ["--test"] * (test is not None):
            raise InputError(
                f"{flag} does not go with --fdr, which tests every column and predicts nothing."
            )
    goal = Goal(**asdict(prediction))
    if is_h5ad(file):
        data = load_cells(file, columns, splitting, goal)
        scored = load_cells(test, columns, splitting, goal) if test else None
        by: Any = breakdown.by and {
            n: cell_labels((scored or data).examples.X, n) for n in breakdown.by
        }
        names = list(data.examples.X.var_names)
    else:
        data = load_labelled(file, reading, columns, splitting, goal, Units())
        if data.columns is not None:
            raise refusal
        scored = load_test(test, data, reading, goal) if test else None
        by, names = subgroup_columns(breakdown, data, scored), data.examples.X.columns
    chosen = parameters(replace(search, stability=False), ()) | read_constraints(limits, names)
    kind = SupervisedSelector if search.fdr is None else RelevanceSelector
    result = evaluate(
        kind(**data.settings | chosen, random_state=seed),
        **data.arguments(splitting),
        test=scored.examples[:4] if scored else None,
        by=by,
        stability=search.stability,
    )
    write = _write_genes if is_h5ad(file) else _write_columns
    writers: dict[str, Any] = {"-o": partial(write, result.model, data)}
    outputs.deliver(result.summary | {"file": file.name}, model=result.model, writers=writers)


def _write_genes(selector: KeepsColumns, data: Inputs, path: Path) -> None:
    """Write the cells' names and targets, and the chosen genes."""
    names = [selector.schema_.names[j] for j in selector.selected_]
    values = dense(expression(data.examples.X).values[:, selector.selected_])
    genes = dict(zip(names, values.T, strict=True))
    write_table(build_frame(join_columns(columns_of(data.table), genes), None), path)


def _write_columns(selector: KeepsColumns, data: Inputs, path: Path) -> None:
    """Write the chosen columns with the identifiers, the target, and what splits or weighs rows."""
    columns = selector.schema_.columns
    wanted = {columns[j].name for j in selector.selected_}
    wanted |= {column.name for column in columns if column.identifies_rows}
    keys = data.examples.groups, data.examples.time, data.examples.weights
    wanted |= {*data.targets, *(series.name for series in keys if series is not None)}
    write_table(data.copy_for(path)[[name for name in data.table.columns if name in wanted]], path)
