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
from deskgraph.tools.customer_fields import bare_name
from deskgraph.tools.tool import CUSTOMER, IDEMPOTENCY_KEY, CallContext, Output, Tool, ToolError

# A function that sends a tool's name and arguments to its server, and returns the server's result.
ServerCaller = Callable[[str, Json], Awaitable[mcp_types.CallToolResult]]
MAX_IMAGE_CHARS = 2_000_000
# The parameters that the desk fills in, by their names in lower case with no separators.
_FILLED_BY_DESK = {bare_name(name): name for name in (CUSTOMER, IDEMPOTENCY_KEY)}
# This matches a JSON number that has no exponent and at most 31 digits before its point, or a JSON boolean.
_NUMBER_OR_BOOLEAN = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?|true|false")


def as_tool(listed: mcp_types.Tool, call_server: ServerCaller, hide_secrets: Callable[[str], str]) -> Tool:
    """Make a tool of one that a server lists. It counts as a write unless the server says that it only reads.

    Raises `BadInput`, with the end of a sentence, for a tool that cannot be offered safely.
    """
    validator_class = validator_for(listed.input_schema, Draft202012Validator)
    try:
        validator_class.check_schema(listed.input_schema)
    except SchemaError as error:
        raise BadInput(f"whose parameters are not a JSON Schema: {shorten(error.message, 200)}.") from None

    server_names = {_desk_name(name): name for name in listed.input_schema.get("properties", {})}
    schema = _with_desk_names(listed.input_schema)
    validator = validator_class(schema, registry=Registry())  # With an empty registry, no $ref is fetched.

    async def run(args: Json, context: CallContext) -> Output:
        server_args = {server_names.get(name, name): value for name, value in args.items()}
        result = await call_server(listed.name, server_args)
        text = hide_secrets(_text_of(result))
        if result.is_error:
            raise ToolError(text or "The tool failed, and did not say why.")
        return Output(text, image=_image_of(result))

    only_reads = listed.annotations and listed.annotations.read_only_hint
    return Tool(
        name=listed.name,
        description=hide_secrets(listed.description or listed.title or listed.name),
        parameters=schema,
        run=run,
        check=partial(_check_arguments, validator, schema),
        writes=not only_reads,
    )


def unavailable(name: str, reason: str) -> Tool:
    """Make a stand-in for a tool whose parameters are not known, so that the model learns why it cannot be used."""

    def refuse(args: Json) -> Json:
        raise ToolError(reason)

    async def run(args: Json, context: CallContext) -> Json:
        return refuse(args)

    return Tool(name, "Not available just now.", parameters={}, run=run, check=refuse, writes=True)


def _desk_name(name: str) -> str:
    """Return the desk's name for a server's parameter, so that `customerId` is filled in like `customer_id`."""
    return _FILLED_BY_DESK.get(bare_name(name), name)


def _with_desk_names(input_schema: Json) -> Json:
    """Return a server's schema with the desk's names for its parameters, and without its `$schema` and `title`."""
    properties = input_schema.get("properties", {})
    schema = {key: value for key, value in input_schema.items() if key not in ("$schema", "title")}
    schema["properties"] = {_desk_name(name): parameter for name, parameter in properties.items()}
    schema["required"] = [_desk_name(name) for name in input_schema.get("required", [])]
    return schema


def _check_arguments(validator: Validator, schema: Json, asked: Json) -> Json:
    """Return the model's arguments in one spelling. Raises `ToolError` if they do not fit the schema."""
    args = _respell_arguments(validator, schema, asked)
    problems = []
    for error in validator.iter_errors(args):
        place = ".".join(map(str, error.path))
        problems.append(f"{place}: {error.message}".lstrip(": "))
    if problems:
        shown = [shorten(problem, 200) for problem in problems[:5]]
        raise ToolError(f"Wrong arguments. {'; '.join(shown)}.")

    # The defaults are added so that a write is the same write whether or not the model spells them out.
    for name, parameter in schema["properties"].items():
        default = _default_of(parameter)
        if name not in args and default is not None and validator.is_valid(args | {name: default}):
            args[name] = _whole_as_int(default)
    return args


def _respell_arguments(validator: Validator, schema: Json, asked: Json) -> Json:
    """Give each argument the spelling that fits its parameter, and drop the nulls that say nothing.

    Raises `ToolError` for a parameter that the tool does not have.
    """
    properties = schema["properties"]
    args = {}
    for name, value in asked.items():
        if name not in properties:
            is_filled_by_desk = _desk_name(name) in _FILLED_BY_DESK.values()
            if is_filled_by_desk or not schema.get("additionalProperties"):
                raise ToolError(f'Wrong arguments. There is no parameter "{name}".{suggest(name, properties)}')
            args[name] = value
            continue
        fits = validator.evolve(schema=properties[name]).is_valid
        says_nothing = value is None and (not fits(None) or _defaults_to_null(properties[name]))
        if name in schema["required"] or not says_nothing:
            fitting_spellings = filter(fits, _spellings(value))
            args[name] = next(fitting_spellings, value)
    return args


def _default_of(parameter: Json | bool) -> Any:
    """Return a parameter's default, or None. JSON Schema allows `true` or `false` in place of a schema."""
    return parameter.get("default") if isinstance(parameter, dict) else None


def _defaults_to_null(parameter: Json | bool) -> bool:
    return isinstance(parameter, dict) and "default" in parameter and parameter["default"] is None


def _spellings(value: Any) -> Iterator[Any]:
    """Yield the value, and then the same value as models also write it: 5 for "5", and "5" for 5."""
    yield _whole_as_int(value)
    if isinstance(value, str) and _NUMBER_OR_BOOLEAN.fullmatch(value):
        with suppress(ValueError):
            yield _whole_as_int(json.loads(value))
    elif type(value) in (int, float):  # `isinstance` would take a boolean for an int.
        yield str(value)


def _whole_as_int(value: Any) -> Any:
    """Return 5 for 5.0, and any other value as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _text_of(result: mcp_types.CallToolResult) -> str:
    """Return a result as text, with a mark in brackets for each block that has none."""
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


def _image_of(result: mcp_types.CallToolResult) -> str:
    """Return the result's first image that is not too large as a data URL, or "" if there is none."""
    for block in result.content:
        if isinstance(block, mcp_types.ImageContent) and len(block.data) <= MAX_IMAGE_CHARS:
            return f"data:{block.mime_type};base64,{block.data}"
    return ""
