"""Writes a history as plain text, for a model that judges a conversation and takes no part in it."""

from collections.abc import Sequence

from deskgraph.agents.history import Entry
from deskgraph.core.text import shorten

_MAX_LINE_CHARS = 4000


def transcript(history: Sequence[Entry]) -> str:
    """Write each entry on one line, so that nobody's words can pass for another speaker's."""
    spoken = [entry for entry in history if entry["content"]]
    return "\n".join(f"{_speaker(entry)}: {shorten(entry['content'], _MAX_LINE_CHARS)}" for entry in spoken)


def _speaker(entry: Entry) -> str:
    origin = entry.get("origin")
    if entry["type"] == "human":
        return "Desk" if origin else "Customer"
    if entry["type"] == "tool":
        return f"Tool {entry.get('name')}"
    role = "Operator" if origin == "operator" else "Agent"
    unsent = " (a draft that was not sent)" if "grounds" in entry else ""
    return f"{role} {entry.get('name')}{unsent}"
