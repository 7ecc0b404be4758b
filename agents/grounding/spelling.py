"""Spells digits and hyphens one way, so that a figure is the same figure in any script."""

import re

from deskgraph.core.text import normalize

# Typographic hyphens and Arabic separators become plain ones. Invisible marks and Markdown's backslashes are dropped.
_PLAIN_CHARACTERS = str.maketrans(
    dict.fromkeys("‐‑‒−", "-") | {"٫": ".", "٬": ","} | dict.fromkeys("\u061c\u200b\u200c\u200d\u200e\u200f\u2060\\")
)
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")


def normalized(text: str) -> str:
    """Return the text with plain digits and hyphens."""
    text = normalize(text).translate(_PLAIN_CHARACTERS)
    return _FOREIGN_DIGIT.sub(lambda digit: str(int(digit[0])), text)
