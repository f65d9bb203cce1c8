"""An audit as plain data, for the terminal, JSON and HTML."""

from typing import Any

from suffice.auditing.result import AuditResult
from suffice.explanation.sequential.explainer import SequentialExplainer
from suffice.explanation.spaces.image import ImageSpace
from suffice.explanation.spaces.space import Space
from suffice.explanation.spaces.table import TableSpace
from suffice.explanation.spaces.text import TextSpace
from suffice.reporting.explain import words
from suffice.reporting.summary import Summary, jsonable


def summarize(result: AuditResult, space: Space | None = None, source: Any = None) -> Summary:
    """Write out an audit. docs/reports.md lists the keys.

    ``space`` says what the features are, and ``source`` is where the masks came from.
    """
    summary: Summary = {"kind": "audit", **jsonable(result), **describe_features(space)}
    summary["usage"] = commonest_first(summary["usage"])
    summary["protocol"] = words.protocol(summary)
    summary["finding"] = words.finding(summary)
    summary["fixed_finding"] = words.against_fixed(summary)
    summary["leak_finding"] = result.verdict_in_words()
    if isinstance(source, SequentialExplainer) and result.verdict != "none_detected":
        summary["leak_finding"] += f" {words.BY_CONSTRUCTION}"
    summary["cautions"] = words.cautions(summary)
    return summary


def describe_features(space: Space | None) -> Summary:
    """Give the unit that is shown, a table's columns, and how images are cut."""
    unit, image = "word" if isinstance(space, TextSpace) else "feature", None
    if isinstance(space, ImageSpace):
        unit = "patch" if space.patch_size > 1 else "pixel"
        image = {
            "shape": list(space.shape),
            "patch_size": space.patch_size,
            "corners": dict(zip(space.features.names, _corners(space), strict=True)),
        }
    columns = space.schema.kinds() if isinstance(space, TableSpace) else {}
    return {"unit": unit, "columns": columns, "image": image}


def commonest_first(shares: dict[str, float]) -> dict[str, float]:
    """Sort shares, largest first."""
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def _corners(space: ImageSpace) -> list[list[int]]:
    """List each patch's top row and left column."""
    height, width, size = *space.shape[:2], space.patch_size
    return [[top, left] for top in range(0, height, size) for left in range(0, width, size)]
