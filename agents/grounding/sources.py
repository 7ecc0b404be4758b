"""Picks the texts in a history that a reply's figures may come from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from deskgraph.agents.grounding.ids import TOKEN, key_of, record_ids
from deskgraph.agents.grounding.numbers import all_numbers, numbers
from deskgraph.agents.grounding.spelling import normalized
from deskgraph.agents.history import Entry, is_customers

_GLUED_BEFORE = re.compile(r"[\d][.,:/-]$")
_GLUED_AFTER = re.compile(r"[.,:/-]\d")


def sources(history: Iterable[Entry]) -> list[str]:
    """Return the texts that figures may come from. No model's words are among them, not even echoed by a tool."""
    texts: list[str] = []
    asked_by_call: dict[str, Any] = {}
    for entry in history:
        for call in entry.get("tool_calls", []):
            asked_by_call[call["id"]] = [call["name"], list(call["args"]), call["args"]]
        if "grounds" in entry:
            texts.append(entry["grounds"])
        elif entry["type"] == "tool":
            # What a write repeats of its arguments has really been done, so it is more than an echo.
            is_done = entry.get("effect") == "wrote" and "status" not in entry
            asked = None if is_done else asked_by_call.get(entry["tool_call_id"])
            texts.append(_without_echoes(entry["content"], asked))
        elif entry.get("origin") in ("operator", "outbound") or is_customers(entry):
            texts.append(entry["content"])
    return texts


def latest_figures(texts: Sequence[str], most: int) -> str:
    """List the last `most` ids and numbers of these texts, to stand in for the texts once they have left the window."""
    text = normalized(" ; ".join(texts))
    last_ids = _last_distinct(record_ids(text), most)
    last_numbers = _last_distinct([number.written for number in numbers(text)], most)
    return " ; ".join([*last_ids, *last_numbers])


def _without_echoes(result: str, asked: Any) -> str:
    """Blank out the figures that a tool's result or error only repeats from the call, in whatever spelling.

    A search that answers "nothing found for INV-1" is no source for INV-1.
    """
    leaves = [leaf for leaf in _leaves(asked) if isinstance(leaf, str | float) or len(str(leaf)) > 2]  # Not `limit=10`.
    said = normalized(" ; ".join(map(str, leaves)))
    codes = [token for token in TOKEN.findall(said) if token.isupper() and len(token) >= 5]
    echoed_ids = set(map(key_of, [*record_ids(said), *codes]))
    echoed_values = {value for number in numbers(said) for value in number.values}
    if not (echoed_ids or echoed_values):
        return result

    text = TOKEN.sub(lambda token: "0" if key_of(token[0]) in echoed_ids else token[0], unescaped(result))
    pieces = []
    position = 0
    for number in all_numbers(text):
        start, end = number.found.span()
        is_part_of_more = _GLUED_BEFORE.search(number.before) or _GLUED_AFTER.match(text, end)
        is_in_an_id = re.search(r"[A-Za-z][_-]?$", number.before) and not number.mark
        if number.values & echoed_values and not (is_part_of_more or is_in_an_id):
            pieces += [text[position:start], "0"]
            position = end
    return "".join([*pieces, text[position:]])


def unescaped(text: str) -> str:
    """Normalize a source. A line break inside JSON is written \\n, and its n is no part of the word that follows."""
    return normalized(text.replace("\\n", " ").replace("\\t", " ").replace('\\"', "'"))


def _leaves(value: Any) -> Iterator[Any]:
    """Yield each value in parsed JSON that is neither a list nor a dict."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield value


def _last_distinct(items: list[str], most: int) -> list[str]:
    """Return the last `most` different items, in the order of their last appearance."""
    latest_first = list(dict.fromkeys(reversed(items)))
    return latest_first[:most][::-1]
