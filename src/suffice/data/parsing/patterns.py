"""The ways in which people write numbers and dates, as patterns that Polars and Python share."""

NUMERAL = (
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
FORMS = {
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
NUMBER_FORMS = frozenset({"code", "plus", "pair", *FORMS})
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
INFINITY = "(?i)^[-+]?inf(inity)?$"
#: In Excel's accounting format, $ - is zero and $ (5) is negative.
ACCOUNTING = [
    (r"^([$€£¥₹]) ?-$|^- ?([$€£¥₹])$", "${1}0${2}"),
    (r"^([$€£¥₹]) ?\(", "(${1}"),
    (r"\) ?([$€£¥₹])$", "${1})"),
]

CLOCK = r"(?:t|,? )([0-9]{1,2}:[0-9]{2}.*?) ?(?:z|utc)?$"
PLAIN_DAYS = ["%Y/%m/%d", "%d/%B/%Y", "%B/%d/%Y", "%Y/%B/%d"]
# 1.2.10 is a version, and 1 2 2024 is a list.
NO_DATE = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$|^[^a-z]* [^a-z]*$"
SHORT_YEAR = r"^((?:\d\d?|[a-z]+)/\w+/)"
# As in POSIX, the year 68 is 2068 and 69 is 1969, where nothing else tells their century.
LAST_SHORT_YEAR = 2068
