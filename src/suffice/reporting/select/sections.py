"""The documents of a panel, of its score on new rows, and of its stability."""

from typing import Any

from suffice.reporting.document import (
    Block,
    Cell,
    Chart,
    Document,
    Section,
    Table,
    Text,
    Tile,
    feature_cell,
    sentences,
)
from suffice.reporting.select import stability, words
from suffice.reporting.select.fields import compared, gather
from suffice.reporting.summary import Summary, between, decimal, percent, thousands, whole_percent
from suffice.support.errors import counted

_BRIEF_FEATURES, _WORST, _MOST_TARGETS = 20, 10, 40
_STATUSES = {
    "firm": "nearly always chosen",
    "interchangeable": "it or a stand-in is chosen",
    "unsettled": "depends on the rows",
}


def of_panel(summary: Summary) -> Document:
    """Show the panel, its field's figures, its rivals, and what it misses."""
    s, typed = summary, words.has_cell_types(summary)
    scored = s["held_out"] and not (s["nothing_to_rebuild"] or typed)
    sections = [_map(s), _features(s), *gather.sections(s), *_images(s)]
    sections += [] if typed else [_curve(s)]
    sections += [_rivals(s), _worst(s)] if scored else []
    sections += stability.sections(s["stability"], s["finding"]) if s["stability"] else []
    source = f"Figures are from {s['protocol']}."
    headline = scored and s["finding"] == s["variance_finding"] and s["explained_interval"]
    footer = sentences(
        source,
        s["held_out"] and f"{s['choice']} {words.legend(s)}",
        s["matrix"] and f"The matrix is {s['matrix']}.",
    )
    basis = sentences(headline and f"Its 95% interval is {between(headline)}.", source)
    return Document(s["finding"], basis, s["cautions"], _lede(s), _tiles(s), sections, footer)


def of_score(summary: Summary) -> Document:
    """Show a saved panel's field's figures and its shares of variance."""
    lines = [("All that is asked for", "explained"), ("The unchosen only", "explained_unchosen")]
    lines = lines[: 1 + (summary["rebuilds"] == "columns")]
    columns: dict[str, Any] = {
        "Variance of": [name for name, _ in lines],
        "Rebuilt": [Cell.of(summary[key], percent) for _, key in lines],
        "Interval": [Cell.span(summary[f"{key}_interval"], percent) for _, key in lines],
    }
    shares = Section("The variance", [Table.of("variance", columns, brief=len(lines))])
    basis = "The figures are fair only if the panel was fitted on none of these rows."
    sections = [*gather.sections(summary), shares]
    return Document(summary["finding"], basis, summary["cautions"], sections=sections)


def of_stability(summary: Summary) -> Document:
    """Show how much a choice depends on the rows."""
    found = summary["stability"]
    statuses = [column["status"] for column in found["columns"]]
    tiles = [
        Tile(status.capitalize(), str(statuses.count(status)), meaning, "main" * (status == "firm"))
        for status, meaning in _STATUSES.items()
    ]
    tiles.append(
        Tile("Overlap of two halves", decimal(found["overlap"]), "0 is chance, 1 is identical")
    )
    return Document(
        summary["finding"],
        lede=f"The columns were chosen again from {found['resamples']} random halves of the rows, "
        "to see how much the choice depends on the rows at hand.",
        tiles=tiles,
        sections=stability.sections(found, summary["finding"]),
        footer=f"Figures are from resamples of {counted(found['rows'], 'row')}.",
    )


def _lede(s: Summary) -> str:
    size = s["size_rule"] and f"The size is {s['size_rule']}."
    if words.has_cell_types(s):
        return sentences(
            "Measure only these genes, and each cell's type can be predicted from them. "
            "“Balanced accuracy” is the share of a type's cells that are recognised, averaged "
            "over the types.",
            size,
        )
    if s["nothing_to_rebuild"]:
        return sentences(size)
    rest = words.subject(s) if s["targets"] else "the rest"
    return sentences(
        f"Measure only these {words.unit(s)}s, and {rest} can be estimated from them.",
        "“Variance rebuilt” is 100% when the estimates are exact, and 0% when they are no better "
        "than an average.",
        size,
    )


def _tiles(s: Summary) -> list[Tile]:
    cost, unit = [] if s["cost"] is None else [Tile("Total cost", f"{s['cost']:g}")], words.unit(s)
    if s["variance_finding"] != s["finding"]:
        return compared.tiles(s) + cost
    if s["nothing_to_rebuild"]:
        return cost
    basis = between(s["explained_interval"], 0) if s["held_out"] else "on training rows"
    name = f"Rebuilt by these {s['k']}" if s["k"] > 1 else "Rebuilt by this one"
    ceiling = ("By PCA, a ceiling", s["pca_explained"], f"which needs every {unit}")
    if s["all_explained"] is not None:
        ceiling = ("By all columns", s["all_explained"], between(s["all_interval"], 0))
    unchosen = s["explained_unchosen"] if s["rebuilds"] == "columns" else None
    others = [
        (f"By random {unit}s", s["random_explained"], between(s["random_spread"], 0)),
        ceiling,
        ("Of the unchosen only", unchosen, f"random: {whole_percent(s['random_unchosen'])}"),
    ]
    return [
        Tile(name, whole_percent(s["explained"]), basis, "main"),
        *(
            Tile(name, whole_percent(share), detail)
            for name, share, detail in others
            if share is not None
        ),
        *cost,
    ]


def _features(s: Summary) -> Section:
    features, unit, gappy = s["features"], words.unit(s), words.shows_coverage(s)
    columns: dict[str, Any] = {
        "#": [Cell.of(rank, str) for rank in range(1, len(features) + 1)],
        unit.capitalize(): [feature_cell(f, with_columns=not s["images"]) for f in features],
        "So far (training)": [
            Cell.of(f["training_explained"], percent, bar=True) for f in features
        ],
        "Detected": [Cell.of(f["detection_rate"], whole_percent) for f in features],
        "Coverage": [Cell.of(f["coverage"] if gappy else None, whole_percent) for f in features],
        "Cost": [
            Cell.of(None if s["cost"] is None else f["cost"], "{:g}".format) for f in features
        ],
        "Stands in for": map(_stand_ins, features),
        "Substitute (loss)": map(_substitute, features),
        "Wording": ["" if s["questionnaire"] else f["wording"] or "" for f in features],
    }
    size = s["size_rule"] and f"Size: {s['k']:,}, {s['size_rule']}. -k sets another."
    note = (
        f"Each stands in for the unchosen {unit}s that it is most correlated with. A substitute "
        f"could take its place, for the loss shown. {words.REBUILT_VALUES}"
    )
    asked = any(rival["given"] for rival in s["compared"].values())
    rows = 0 if s["questionnaire"] else _BRIEF_FEATURES // (1 + asked)
    parts: list[Block | None] = [
        Table.of("features", columns, brief=rows),
        Text(sentences(s["cost"] is not None and f"Total cost: {s['cost']:g}.", size), brief=True),
        Text(note, "aside"),
    ]
    return Section(f"The chosen {unit}s, most useful first", parts, True, bool(s["images"]))


def _stand_ins(feature: Summary) -> str:
    names = [entry["name"] for entry in feature["stands_in_for"]]
    shown = names[:1]
    while len(shown) < min(len(names), 3) and len("".join(shown)) < 10:
        shown.append(names[len(shown)])
    more = feature["stands_in_for_count"] - len(shown)
    return ", ".join(shown) + (f" +{more:,}" if more else "")


def _substitute(feature: Summary) -> str:
    if feature["forced"] or not feature["substitutes"]:
        return ""
    best = feature["substitutes"][0]
    return f"{best['name']} ({percent(best['loss'], 2)})"


def _map(s: Summary) -> Section:
    caption = (
        "They are numbered, most useful first. Each other site is coloured by its error on the "
        "scored rows."
    )
    chart = Chart("select.site_map", "The chosen sites, and the error at each other site", caption)
    return Section(
        "Where are the chosen sites?", [chart] if s["sensors"] and s["sensors"]["map"] else []
    )


def _images(s: Summary) -> list[Section]:
    if not s["images"]:
        return []
    where = "They are drawn over an average image. Number 1 is the most useful."
    what = "Held-out images, each above its rebuild from the chosen pixels alone."
    rebuilt = Chart("images.rebuilt_images", "Real and rebuilt images", what)
    return [
        Section(
            "Where are the chosen pixels?",
            [Chart("images.chosen_pixels", "The chosen pixels", where)],
        ),
        Section("What do they rebuild?", [rebuilt] if s["images"]["originals"] else []),
    ]


def _curve(s: Summary) -> Section:
    unit, knee, points = words.unit(s), s["suggested_k"], s["curve"]
    caption = sentences(
        s["explained"] is not None and "The dot marks this choice.",
        s["pca_explained"] is not None
        and f"PCA mixes all the {unit}s, so it saves no measuring, and shows how much is possible.",
    )
    columns: dict[str, Any] = {
        "Size": [Cell.of(point["k"], thousands) for point in points],
        "Rebuilt": [Cell.of(point["explained"], percent, point["interval"]) for point in points],
        "Random": [Cell.of(point["random"], percent) for point in points],
        "PCA": [Cell.of(point["pca"], percent) for point in points],
    }
    bends = knee not in (None, s["k"]) and not s["genes"]
    parts: list[Block | None] = [
        Text(words.periods(s)),
        Text(f"The held-out curve has its knee at k = {knee:,}." if bends else None),
        Chart("select.variance_curve", "Variance rebuilt against the number chosen", caption),
        Table.of("curve", columns),
    ]
    return Section(f"How many {unit}s are enough?", parts)


def _rivals(s: Summary) -> Section:
    lines = [
        ("This panel", "explained", "explained_interval"),
        (f"{s['random_panels']} random panels", "random_explained", "random_spread"),
        ("All columns", "all_explained", "all_interval"),
        (f"PCA, {counted(s['pca_components'] or 0, 'component')}", "pca_explained", "pca_interval"),
    ]
    lines = lines[:2] + [line for line in lines[2:] if s[line[1]] is not None]
    unchosen = [Cell("")] * len(lines)
    if s["rebuilds"] == "columns":
        unchosen[0] = Cell.of(s["explained_unchosen"], percent, s["explained_unchosen_interval"])
        unchosen[1] = Cell.of(s["random_unchosen"], percent)
    columns: dict[str, Any] = {
        "Held out": [name for name, _, _ in lines],
        "Rebuilt": [Cell.of(s[share], percent) for _, share, _ in lines],
        "Interval": [Cell.span(s[ends], percent) for _, _, ends in lines],
        "Of the unchosen only": unchosen,
    }
    own = s["variance_finding"] if s["variance_finding"] != s["finding"] else None
    return Section(
        "Would another choice do as well?", [Text(own), Table.of("rivals", columns)], True
    )


def _worst(s: Summary) -> Section:
    entries, most = s["targets"] or s["rebuilt"], _MOST_TARGETS if s["targets"] else _WORST
    if len(entries) > most:
        entries = sorted(entries, key=lambda entry: entry["explained"] or 0)[:most]
    columns: dict[str, Any] = {
        "Quantity" if s["targets"] else "Rebuilt worst": [entry["name"] for entry in entries],
        "Held out": [Cell.of(entry["explained"], percent) for entry in entries],
        "Interval": [Cell.span(entry["interval"], percent) for entry in entries],
    }
    caption = "If one of these matters for its own sake, measure it too."
    parts = (
        Chart("select.worst_rebuilt", "What is rebuilt worst", caption),
        Table.of("rebuilt", columns),
    )
    return Section("What is rebuilt worst?", parts if entries else [])
