"""Read numbers as people write them: 1,234.5, 1.234,5, 1 234,5, (12), $5, 7% and <0.5."""

import polars as pl

from suffice.data.parsing.patterns import ACCOUNTING, FORMS, INFINITY, NUMERAL


def number_forms(values: pl.Series) -> pl.DataFrame:
    """Name each value's ``form``, null if it is no number, and the ``unit`` written beside it."""
    digits = pl.col("digits")
    fitting = [
        pl.when(digits.str.contains(f"^({pattern})$")).then(pl.lit(form))
        for form, pattern in FORMS.items()
    ]
    infinite = pl.when(values.str.contains(INFINITY)).then(pl.lit("power"))
    return _parts(values).select(form=pl.coalesce(*fitting, infinite), unit=pl.col("unit"))


def read_numbers(values: pl.Series, mark: str, dtype: type[pl.DataType]) -> pl.Series:
    """Read text whose decimal mark is ``mark``. Whatever is no number becomes null."""
    numbers = (values if mark == "." else _bare(values, mark)).cast(dtype, strict=False)
    if numbers.null_count() == values.null_count():
        return numbers
    rest = (numbers.is_null() & values.is_not_null()).arg_true()
    parts = _parts(values.gather(rest))
    size = _bare(parts["digits"], mark).cast(dtype, strict=False)
    return numbers.scatter(rest, (-size).zip_with(parts["negative"], size))


def _bare(digits: pl.Series, mark: str) -> pl.Series:
    groups = [" ", "'", "," if mark == "." else "."]
    return digits.str.replace_many([*groups, mark], ["", "", "", "."])


def _parts(values: pl.Series) -> pl.DataFrame:
    # NFKC would turn 10², or 12 with a footnote mark, into 102 and 121.
    text = values.str.replace_all(r"\p{No}", "?").str.normalize("NFKC")
    text = text.str.strip_chars().str.to_lowercase()
    text = text.str.replace_many(["−", "–", "’"], ["-", "-", "'"]).str.replace_all(" +", " ")
    for pattern, replacement in ACCOUNTING:
        text = text.str.replace(pattern, replacement)
    bracketed = pl.col("open").is_not_null()
    minus = [pl.col(part).eq_missing("-") for part in ("sign", "inner", "trailing")]
    signs = pl.sum_horizontal(bracketed, *minus)
    balanced = (bracketed == pl.col("close").is_not_null()) & (signs <= 1)
    parts = text.str.extract_groups(NUMERAL).struct.unnest()
    return parts.select(
        digits=pl.when(balanced).then("digits"),
        negative=signs == 1,
        unit=pl.coalesce("before", "after", pl.lit("")),
    )
