"""Apply the rules to a column of a frame, which comes as distinct values and an index."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from suffice.data.parsing.dates import read_dates
from suffice.data.parsing.numerals import VALID, number_forms
from suffice.data.parsing.rules import TextFormat, TypingRules
from suffice.data.parsing.survey import FormCounts, survey
from suffice.data.table import Labels


def guess_format(name: str, labels: Labels, gap_codes: Sequence[Any], lenient: bool) -> TextFormat:
    """Decide whether a frame's column of text is numbers, dates or words."""
    found = FormCounts(tuple(map(str, gap_codes)))
    cells = _as_text([*labels.values, ""]).gather(labels.index)
    survey([found], cells.to_frame(), np.arange(1, len(cells) + 1))
    return TypingRules(lenient=[name] if lenient else []).formats({name: found})[0]


def parse_numbers(values: Sequence[Any], decimal: str) -> list[float | None]:
    """Read values as numbers. None stands for what is no number, or has the other decimal mark."""
    text = _as_text(values)
    valid = number_forms(text)["form"].is_in(VALID[decimal]).fill_null(False)
    return TextFormat(pl.Float64, decimal).parse(text).set(~valid, None).to_list()


def parse_dates(values: Sequence[Any], day_first: bool, last_year: int) -> list[float | None]:
    """Read values as days since 1970. None stands for what is no date."""
    times = read_dates(_as_text(values), last_year)["day_first" if day_first else "month_first"]
    return (times.dt.epoch("us") / 86_400e6).to_list()


def _as_text(values: Sequence[Any]) -> pl.Series:
    return pl.Series(list(map(str, values)), dtype=pl.String)
