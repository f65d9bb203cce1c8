"""A ``RelevanceSelector``'s discoveries: as plain data, in words and as a document."""

from collections import defaultdict
from typing import Any

from sklearn.utils.validation import check_is_fitted

from suffice.auditing.words import subject
from suffice.data.parsing.words import yes_or_no
from suffice.reporting.document import Cell, Chart, Document, Section, Table, Text, Tile, sentences
from suffice.reporting.explain.words import describe_target, task
from suffice.reporting.summary import Summary, decimal, jsonable
from suffice.supervised.relevance import RelevanceSelector
from suffice.support.errors import counted

_BRIEF_FEATURES, _NEAREST = 16, 5
_MEANING = (
    "Related is not the same as needed, since another feature may say the same, nor as a cause, "
    "since both may follow from something else."
)
_TRENDS = {
    "rises": "higher → {more}",
    "falls": "higher → {less}",
    "valley": "both ends → {more}",
    "peak": "the middle → {more}",
    "waves": "up and down",
}


def of_selector(selector: RelevanceSelector) -> Summary:
    """Write out every feature's test. docs/json.md lists the keys."""
    check_is_fitted(selector)
    names = selector.schema_.names
    summary: Summary = jsonable(
        {
            "kind": "relevance",
            **describe_target(selector.target_, "labels", selector.positive),
            "columns": selector.schema_.kinds(),
            "rows": selector.n_samples_,
            "fdr": selector.fdr,
            "k": len(selector.features_),
            "selected": [names[j] for j in selector.order_],
            "features": [
                vars(each) | {"columns": [names[j] for j in each.columns]}
                for each in selector.associations_
            ],
        }
    )
    for feature in summary["features"]:
        feature["direction"] = direction(feature, summary)
    return summary | {"finding": finding(summary)}


def finding(summary: Summary) -> str:
    """Say how many features are related, and how many of those may be false."""
    k, tested, rate = summary["k"], len(summary["features"]), f"{100 * summary['fdr']:g}%"
    if not k:
        return (
            f"No feature of {tested:,} is shown to be related to {subject(summary)}, at a false "
            f"discovery rate of {rate}."
        )
    return (
        f"{k:,} of {counted(tested, 'feature')} {'is' if k == 1 else 'are'} related to "
        f"{subject(summary)}. On average, at most {rate} of such findings are false."
    )


def direction(feature: Summary, summary: Summary) -> str:
    """Say in a few words how the target changes with a feature."""
    shape, other, outcome = feature["shape"], feature["other"], feature["outcome"]
    if summary["task"] == "survival":
        more, less = "higher risk", "lower risk"
    elif summary["horizon"] is not None:
        more, less = "more events", "fewer events"
    elif outcome is None:
        more, less = "higher", "lower"
    elif outcome == str(summary["positive"]) and yes_or_no(outcome):
        more, less = f"more {summary['target']}", f"less {summary['target']}"
    elif summary["task"] == "classification":
        more, less = f"more {outcome!r}", f"fewer {outcome!r}"
    else:
        more, less = f"more {outcome}", f"less {outcome}"
    if shape == "pair":
        return f"together with {' and '.join(other)}"
    if shape in _TRENDS:
        return _TRENDS[shape].format(more=more, less=less)
    if shape == "categories" and other is None:
        return "differs by category"
    cause = "missing" if shape == "gaps" else repr(str(other))
    return f"{cause} → {more if feature['correlation'] > 0 else less}"


def q_value(value: float) -> str:
    """Write a q-value or a p-value, whose far tail is only approximate."""
    return "<0.0001" if value < 1e-4 else f"{value:.4f}" if value < 1e-3 else f"{value:.3f}"


def document(summary: Summary) -> Document:
    """Show the discoveries, a volcano plot, and the features that came nearest."""
    k, features = summary["k"], summary["features"]
    found, rest = features[:k], features[k : k + _NEAREST]
    nearest = _table("nearest", rest, "Nearest to being found", brief=_NEAREST * (not k))
    caption = (
        "Each point is a feature, and those above the line are found. A hollow point is related in "
        "another way than by a trend."
    )
    chart = Chart("select.volcano", "The q-value of each feature against its effect", caption)
    listed: list[Table | Text] = [
        _table("features", found, brief=_BRIEF_FEATURES),
        Text(_MEANING if k else None, "aside", brief=True),
    ]
    absence = "That is no proof that none is: a weak relation needs more rows to be seen."
    basis = f"Each feature was tested on {counted(summary['rows'], 'row')}"
    return Document(
        summary["finding"],
        f"{basis}, for trends, curves, categories, gaps and interactions.",
        [] if k else [absence],
        sentences(
            task(summary),
            "A feature’s q-value is the share of false ones to expect among it and all stronger.",
        ),
        [
            Tile("Related features", f"{k:,}", f"of {len(features):,} tested", "main"),
            Tile(
                "False ones expected",
                f"{summary['fdr'] * k:.2g}" if k < 100 else f"{summary['fdr'] * k:,.0f}",
                "at most, on average",
            ),
        ],
        [
            Section("How strong is each?", [chart], wide=True),
            Section("The related features, strongest first", listed, wide=True),
            Section("What just missed?", [nearest], wide=True),
        ],
        "The q-values are Benjamini and Hochberg’s. They allow for the subjects and the time that "
        "were given or found, and take all other rows to be independent.",
    )


def _table(name: str, features: list[Summary], title: str = "", brief: int = 0) -> Table:
    """List features, each followed by its near copies."""
    copies = defaultdict(list)
    for feature in features:
        copies[feature["copy_of"]].append(feature)
    ordered = [each for first in copies[None] for each in (first, *copies[first["name"]])]
    columns: dict[str, Any] = {
        "Feature": [each["name"] for each in ordered],
        "q-value": [Cell.of(each["q_value"], q_value) for each in ordered],
        "Direction": [each["direction"] for each in ordered],
        "Correlation": [Cell.of(_correlation(each), decimal) for each in ordered],
        "Near copy of": [each["copy_of"] or "" for each in ordered],
    }
    return Table.of(name, columns, title, brief)


def _correlation(feature: Summary) -> float | None:
    """A pair, or categories taken together, have no one correlation."""
    is_pooled = feature["shape"] == "categories" and feature["other"] is None
    return None if feature["shape"] == "pair" or is_pooled else feature["correlation"]
