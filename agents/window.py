"""Keeps the shared history to a window of whole turns, behind a digest of what older turns must not lose."""

import re
from collections.abc import Sequence

from deskgraph.agents.grounding.ids import record_ids
from deskgraph.agents.grounding.sources import latest_figures, sources
from deskgraph.agents.history import Entry, is_customers, size
from deskgraph.core.text import shorten

# A digest has settled lines, which last, and recent lines, which newer ones push out.
_FIRST_SETTLED_LINES = 4
_LAST_SETTLED_LINES = 16
_RECENT_LINES = 6
_SETTLED_LINE_CHARS = 240
_RECENT_LINE_CHARS = 120
_MOST_FIGURES = 200
_SHORTEST_CUT = 200  # Texts are shortened no further once the longest has this many characters.
# This matches an e-mail address, or an introduction such as "my name is Ann" or "I'm Ann".
_NAMES_SOMEONE = re.compile(r"\w@\w|\b(?:my name|call me|I am|I'm) (?-i:(?:is )?[A-Z])|我是|我叫", re.IGNORECASE)


def bound(history: list[Entry], turns: int, chars: int) -> list[Entry]:
    """Return the window to keep, which has at least the last `turns` turns if they fit in `chars`.

    The window may grow by half before it is cut back. One that slid with every turn would change the start of
    every prompt, and no provider's cache would ever hit.
    """
    starts = _turn_starts(history)
    if len(starts) <= turns * 3 // 2 and _total_size(history) <= chars:
        return history
    return _cut(history, starts[-turns:], chars * 3 // 4)


def fit(history: list[Entry], chars: int) -> list[Entry]:
    """Shrink the history for one request. Older turns go first, and then the longest texts are cut short."""
    if _total_size(history) <= chars:
        return history
    history = _cut(history, _turn_starts(history), chars * 3 // 4)
    longest = max(len(entry["content"]) for entry in history)
    while longest > _SHORTEST_CUT and _total_size(history) > chars:
        longest = longest * 3 // 4
        history = [_shortened(entry, longest) for entry in history]
    return history


def cut_to(history: list[Entry], entries: int) -> list[Entry]:
    """Cut the history as `bound` did, given how many entries that left."""
    start = len(history) - entries + 1
    return [_digest(history[:start]), *history[start:]] if 1 < entries < len(history) else history


def _total_size(history: Sequence[Entry]) -> int:
    return sum(map(size, history))


def _shortened(entry: Entry, limit: int) -> Entry:
    """Return the entry with the middle of its text left out, if the text is longer than `limit`."""
    text = entry["content"]
    if len(text) <= limit:
        return entry
    head = text[: limit * 3 // 4]
    tail = text[-limit // 5 :]
    return {**entry, "content": f"{head} […] {tail}"}


def _turn_starts(history: Sequence[Entry]) -> list[int]:
    return [position for position, entry in enumerate(history) if is_customers(entry)]


def _cut(history: list[Entry], starts: Sequence[int], chars: int) -> list[Entry]:
    """Keep the turns that fit in `chars`, and put the case notes and a digest in place of the older ones."""
    if not starts:
        return history
    start = _first_start_that_fits(history, starts, chars)
    older = history[:start]
    if all(entry.get("origin") in ("digest", "notes") for entry in older):
        return history
    notes = [entry for entry in older if entry.get("origin") == "notes"]
    return [*notes, _digest(older), *history[start:]]


def _first_start_that_fits(history: Sequence[Entry], starts: Sequence[int], chars: int) -> int:
    """Return the first of `starts` from which the rest of the history fits in `chars`, or else the last of them."""
    start = starts[-1]
    room = chars - _total_size(history[start:])
    for earlier in reversed(starts[:-1]):
        room -= _total_size(history[earlier:start])
        if room < 0:
            break
        start = earlier
    return start


def _digest(older: Sequence[Entry]) -> Entry:
    """Sum up the entries that leave the window in one entry, which carries on from any digest among them."""
    settled: list[str] = []
    recent: list[str] = []
    for entry in older:
        text = entry["content"]
        name = entry.get("name")
        if entry.get("origin") == "digest":
            settled = list(entry["settled"])
            recent = list(entry["recent"])
        elif entry.get("origin") == "operator":
            settled.append(f"The operator {name} wrote: {shorten(text, _SETTLED_LINE_CHARS)}")
        elif entry.get("origin") == "outbound":
            settled.append(f"The company wrote: {shorten(text, _SETTLED_LINE_CHARS)}")
        elif "effect" in entry:
            settled.append(f"{name} returned: {shorten(text, _SETTLED_LINE_CHARS)}")
        elif is_customers(entry):
            # The opening message lasts, and so does one that names a person or a record.
            if not settled or _NAMES_SOMEONE.search(text) or record_ids(text):
                settled.append(f"The customer wrote: {shorten(text, _SETTLED_LINE_CHARS)}")
            else:
                recent.append(f"The customer wrote: {shorten(text, _RECENT_LINE_CHARS)}")
        elif entry["type"] == "ai" and text and "grounds" not in entry:
            recent.append(f"{name} wrote: {shorten(text, _RECENT_LINE_CHARS)}")
    settled = _thinned(settled)
    recent = recent[-_RECENT_LINES:]
    return {
        "type": "human",
        "origin": "digest",
        "content": "\n- ".join(["Earlier in this conversation, in short:", *settled, *recent]),
        "settled": settled,
        "recent": recent,
        "grounds": latest_figures(sources(older), _MOST_FIGURES),
    }


def _thinned(settled: list[str]) -> list[str]:
    """Drop repeated lines, and then lines from the middle until the rest are within the limit."""
    lines = list(dict.fromkeys(settled))
    while len(lines) > _FIRST_SETTLED_LINES + _LAST_SETTLED_LINES:
        middle = lines[_FIRST_SETTLED_LINES:-4]  # The first lines and the newest four always stay.
        # What was done outlasts what was said, so the customer's lines go first.
        customers_lines = (line for line in middle if line.startswith("The customer"))
        lines.remove(next(customers_lines, middle[0]))
    return lines
