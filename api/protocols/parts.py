"""Reads a message's content, which OpenAI's protocol and LangGraph's both give as a text or as a list of parts."""

from pydantic import BaseModel

from deskgraph.core.errors import BadInput


class Part(BaseModel):
    """One part of a message's content."""

    type: str
    text: str = ""


Content = str | list[Part] | None


def text_in(content: Content) -> str:
    """Return the text of a customer's message. Raises `BadInput` if it has any other part."""
    if not isinstance(content, list):
        return content or ""
    for part in content:
        if part.type != "text":
            raise BadInput(f"The desk reads only text, and the last message has a part of type {part.type[:40]!a}.")
    return "\n".join(part.text for part in content)
