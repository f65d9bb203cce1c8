"""What the value labels of an SPSS or Stata column say about its numbers."""

import re
from collections import Counter
from typing import Any

import polars as pl

#: The label of each stored value.
Labels = dict[Any, str]

_NO_ANSWER = re.compile(
    r"(?i)refus|declin\w+ to|(prefer|rather) not|do(es)? ?n[o'’´`]?t (know|apply)|can.?(no)?t say"
    r"|\bno (answer|response|reply|opinion|data)|non.?response|inapplicable"
    r"|\bnot (appl|asked|answered|ascertain|available|stated|reported|recorded|known|sure)"
    r"|^\W*(-?\d+\W+)?(missing|unknown|unsure|skipped|dk|n/?a|dk\W+na|k\.? ?a|nsp|ns/nc)\W*$"
    r"|wei(ß|ss) nicht|keine angabe|verweigert|ne sai[st] pas|sans réponse|weet (het )?niet"
    r"|n(o|ão) (sabe|contesta|responde)|non (sa|so|risponde)\b"
)
# The words of which the steps of a rating scale are made.
_DEGREE = re.compile(
    r"(?i)^\W*\d|agree|satisfied|likely|accurate|important|\b(never|rarely|seldom|sometimes|often"
    r"|usually|always|very|somewhat|slightly|moderate(ly)?|extremely|not at all|a (little|lot)"
    r"|quite|neither|neutral|none|mild|severe|low|medium|high|poor|fair|good|excellent"
    r"|stimme|trifft|nie|selten|manchmal|oft|immer|sehr|eher|d.accord|jamais|souvent|toujours"
    r"|(des)?acuerdo|nunca|a veces|siempre|muy)\b"
)
# So many columns with the same labels are items with one answer scale, in any language.
_FEWEST_ITEMS = 3


def non_answers(values: pl.Series, labels: Labels) -> list[Any]:
    """List the codes that stand for no answer, such as "Refused", and lie beyond all answers."""
    if not values.dtype.is_numeric():
        return [code for code, label in labels.items() if _NO_ANSWER.search(label)]
    # Stata labels its own gaps too, under the letters a to z.
    labels = {code: label for code, label in labels.items() if not isinstance(code, str)}
    said = {code for code, label in labels.items() if _NO_ANSWER.search(label)}
    # In another language, only a code's usual number and its distance give it away.
    usual = {code for code, label in labels.items() if _is_usual_code(code, label)}
    answers = {*labels, *values.drop_nulls().unique()} - said - usual
    if not answers:
        return sorted(said)
    low, high = min(answers), max(answers)
    labelled = all(step in labels for step in range(int(low), int(min(high, low + 10)) + 1))
    apart = {
        code
        for code in usual
        if (code < 0 <= low or code > high + 1) and (labelled or abs(code) >= 77 or code < -high)
    }
    return sorted(code for code in said | apart if not low <= code <= high)


def are_categories(values: pl.Series, labels: Labels, measure: str, n_sharing: int) -> bool:
    """Whether a column's labels name kinds of thing, and not the steps of a scale.

    ``measure`` is the level that SPSS records. It says "nominal" unless someone changes it.
    ``n_sharing`` columns have these labels, which counts only where the labels do not tell.
    """
    if measure in ("ordinal", "scale"):
        return False
    codes = [code for code in labels if isinstance(code, str) == (values.dtype == pl.String)]
    if not set(values.drop_nulls().unique()) <= set(codes):
        return False
    degrees = sum(bool(_DEGREE.search(labels[code])) for code in codes)
    if len(codes) <= 2:
        ends_of_scale = degrees == 2 and values.dtype != pl.String and abs(codes[0] - codes[1]) > 1
        return measure == "nominal" and not ends_of_scale
    return 2 * degrees <= len(codes) and n_sharing < _FEWEST_ITEMS


def in_words(values: pl.Series, labels: Labels) -> pl.Series:
    """Write each value's label. One that has none, or shares it, keeps its number too."""
    uses = Counter(labels.values())
    words = {
        value: label if uses[label] == 1 else f"{label} ({value})"
        for value, label in labels.items()
    }
    listed = [None if value is None else words.get(value, str(value)) for value in values]
    return pl.Series(values.name, listed, pl.String)


def _is_usual_code(code: float, label: str) -> bool:
    """Whether it is one such as 9, 98 or -1, with no number in its label as "99 or more" has."""
    number = re.fullmatch(r"-[1-9]|[89]|-?(7{2,}|8{2,}|9+[6-9])", f"{code:g}")
    return bool(number) and not re.search(r"\d", label)
