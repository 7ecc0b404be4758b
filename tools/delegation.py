"""Describes the tool `delegate`, and checks what it orders of a helper: a role, some tools, and a form of answer."""

import json
import re
from typing import Any

from langchain_core.utils.json import parse_json_markdown
from pydantic_core import from_json

from deskgraph.core.nesting import MAX_DEPTH, depth
from deskgraph.core.text import clean, shorten
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import DELEGATE
from deskgraph.tools.parameters import distinct_texts, list_parameter, object_schema, parameter, required_text
from deskgraph.tools.tool import Tool, ToolError

MAX_SCHEMA_CHARS = 4000
# A model writes the schema, and a customer may have told it what to write. A reference would be fetched from the
# network or go round for ever, and a regular expression can take hours to match.
_UNSAFE_KEYWORD = re.compile(r'"(\$ref|\$dynamicRef|\$recursiveRef|pattern)": "|"(patternProperties)": ')


def delegate_tool() -> Tool:
    properties = {
        "task": parameter("string", "What to find out."),
        "fork": parameter("boolean", "Let it see this conversation."),
        "role": parameter("string", "Who it is to be, such as an auditor."),
        "tools": list_parameter("Give it only these of your read-only tools."),
        # It is text, because some providers refuse an object whose properties are not listed.
        "schema": parameter("string", "A JSON Schema that its answer must fit, written as JSON."),
    }
    about = "Hand long reading to a helper that has your read-only tools, and get back a short answer."
    return Tool(DELEGATE, about, object_schema(properties, required=["task"]), check=_check_order)


def _check_order(args: Json) -> Json:
    order: Json = {"task": required_text(args, "task", "what to do")}
    if args.get("fork") in (True, "true"):
        order["fork"] = True
    if args.get("role"):
        order["role"] = required_text(args, "role", "who the helper is to be")
    if args.get("tools") is not None:  # An empty list is an order too: it gives the helper no tool.
        order["tools"] = distinct_texts(args, "tools")
    if args.get("schema"):
        order["schema"] = _checked_schema(args["schema"])
    return order


def _checked_schema(given: Any) -> Json:
    from jsonschema import Draft202012Validator, SchemaError  # It is slow to import, and few desks need it.

    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    if len(text) > MAX_SCHEMA_CHARS:
        raise ToolError(f'"schema" may have up to {MAX_SCHEMA_CHARS:,} characters. Write a simpler one.')
    try:
        schema = _parse(text)
        Draft202012Validator.check_schema(schema)
    except ValueError as error:
        raise ToolError(f'"schema" is not JSON: {error}.') from None
    except SchemaError as error:
        raise ToolError(f'"schema" is not a JSON Schema: {shorten(error.message, 200)}.') from None
    if not isinstance(schema, dict):
        raise ToolError('"schema" must be a JSON object, such as {"type": "object"}.')
    if unsafe := _UNSAFE_KEYWORD.search(json.dumps(schema)):
        raise ToolError(f'"schema" may not use "{unsafe[1] or unsafe[2]}". Write it without that.')
    return schema


def read_answer(text: str, schema: Json) -> Any:
    """Parse a helper's answer, which may stand in a code block. Raises `ValueError` unless it fits the schema."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    try:
        answer = _parse(text)
    except ValueError:
        raise ValueError("It is not JSON.") from None
    misfit = best_match(Draft202012Validator(schema).iter_errors(answer))
    if misfit:
        raise ValueError(f"At {misfit.json_path}: {shorten(misfit.message, 300)}.")
    return answer


def _parse(text: str) -> Any:
    """Parse JSON strictly. LangChain's own parser would complete a text that was cut off."""

    def strictly(bare: str) -> Any:
        try:
            return from_json(bare, allow_inf_nan=False)
        except ValueError as error:  # LangChain looks for a code block only after this kind of error.
            raise json.JSONDecodeError(str(error), bare, 0) from None

    value = parse_json_markdown(text, parser=strictly)
    if depth(value) > MAX_DEPTH:
        raise ValueError("it nests too deeply")
    return clean(value)
