"""Writes what a call will do, for the customer or the operator who is asked about it. No model has a part in this."""

import json
import re
import unicodedata
from typing import Any

from deskgraph.core.text import label
from deskgraph.core.vocabulary import Json

_PLAIN_VALUE = re.compile(r"[\w.@+-]+")


def summary_from_arguments(tool: str, args: Json, customer_id: str | None) -> str:
    """Write a call in words, such as "Cancel order: order ID A-7". The thread's own customer goes without saying."""
    shown = [
        f"{label(name)} {_written(value)}"
        for name, value in args.items()
        if (name, value) != ("customer_id", customer_id)
    ]
    action = label(tool)
    action = action[:1].upper() + action[1:]
    return without_hidden_characters(f"{action}: {', '.join(shown)}" if shown else action)


def without_hidden_characters(text: str) -> str:
    """Spell out the characters that cannot be seen, or that reorder the others, so that a summary hides nothing."""
    return "".join(ascii(character)[1:-1] if _is_hidden(character) else character for character in text)


def _is_hidden(character: str) -> bool:
    # Persian, Indic scripts and emoji need the two joiners.
    return unicodedata.category(character) in ("Cc", "Cf") and character not in "\n\t\u200c\u200d"


def _written(value: Any) -> str:
    """Write a value. All but a single word is quoted, so that a model's words cannot pass for the desk's."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, str) and _PLAIN_VALUE.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)
