"""Describes the tool `delegate`, and checks what it orders of a helper: a role, some tools, and a form of answer."""

import json
import re
from typing import Any

from pydantic_core import from_json

from deskgraph.core.nesting import MAX_DEPTH, depth
from deskgraph.core.text import clean, shorten
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import DELEGATE
from deskgraph.tools.parameters import distinct_texts, list_parameter, object_schema, parameter, required_text
from deskgraph.tools.tool import Tool, ToolError

MAX_SCHEMA_CHARS = 4000
# A model writes the schema, and a customer may have told it what to write. So it has only keywords that are quick
# to check. A reference would be fetched from the network, and a regular expression can take hours to match.
_KEYWORDS_WITH_SCHEMAS = ("properties", "additionalProperties", "items", "prefixItems", "anyOf", "oneOf", "allOf")
_PLAIN_KEYWORDS = (
    *("type", "enum", "const", "required", "format", "uniqueItems", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
    *("title", "description", "default", "examples"),
)
_CODE_BLOCK = re.compile(r"```\w*(.*)```", re.DOTALL)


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
    schema.pop("$schema", None)  # Models often name a draft, and these keywords mean the same in each.
    _refuse_other_keywords(schema)
    return schema


def _refuse_other_keywords(schema: Json | bool) -> None:
    if isinstance(schema, bool):
        return
    for keyword, value in schema.items():
        if keyword in _KEYWORDS_WITH_SCHEMAS:
            inner = list(value.values()) if keyword == "properties" else value
            for each in inner if isinstance(inner, list) else [inner]:
                _refuse_other_keywords(each)
        elif keyword not in _PLAIN_KEYWORDS:
            raise ToolError(f'"schema" may not use "{shorten(keyword, 80)}". Write it without that.')


def read_answer(text: str, schema: Json) -> Any:
    """Parse a helper's answer, which may stand in a code block. Raises `ValueError` unless it fits the schema."""
    from jsonschema import Draft202012Validator, FormatChecker
    from jsonschema.exceptions import best_match

    try:
        answer = _parse(text)
    except ValueError:
        raise ValueError("It is not JSON.") from None
    validator = Draft202012Validator(schema, format_checker=FormatChecker(["date", "email", "uuid"]))
    misfit = best_match(validator.iter_errors(answer))
    if misfit:
        raise ValueError(f"At {misfit.json_path}: {shorten(misfit.message, 300)}.")
    return answer


def _parse(text: str) -> Any:
    """Parse JSON that may stand in a code block. LangChain's parser would complete a text that was cut off."""
    block = None if text.lstrip().startswith(("{", "[", '"')) else _CODE_BLOCK.search(text)
    value = from_json(block[1] if block else text)
    if depth(value) > MAX_DEPTH:
        raise ValueError("it nests too deeply")
    json.dumps(value, allow_nan=False)  # This refuses NaN, and a number as large as 1e999.
    return clean(value)
