"""Makes a provider's error message fit for the logs and the journal. It may quote a key, or part of the request."""

import json
import re
from collections.abc import Iterable

from deskgraph.core.masking import Mask
from deskgraph.core.text import shorten

MAX_CHARS = 400
# A run of this many characters from a secret or from the conversation counts as a quotation.
_QUOTE_CHARS = 12
_SHORTEST_SECRET = 6  # Shorter ones are placeholders, such as "none".
_HIDDEN = "[…]"
# This matches what looks like a key whoever holds it: the usual prefixes, a bearer's token, or a password in a URL.
_ANY_KEY = re.compile(r"\b(?:sk|gsk|xai)[-_][\w*.-]{6,}|\bAIza[\w-]{10,}|(?<=Bearer )\S{8,}|(?<=://)[^/\s@]+(?=@)")


def masked(said: str, secrets: Iterable[str], private_texts: Iterable[str], mask: Mask) -> str:
    """Shorten a message, and hide keys, what the desk masks, and quotations from the conversation."""
    secrets = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    for secret in secrets:
        said = said.replace(secret, _HIDDEN)
    # It is cut with room to spare at first, so that a card number is not halved before it is masked.
    text = _ANY_KEY.sub(_HIDDEN, mask(shorten(said, MAX_CHARS + 100)))
    private = " ".join(" ".join([*secrets, *private_texts]).split())
    # A gateway may pass on another provider's JSON as it stands, with its escapes.
    return shorten(_without_quotations(text, f"{private} {json.dumps(private)}"), MAX_CHARS)


def _without_quotations(text: str, private: str) -> str:
    quoted: set[int] = set()
    for start in range(len(text) - _QUOTE_CHARS + 1):
        run = text[start : start + _QUOTE_CHARS]
        if run == run.strip() and run in private:
            quoted.update(range(start, start + _QUOTE_CHARS))
    kept = []
    for place, character in enumerate(text):
        if place not in quoted:
            kept.append(character)
        elif place - 1 not in quoted:
            kept.append(_HIDDEN)
    return "".join(kept)
