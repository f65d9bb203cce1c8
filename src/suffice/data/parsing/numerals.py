"""Read numbers as people write them: 1,234.5, 1.234,5, 1 234,5, (12), $5, 7% and <0.5."""

import polars as pl

_NUMERAL = (
    r"^(?:[<>≤≥]=? ?)?(?P<open>\()?(?P<sign>[-+])? ?(?P<before>[$€£¥₹])? ?(?P<inner>-)?"
    r"(?P<digits>[.,]?[0-9][0-9.,' ]*?(?:e[-+]?[0-9]+)?) ?(?P<after>[%$€£¥₹])?"
    r"(?P<trailing>-)?(?P<close>\))?$"
)
_LEAD, _POWER = "[1-9][0-9]{0,2}", "(e[-+]?[0-9]+)?"
_SPACED = f"{_LEAD}([ '][0-9]{{3}})+"
_BY_COMMAS = f"{_LEAD}(,[0-9]{{2,3}})*,[0-9]{{3}}"
_HOST = "(00[1-9]|0[1-9][0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5])"  # 1.250.000.000 is no IP address.
_BY_POINTS = rf"{_LEAD}(\.[0-9]{{3}})+"
# The first pattern that fits names the form. 1.234 and 1,234 can be read in either way.
_FORMS = {
    "whole": f"[0-9]{{1,18}}|{_SPACED}",
    "power": f"[0-9]+{_POWER}",
    "one point": rf"{_LEAD}\.[0-9]{{3}}",
    "one comma": f"{_LEAD},[0-9]{{3}}",
    "thousands commas": _BY_COMMAS,
    "address": rf"([1-9][0-9]?|{_HOST})(\.(000|{_HOST})){{2}}\.{_HOST}",
    "thousands points": _BY_POINTS,
    "decimal point": rf"([0-9]*|{_SPACED}|{_BY_COMMAS})\.[0-9]*{_POWER}",
    "decimal comma": f"([0-9]*|{_SPACED}|{_BY_POINTS}),[0-9]+{_POWER}",
}
#: Digits that a number would not give back: 007, more than a float holds, +4930123456 and 1E1.
CODE = r"-?(0[0-9]+|9[0-9]{15}|[0-9]{17,})|\+[0-9 ]{8,}|[0-9]+E[0-9]+"
#: A shorter whole number behind a plus sign: a signed measurement, or else an identifier.
PLUS = r"\+[0-9]+"
#: The start of a value beyond what an instrument measures, such as <0.5. It is read as that limit.
LIMIT = "^[<>≤≥]"
NUMBER_FORMS = frozenset({"code", "plus", "pair", *_FORMS})
#: By decimal mark: the forms that prove it, that are whole under it, and that are valid under it.
PROVES = {
    ".": {"decimal point", "thousands commas"},
    ",": {"decimal comma", "thousands points", "pair"},
}
WHOLE = {
    ".": {"whole", "plus", "one comma", "thousands commas"},
    ",": {"whole", "plus", "one point", "thousands points", "address"},
}
VALID = {".": NUMBER_FORMS - PROVES[","] - {"address"}, ",": NUMBER_FORMS - PROVES["."]}


def number_forms(values: pl.Series) -> pl.DataFrame:
    """Name each value's ``form``, null if it is no number, and the ``unit`` written beside it."""
    digits = pl.col("digits")
    fitting = [
        pl.when(digits.str.contains(f"^({pattern})$")).then(pl.lit(form))
        for form, pattern in _FORMS.items()
    ]
    infinite = pl.when(values.str.contains("(?i)^[-+]?inf(inity)?$")).then(pl.lit("power"))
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
    # In Excel's accounting format, $ - is zero and $ (5) is negative.
    text = text.str.replace(r"^(\p{Sc}) ?-$|^- ?(\p{Sc})$", "${1}0$2")
    text = text.str.replace(r"^(\p{Sc}) ?\(", "($1").str.replace(r"\) ?(\p{Sc})$", "$1)")
    bracketed = pl.col("open").is_not_null()
    minus = [pl.col(part).eq_missing("-") for part in ("sign", "inner", "trailing")]
    signs = pl.sum_horizontal(bracketed, *minus)
    balanced = (bracketed == pl.col("close").is_not_null()) & (signs <= 1)
    parts = text.str.extract_groups(_NUMERAL).struct.unnest()
    return parts.select(
        digits=pl.when(balanced).then("digits"),
        negative=signs == 1,
        unit=pl.coalesce("before", "after", pl.lit("")),
    )
