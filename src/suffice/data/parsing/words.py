"""The words for a gap, a yes, a no, a birth or an identifier, and a look at a cell."""

import re
from functools import lru_cache

GAP_WORDS = frozenset({"", "na", "n/a", "nan", "null", "?", "#n/a"})
GAP_WORDS_AMONG_NUMBERS = GAP_WORDS | {
    *("none", "n.a.", "-", "--", "–", "—", ".", "..", "\\n", "-nan", "<na>", "nat"),
    *("#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"),
}
_YES = "1 1.0 + yes y true t positive pos present ja oui si sí sim"
_NO = "0 0.0 - no n false f negative neg absent nein non não"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
BIRTH_NAME = re.compile(r"(?i)birth|born(?!e)|(\b|_)dob(\b|_)|gebur|geboren|naiss|nacim|nasc")
IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[ _.-])(id|uuid|identifier)$|^id[ _.-]"
    r"|^(customer|client|user|patient|subject|sample|record|case|account|serial|order)"
    r"[ _.-]?(id|no\.?|number)$)|[a-z]I[Dd]$"
)
# A lab's <0.01 or ND stands where a number does, so its row is one of data.
_NUMBER = re.compile(
    r"[-+−–($€£¥₹<>≤≥=\s]*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?[-)%$€£¥₹\s]*|[-+]?inf(inity)?"
    r"|[$€£¥₹]\s*-|n\.?d\.?|bdl|[<b ]*lo[dq]"
)
_DATE = re.compile(
    r"(\d{1,4}[-/. ] ?(\d{1,2}|[a-z]{3,9})|[a-z]{3,9}[-/. ] ?\d{1,2})[-/., ] ?\d{1,4}([t, ].*)?"
)


def yes_or_no(label: object) -> bool | None:
    """Read a label such as yes, false or 1. Any other gives None."""
    return _ANSWERS.get(str(label).strip().lower())


def may_be_date(cell: object) -> bool:
    """Whether a cell has the form of a date. 01.03.2021 has that of a number too."""
    return bool(_DATE.fullmatch(str(cell).strip().lower()))


@lru_cache(maxsize=1024)
def cell_kind(cell: str) -> str:
    """Say whether a cell looks like a ``gap``, a ``number``, a ``date`` or a ``word``."""
    text = cell.strip().lower()
    if text in GAP_WORDS_AMONG_NUMBERS:
        return "gap"
    if _NUMBER.fullmatch(text):
        return "number"
    return "date" if _DATE.fullmatch(text) else "word"
