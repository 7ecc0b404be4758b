"""Keeps the shared history to a window of whole turns, behind a digest of what older turns must not lose."""

import re
from collections.abc import Sequence

from deskgraph.agents.grounding import figures
from deskgraph.agents.history import Entry, is_customers, size
from deskgraph.core.text import shorten

_FIRST_LINES, _LAST_LINES, _RECENT_LINES = 4, 16, 6
_FIGURES = 200
_NAMES_SOMEONE = re.compile(r"\w@\w|\b(?:my name|call me|I am|I'm) (?-i:(?:is )?[A-Z])|我是|我叫", re.IGNORECASE)


def bound(messages: list[Entry], turns: int, chars: int) -> list[Entry]:
    """At least `turns` turns, if they fit in `chars`.

    It lets the window grow by half and then cuts it back. One that slid with every turn would change the start of
    every prompt, and no provider's cache would ever hit.
    """
    starts = _turn_starts(messages)
    if len(starts) <= turns * 3 // 2 and sum(map(size, messages)) <= chars:
        return messages
    return _cut(messages, starts[-turns:], chars * 3 // 4)


def fit(messages: list[Entry], chars: int) -> list[Entry]:
    """For one request: fewer turns, and if the last alone is too long, its longest texts cut short."""
    if sum(map(size, messages)) <= chars:
        return messages
    messages = _cut(messages, _turn_starts(messages), chars * 3 // 4)
    longest = max(len(message["content"]) for message in messages)
    while longest > 200 and sum(map(size, messages)) > chars:
        longest = longest * 3 // 4
        messages = [_shortened(message, longest) for message in messages]
    return messages


def _shortened(message: Entry, limit: int) -> Entry:
    if len(text := message["content"]) <= limit:
        return message
    return {**message, "content": f"{text[: limit * 3 // 4]} […] {text[-limit // 5 :]}"}


def _turn_starts(messages: Sequence[Entry]) -> list[int]:
    return [position for position, message in enumerate(messages) if is_customers(message)]


def _cut(messages: list[Entry], starts: Sequence[int], chars: int) -> list[Entry]:
    """From the first of `starts` at which the rest fits, or else from the last."""
    if not starts:
        return messages
    start, left = starts[-1], chars - sum(map(size, messages[starts[-1] :]))
    for earlier in reversed(starts[:-1]):
        if (left := left - sum(map(size, messages[earlier:start]))) < 0:
            break
        start = earlier
    if all(message.get("origin") in ("digest", "notes") for message in messages[:start]):
        return messages
    notes = [message for message in messages[:start] if message.get("origin") == "notes"]
    return [*notes, _digest(messages[:start]), *messages[start:]]


def _digest(older: Sequence[Entry]) -> Entry:
    settled: list[str] = []
    recent: list[str] = []
    for message in older:
        text, name = message["content"], message.get("name")
        if message.get("origin") == "digest":
            settled, recent = list(message["settled"]), list(message["recent"])
        elif message.get("origin") == "operator":
            settled.append(f"The operator {name} wrote: {shorten(text, 240)}")
        elif "effect" in message:
            settled.append(f"{name} returned: {shorten(text, 240)}")
        elif is_customers(message):
            lasting = not settled or _NAMES_SOMEONE.search(text) or figures.record_ids(text)
            (settled if lasting else recent).append(f"The customer wrote: {shorten(text, 240 if lasting else 120)}")
        elif message["type"] == "ai" and text and "grounds" not in message:
            recent.append(f"{name} wrote: {shorten(text, 120)}")
    settled = list(dict.fromkeys(settled))
    while len(settled) > _FIRST_LINES + _LAST_LINES:  # what was done outlasts what was said
        middle = settled[_FIRST_LINES:]
        settled.remove(next((line for line in middle[:-4] if line.startswith("The customer")), middle[0]))
    recent = recent[-_RECENT_LINES:]
    return {
        "type": "human",
        "origin": "digest",
        "content": "\n- ".join(["Earlier in this conversation, in short:", *settled, *recent]),
        "settled": settled,
        "recent": recent,
        "grounds": figures.listed(figures.sources(older), _FIGURES),
    }
