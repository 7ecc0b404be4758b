"""Describes the parameters of the built-in tools, and reads what models send for them."""

from deskgraph.core.vocabulary import Json
from deskgraph.tools.tool import ToolError


def object_schema(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def parameter(kind: str, description: str) -> Json:
    return {"type": kind, "description": description}


def list_parameter(description: str) -> Json:
    """Describe a parameter that is a list of texts."""
    return {**parameter("array", description), "items": {"type": "string"}}


def required_text(args: Json, name: str, what_it_says: str) -> str:
    """Return an argument that must be text, and not blank. Raises `ToolError`."""
    text = args.get(name)
    if not (isinstance(text, str) and text.strip()):
        raise ToolError(f'"{name}" must be text that says {what_it_says}.')
    return text


def distinct_texts(args: Json, name: str) -> list[str]:
    """Return an argument that is a list of texts, each on one line and with no repeats. Raises `ToolError`."""
    given = args.get(name) or []
    if not (isinstance(given, list) and all(isinstance(item, str | int | float) for item in given)):
        raise ToolError(f'"{name}" must be a list of texts.')
    texts: dict[str, str] = {}
    for item in given:
        text = " ".join(str(item).split())
        if text:
            texts.setdefault(text.casefold(), text)
    return list(texts.values())
