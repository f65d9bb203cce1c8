"""Apply the rules to a column of a frame, which comes as distinct values and an index."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from suffice.data.parsing.rules import TextFormat, TypingRules
from suffice.data.parsing.survey import FormCounts, survey
from suffice.data.table import Labels


def guess_format(name: str, labels: Labels, gap_codes: Sequence[Any], lenient: bool) -> TextFormat:
    """Decide whether a frame's column of text is numbers, dates or words."""
    found = FormCounts(tuple(map(str, gap_codes)))
    cells = _as_text([*labels.values, ""]).gather(labels.index)
    survey([found], cells.to_frame(), np.arange(1, len(cells) + 1))
    return TypingRules(lenient=[name] if lenient else []).formats({name: found})[0]


def _as_text(values: Sequence[Any]) -> pl.Series:
    return pl.Series(list(map(str, values)), dtype=pl.String)
