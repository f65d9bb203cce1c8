"""Spell out the control codes in users' text, so that a terminal shows them and obeys none."""

import re

# C0 and C1 controls, the marks that reverse the direction of text, and lone surrogates.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: object) -> str:
    """Return ``value`` as one line of text, with its control codes spelt out."""
    return _CONTROLS.sub(lambda code: code[0].encode("unicode_escape").decode(), str(value))


def plain_lines(text: str) -> str:
    """Spell out every control code but the line breaks."""
    return "\n".join(map(plain, text.split("\n")))
