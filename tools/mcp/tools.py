"""Makes a tool of what an MCP server lists: checks its arguments, and reads its results."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import mcp_types
from jsonschema import Draft202012Validator, SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from deskgraph.core.errors import BadInput, suggest
from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import Json
from deskgraph.tools.tool import CUSTOMER, IDEMPOTENCY_KEY, Output, Tool, ToolError

Call = Callable[[str, Json], Awaitable[mcp_types.CallToolResult]]
MAX_IMAGE_CHARS = 2_000_000
_OURS = {name.replace("_", ""): name for name in (CUSTOMER, IDEMPOTENCY_KEY)}


def as_tool(listed: mcp_types.Tool, call: Call, hide: Callable[[str], str]) -> Tool:
    """Raises `BadInput`, with the end of a sentence, for a tool that cannot be offered safely."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", listed.name):
        raise BadInput("whose name models refuse: it must be up to 64 letters, digits, _ and -.")
    kind = validator_for(listed.input_schema, Draft202012Validator)
    try:
        kind.check_schema(listed.input_schema)
    except SchemaError as error:
        raise BadInput(f"whose parameters are not a JSON Schema: {shorten(error.message, 200)}.") from None
    properties = listed.input_schema.get("properties", {})
    if _names_customer(listed.input_schema | {"properties": list(properties.values())}):
        raise BadInput(f"whose {CUSTOMER} is inside another parameter, where the desk cannot fill it in.")

    theirs = {_our_name(name): name for name in properties}
    schema = {key: value for key, value in listed.input_schema.items() if key not in ("$schema", "title")} | {
        "properties": {ours: properties[name] for ours, name in theirs.items()},
        "required": [_our_name(name) for name in listed.input_schema.get("required", [])],
    }

    async def run(args: Json, thread_id: str) -> Output:
        result = await call(listed.name, {theirs.get(name, name): value for name, value in args.items()})
        if result.is_error:
            raise ToolError(hide(_text(result)) or "The tool failed, and did not say why.")
        return Output(hide(_text(result)), image=_image(result))

    check = partial(_check, kind(schema, registry=Registry()), schema)  # with an empty registry, no $ref is fetched
    reads = bool(listed.annotations and listed.annotations.read_only_hint)
    return Tool(listed.name, hide(listed.description or listed.title or listed.name), schema, run, check, not reads)


def unavailable(name: str, why: str) -> Tool:
    """Stands in for a tool whose parameters are not known, so that the model learns why it cannot be used."""

    def refuse(args: Json) -> Json:
        raise ToolError(why)

    async def run(args: Json, thread_id: str) -> Json:
        return refuse(args)

    return Tool(name, "Not available just now.", {}, run, refuse, writes=True)


def _our_name(name: str) -> str:
    """`customerId` is bound like `customer_id`."""
    return _OURS.get(re.sub(r"[_-]", "", name).lower(), name)


def _names_customer(schema: Any) -> bool:
    if isinstance(schema, dict):
        named = schema.get("properties")
        return (isinstance(named, dict) and CUSTOMER in map(_our_name, named)) or _names_customer([*schema.values()])
    return isinstance(schema, list) and any(map(_names_customer, schema))


def _check(validator: Validator, schema: Json, asked: Json) -> Json:
    properties, args = schema["properties"], {}
    for name, value in asked.items():
        if name not in properties:
            if _our_name(name) in _OURS.values() or not schema.get("additionalProperties"):
                raise ToolError(f'Wrong arguments. There is no parameter "{name}".{suggest(name, properties)}')
            args[name] = value
            continue
        fits = validator.evolve(schema=properties[name]).is_valid
        says_nothing = value is None and (not fits(None) or _default(properties[name], ...) is None)
        if name in schema["required"] or not says_nothing:
            args[name] = next(filter(fits, _spellings(value)), value)
    if problems := [f"{'.'.join(map(str, e.path))}: {e.message}".lstrip(": ") for e in validator.iter_errors(args)]:
        raise ToolError(f"Wrong arguments. {'; '.join(shorten(problem, 200) for problem in problems[:5])}.")
    # With its defaults, so that a write is the same write whether or not the model spells them out.
    for name, kind in properties.items():
        default = _default(kind, None)
        if name not in args and default is not None and validator.is_valid(args | {name: default}):
            args[name] = next(_spellings(default))
    return args


def _default(kind: Json | bool, otherwise: Any) -> Any:
    return kind.get("default", otherwise) if isinstance(kind, dict) else otherwise


def _spellings(value: Any) -> Iterator[Any]:
    """The value, and then the same value as models also write it: 5 for "5", and "5" for 5."""
    yield int(value) if isinstance(value, float) and value.is_integer() else value
    if isinstance(value, str) and re.fullmatch(r"-?(0|[1-9]\d{0,30})(\.\d+)?|true|false", value):
        with suppress(ValueError):
            yield next(_spellings(json.loads(value)))
    elif type(value) in (int, float):
        yield str(value)


def _text(result: mcp_types.CallToolResult) -> str:
    parts = []
    for block in result.content:
        if isinstance(block, mcp_types.TextContent):
            parts.append(block.text)
        elif isinstance(block, mcp_types.EmbeddedResource):
            parts.append(getattr(block.resource, "text", f"[file: {block.resource.uri}]"))
        elif isinstance(block, mcp_types.ResourceLink):
            parts.append(f"[{block.name}: {block.uri}]")
        else:
            parts.append(f"[{block.type}]")
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)


def _image(result: mcp_types.CallToolResult) -> str:
    for block in result.content:
        if isinstance(block, mcp_types.ImageContent) and len(block.data) <= MAX_IMAGE_CHARS:
            return f"data:{block.mime_type};base64,{block.data}"
    return ""
