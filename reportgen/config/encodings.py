"""The text encodings that configs and data files are recognised in."""

import math

from charset_normalizer import from_bytes

# Given a free choice, a detector takes a few accents for some rare code page.
_COMMON = ["utf_8", "utf_16", "utf_32", "cp1252"]


def encoding_of(content: bytes) -> str | None:
    """The first of the common encodings in which the content is valid."""
    matches = from_bytes(
        content, cp_isolation=_COMMON, threshold=math.inf, preemptive_behaviour=False
    )
    # The library's own ranking goes by language, and can put garbled text above valid UTF-8.
    return min((match.encoding for match in matches), key=_COMMON.index, default=None)
