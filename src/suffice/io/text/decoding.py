"""Ask charset-normalizer for a file's encoding."""

import string

from charset_normalizer import from_bytes

from suffice.io import limits
from suffice.io.streams import InputFile

SAMPLE_BYTES = 2**23
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
# The library judges prose, and takes a table's digits and separators for signs of garbling.
_NOT_WORDS = (string.digits + string.punctuation + string.whitespace).encode()


def detect_encoding(file: InputFile) -> str | None:
    """Name the file's encoding, if it is a UTF or Windows-1252."""
    with file.open() as raw:
        sample, rest = raw.read(SAMPLE_BYTES), raw.readline(limits.MAX_LINE_BYTES)
    sample += rest + bytes(-len(rest) % 4)  # End on a whole newline, which is up to four bytes.
    words = sample.translate(bytes.maketrans(_NOT_WORDS, b" " * len(_NOT_WORDS)))
    matches = from_bytes(words, steps=1, chunk_size=2**14, threshold=0.35, cp_isolation=_ENCODINGS)
    return matches[0].encoding if matches else None
