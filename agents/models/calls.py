"""Makes a tool call that is safe to act on, of the name and the arguments that a model sent."""

import json
import secrets
import string

from deskgraph.core.nesting import MAX_DEPTH, depth
from deskgraph.core.step_parts import ToolCall
from deskgraph.core.vocabulary import Json

_ID_ALPHABET = string.ascii_letters + string.digits


def new_call_id() -> str:
    """Make an id for a tool call. It has nine letters or digits, as Mistral demands and the others allow."""
    number = secrets.randbits(64)
    characters = []
    for _ in range(9):
        number, digit = divmod(number, len(_ID_ALPHABET))
        characters.append(_ID_ALPHABET[digit])
    return "".join(characters)


def parse_arguments(arguments: str) -> Json | None:
    """Parse a call's arguments, or return None if they are not a whole JSON object of a sensible depth.

    This is strict on purpose. A lenient parser would complete `{"amount": 12`, and the call would run.
    """
    if arguments.strip() in ("", "null"):
        return {}
    try:
        args = json.loads(arguments)
        json.dumps(args, allow_nan=False)  # This raises for NaN and infinity, which `loads` accepts.
    except (ValueError, RecursionError):
        return None
    return args if isinstance(args, dict) and depth(args) <= MAX_DEPTH else None


def as_call(name: str, arguments: str | None) -> ToolCall:
    """Make a tool call with a new id. If its arguments are missing or broken, it has an `error` and is never run."""
    args = None if arguments is None else parse_arguments(arguments)
    call: ToolCall = {"id": new_call_id(), "name": name[:128], "args": args or {}}
    if args is None:
        call["error"] = "The arguments are not a whole JSON object, so the tool was not run. Call it again."
    return call
