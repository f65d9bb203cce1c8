"""A fitted selector and its held-out figures as plain data, for the terminal, JSON and HTML."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from suffice.reporting.select import words
from suffice.reporting.select.fields.gather import add_field
from suffice.reporting.select.figures import figure, number, pair
from suffice.reporting.summary import Summary
from suffice.selection.base import PanelSelector
from suffice.selection.column_selector import ColumnSelector, as_column_selector
from suffice.selection.evaluation.result import FoldScores, PanelEvaluation, Shares
from suffice.selection.reasons import Reason
from suffice.support.arrays import Array

_STANDS_IN_FOR = 5
_WEAKEST_CORRELATION = 0.2
_ROUNDING = 1e-6
_HELD_OUT_KEYS = (
    "explained_interval explained_unchosen explained_unchosen_interval random_explained "
    "random_spread random_unchosen random_panels pca_explained pca_interval pca_components "
    "all_explained all_interval advantage advantage_interval verdict suggested_k fitted_explained "
    "choice chance only_drifts"
)
_SHARES_AND_INTERVALS = (
    ("explained", "interval"),
    ("random", "random_spread"),
    ("pca",),
    ("training_explained",),
)


def summarize(
    panel: PanelSelector,
    evaluation: PanelEvaluation | None = None,
    matrix: str | None = None,
    image_shape: Sequence[int] | None = None,
    wording: Mapping[str, str] | None = None,
) -> Summary:
    """Write out a selector with its evaluation, or else with its training figures.

    ``matrix`` names the matrix of an AnnData object. docs/json.md lists the keys.
    """
    schema, reasons, search = panel.schema_, panel.reasons_, as_column_selector(panel)
    suggested = evaluation is not None and evaluation.size_was_suggested
    wording = wording or {}
    summary: Summary = {
        "kind": "select",
        "method": type(panel).__name__,
        "rows": evaluation.n_rows if evaluation else panel.n_samples_seen_,
        "columns": schema.kinds(),
        "usable": len(schema.usable),
        "matrix": matrix,
        "k": len(reasons),
        "useful": panel.n_useful_ if isinstance(panel, ColumnSelector) else None,
        "cost": None if search.costs is None else sum(reason.cost for reason in reasons),
        "selected": [schema.names[j] for j in panel.order_],
        "rebuilds": panel.targets_.kind,
        "held_out": evaluation is not None,
    }
    summary |= _held_out(panel, evaluation) if evaluation else _training(panel)
    if suggested:
        summary["suggested_k"] = summary["k"]
    summary["features"] = [
        _feature(panel, reason, so_far, evaluation) | {"wording": wording.get(str(reason.name))}
        for reason, so_far in zip(reasons, _so_far(panel, evaluation), strict=True)
    ]
    nothing_to_rebuild = _nothing_to_rebuild(panel, summary)
    scored = None if nothing_to_rebuild else evaluation
    summary["periods"] = (
        list(map(number, scored.field.figures["periods"])) if scored and scored.timed else None
    )
    summary["images"] = image_shape and _images(panel, evaluation, image_shape)
    summary["stability"] = None
    summary["size_rule"] = words.size_rule(search, suggested)
    summary["nothing_to_rebuild"] = nothing_to_rebuild
    if nothing_to_rebuild:
        _remove_scores(summary)
    summary["finding"] = words.finding(summary)
    summary["cautions"] = _cautions(summary, panel, evaluation)
    add_field(summary, panel, scored.field if scored else None, wording)
    return summary


def _cautions(
    summary: Summary, panel: PanelSelector, evaluation: PanelEvaluation | None
) -> list[str]:
    """List the cautions that the figures give rise to, and then those about the panel itself."""
    search, columns = as_column_selector(panel), panel.schema_.columns
    cautions = words.cautions(summary, search.explained)
    if evaluation and (unread := _never_read(panel, evaluation)):
        cautions.append(words.never_read(unread))
    if (getattr(panel, "init", None), getattr(panel, "decoder", None)) == ("greedy", "linear"):
        cautions.append(words.LINEAR_AUTOENCODER)
    if dates := [columns[j].name for j in panel.order_ if columns[j].kind == "date"]:
        cautions.append(words.chosen_dates(dates))
    return cautions


def _nothing_to_rebuild(panel: PanelSelector, summary: Summary) -> bool:
    """Whether the panel holds all of its targets, or all that vary in the rows scored."""
    if panel.targets_.lie_within(panel.ridge_.dims):
        return True
    scored = summary["rebuilds"] == "columns" and summary["explained_interval"] is not None
    return scored and summary["explained_unchosen"] is None


def _remove_scores(summary: Summary) -> None:
    """Blank the panel's own figures, and every share of 100% among those of its parts."""
    summary |= dict.fromkeys(
        set(_HELD_OUT_KEYS.split()) - {"choice", "random_panels", "suggested_k"}
    )
    summary["explained"] = None
    for entry in (*summary["curve"], *summary["features"], *summary["targets"]):
        for share, *ends in _SHARES_AND_INTERVALS:
            if (entry.get(share) or 0) > 1 - 2 * _ROUNDING:
                entry |= dict.fromkeys((share, *ends))


def _training_shares(panel: PanelSelector) -> dict[int, float]:
    """Map the size of each prefix to the share of the training rows that it rebuilds, if known."""
    if isinstance(panel, ColumnSelector):
        return dict(enumerate(1 - panel.error_curve_, start=1))
    return {len(panel.order_): panel.training_score_}


def _so_far(panel: PanelSelector, evaluation: PanelEvaluation | None) -> Iterator[Summary]:
    """Yield what each prefix of the listed features rebuilds, of training and of scored rows."""
    training = _training_shares(panel)
    for size in range(1, len(panel.reasons_) + 1):
        share = number(training.get(size, np.nan))
        scored = {"explained": None if evaluation else share, "interval": None}
        if evaluation and size in (sizes := evaluation.random_panels.sizes):
            scored = figure(evaluation.scores.prefixes, sizes.index(size), "explained", "interval")
        yield scored | {"training_explained": share}


def _training(panel: PanelSelector) -> Summary:
    shares = _training_shares(panel)
    empty = dict.fromkeys(("interval", "random", "random_spread", "pca"))
    return dict.fromkeys(_HELD_OUT_KEYS.split()) | {
        "protocol": f"the {panel.n_samples_seen_:,} training rows. Pass X for held-out figures",
        "of_method": False,
        "explained": number(panel.training_score_),
        "curve": [{"k": k, "explained": number(share)} | empty for k, share in shares.items()],
        "rebuilt": [],
        "targets": [
            {"name": name, "explained": None, "interval": None} for name in _target_names(panel)
        ],
    }


def _held_out(panel: PanelSelector, evaluation: PanelEvaluation) -> Summary:
    scores, random_panels = evaluation.scores, evaluation.random_panels
    fit, at = scores.fit, random_panels.sizes.index(evaluation.size)
    pca, everything = _ceiling(scores.pca, at, scores), _ceiling(scores.everything, 0, scores)
    if pca and _target_names(panel) and pca.value[at] > 1 - _ROUNDING:
        pca = None  # There are as many components as named columns.
    direct = None if evaluation.direct is None else number(evaluation.direct)
    verdict = "better_than_random" if evaluation.beats_random else "no_better_than_random"
    unchosen = scores.random_unchosen.value
    return {
        "protocol": evaluation.protocol,
        "choice": words.choice(as_column_selector(panel), evaluation),
        "of_method": evaluation.refitted,
        "chance": evaluation.chance,
        "only_drifts": evaluation.only_drifts,
        "fitted_explained": direct,
        **figure(fit.whole, 0, "explained", "explained_interval"),
        **figure(fit.unchosen, 0, "explained_unchosen", "explained_unchosen_interval"),
        "random_explained": number(scores.random.value.mean()),
        "random_spread": _spread(scores.random.value),
        "random_unchosen": number(unchosen.mean()),
        "random_panels": len(random_panels.orders),
        **figure(pca, at, "pca_explained", "pca_interval"),
        "pca_components": pca and min(evaluation.components, len(panel.targets_)),
        **figure(everything, 0, "all_explained", "all_interval"),
        **figure(scores.advantage, 0, "advantage", "advantage_interval"),
        "verdict": verdict if evaluation.had_choice else None,
        "suggested_k": evaluation.suggested_size,
        "curve": _curve(evaluation, pca),
        "rebuilt": _rebuilt(panel, scores.columns),
        "targets": _each(_target_names(panel), fit.quantities),
    }


def _ceiling(shares: Shares | None, i: int, scores: FoldScores) -> Shares | None:
    """Return ``shares``, or None if the panel or random panels beat its ``i``th value."""
    rivals = max(scores.fit.whole.value[0], np.quantile(scores.random.value, 0.95))
    return shares if shares is not None and shares.value[i] >= rivals - _ROUNDING else None


def _curve(evaluation: PanelEvaluation, pca: Shares | None) -> list[Summary]:
    scores, random_panels = evaluation.scores, evaluation.random_panels
    by_size = scores.random_curve.value.reshape(-1, len(random_panels.random_sizes)).T
    random = dict(zip(random_panels.random_sizes, by_size, strict=True))
    random[evaluation.size] = scores.random.value
    rivals = np.fmax(scores.curve.value, [np.mean(random.get(k, 0)) for k in random_panels.sizes])
    return [
        {
            "k": size,
            **figure(scores.curve, i, "explained", "interval"),
            "random": number(random[size].mean()) if size in random else None,
            "random_spread": _spread(random[size]) if size in random else None,
            "pca": number(pca.value[i]) if pca and pca.value[i] >= rivals[i] - _ROUNDING else None,
        }
        for i, size in enumerate(random_panels.sizes)
    ]


def _rebuilt(panel: PanelSelector, shares: Shares) -> list[Summary]:
    """List the unchosen columns that vary, worst rebuilt first."""
    names, usable = panel.schema_.names, panel.schema_.usable.tolist()
    chosen = set(panel.selected_.tolist())
    entries = [
        entry | {"stand_in": names[panel.stand_in_[j]] if panel.stand_in_[j] >= 0 else None}
        for j, entry in zip(usable, _each([names[j] for j in usable], shares), strict=True)
        if j not in chosen and entry["explained"] is not None
    ]
    return sorted(entries, key=lambda entry: entry["explained"])


def _never_read(panel: PanelSelector, evaluation: PanelEvaluation) -> list[str]:
    """List the chosen columns that are gaps in every held-out row."""
    schema = panel.schema_
    unscored = schema.usable[np.isnan(evaluation.scores.columns.value)]
    columns = (schema.columns[j] for j in panel.order_[np.isin(panel.order_, unscored)])
    return [column.name for column in columns if column.has_gaps and column.low < column.high]


def _feature(
    panel: PanelSelector, reason: Reason, so_far: Summary, evaluation: PanelEvaluation | None
) -> Summary:
    names, strength = panel.schema_.names, np.abs(panel.correlation_)
    covered = np.isin(panel.stand_in_, reason.columns) & (strength >= _WEAKEST_CORRELATION)
    covered[panel.selected_] = False
    closest = np.flatnonzero(covered)[np.argsort(-strength[covered].round(9), kind="stable")]

    def least(by_column: Array | None) -> float | None:
        return None if by_column is None else number(by_column[[*reason.columns]].min())

    return {
        "name": str(reason.name),
        "columns": [names[j] for j in reason.columns],
        **so_far,
        "gain": number(reason.gain),
        "cost": reason.cost,
        "forced": reason.forced,
        "detection_rate": least(evaluation.detection if evaluation else None),
        "stands_in_for": [
            {"name": names[j], "correlation": number(panel.correlation_[j])}
            for j in closest[:_STANDS_IN_FOR]
        ],
        "stands_in_for_count": len(closest),
        "substitutes": [
            {"name": str(name), "loss": number(loss)} for name, loss in reason.substitutes
        ],
        "coverage": least(evaluation.coverage if evaluation else None),
    }


def _target_names(panel: PanelSelector) -> Sequence[str]:
    return () if as_column_selector(panel).rebuild is None else panel.targets_.names


def _images(
    panel: PanelSelector, evaluation: PanelEvaluation | None, shape: Sequence[int]
) -> Summary:
    """Give the chosen pixels as (row, column), and some held-out images with their rebuilds."""
    schema = panel.schema_
    places = np.unravel_index(np.searchsorted(schema.usable, panel.order_), shape)
    pixels = dict.fromkeys(zip(places[0].tolist(), places[1].tolist(), strict=True))
    low = min(schema.columns[j].low for j in schema.usable)
    high = max(schema.columns[j].high for j in schema.usable)
    originals, rebuilt = (
        np.nan_to_num(np.clip((codes[:, schema.usable] - low) / (high - low or 1), 0, 1))
        for codes in (evaluation.examples if evaluation else np.empty((2, 0, len(schema.columns))))
    )
    return {
        "shape": list(shape),
        "pixels": [list(pixel) for pixel in pixels],
        "originals": originals.reshape(-1, *shape).round(3).tolist(),
        "rebuilt": rebuilt.reshape(-1, *shape).round(3).tolist(),
    }


def _each(names: Sequence[str], shares: Shares) -> list[Summary]:
    values, intervals = shares.value.tolist(), shares.interval.tolist()
    return [
        {"name": name, "explained": number(values[i]), "interval": pair(intervals[i])}
        for i, name in enumerate(names)
    ]


def _spread(values: Array) -> list[float] | None:
    return pair(np.quantile(values, [0.05, 0.95]))
