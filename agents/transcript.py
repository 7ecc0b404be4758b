"""A history as plain text, for a model that judges a conversation and takes no part in it."""

from collections.abc import Sequence

from deskgraph.agents.history import Entry
from deskgraph.core.text import shorten


def transcript(messages: Sequence[Entry]) -> str:
    """One line for each message, so that nobody's words can pass for another speaker's."""
    lines = []
    for message in messages:
        match message["type"], message.get("origin"):
            case "human", None:
                speaker = "Customer"
            case "human", _:
                speaker = "Desk"
            case "tool", _:
                speaker = f"Tool {message.get('name')}"
            case _, origin:
                unsent = " (a draft that was not sent)" if "grounds" in message else ""
                speaker = f"{'Operator' if origin else 'Agent'} {message.get('name')}{unsent}"
        if message["content"]:
            lines.append(f"{speaker}: {shorten(message['content'], 4000)}")
    return "\n".join(lines)
