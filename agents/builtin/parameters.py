"""Reads a tool's parameters from its JSON schema, and tells what kind of value each one takes."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from deskgraph.core.text import spaced
from deskgraph.core.vocabulary import Json
from deskgraph.tools.tool import IDEMPOTENCY_KEY, Tool

ParameterKind = Literal["choice", "flag", "email", "date", "month", "year", "id", "number", "query", "name"]

ID_WORDS = r"id|number|no|code|ref|reference"
# Each pattern is tried on the words of a parameter's name, and then on its schema's `format`.
_KIND_PATTERNS: dict[ParameterKind, str] = {
    "email": r"\be ?mail\b",
    "date": r"\b(?:date|day)\b",
    "month": r"^month$",
    "year": r"^year$",
    "id": r"(?:\b(?:ids?|number|no|ref|reference|sku|serial|pnr|locator|phone|zip)|code)$",
    "query": r"\b(?:q|query|search|keywords?|terms?|question|text)$",
}


@dataclass(frozen=True)
class Parameter:
    """One of a tool's parameters."""

    name: str
    schema: Json  # For a list, this is the schema of each item.
    required: bool
    is_list: bool

    @property
    def choices(self) -> list[Any]:
        """Return the only values that it allows, or an empty list if it allows any."""
        if "const" in self.schema:
            return [self.schema["const"]]
        return list(self.schema.get("enum", []))

    @property
    def kind(self) -> ParameterKind:
        """Guess from its name and schema what kind of value it takes."""
        if self.choices:
            return "choice"
        if self.schema.get("type") == "boolean":
            return "flag"
        for hint in (spaced(self.name), str(self.schema.get("format"))):
            for kind, pattern in _KIND_PATTERNS.items():
                if re.search(pattern, hint):
                    return kind
        if self.schema.get("type") in ("integer", "number"):
            return "number"
        return "id" if "pattern" in self.schema else "name"

    @property
    def noun(self) -> str:
        """Return the thing that it names, such as "order" for `order_id`."""
        return re.sub(rf"(?<=\w) (?:{ID_WORDS}|name)s?$", "", spaced(self.name))

    def convert(self, value: Any) -> Any:
        """Convert a value to the type that the schema wants. Return `None` if it does not fit."""
        if value is None:
            return None
        json_type = self.schema.get("type")
        if json_type in ("integer", "number"):
            value = self._to_number(str(value))
            if value is None:
                return None
        elif json_type == "string":
            value = str(value)
        return [value] if self.is_list else value

    def _to_number(self, text: str) -> float | None:
        pattern = r"-?\d+" if self.schema["type"] == "integer" else r"-?\d+(?:\.\d+)?"
        if not re.fullmatch(pattern, text):
            return None
        number = float(text) if "." in text else int(text)
        is_in_range = self.schema.get("minimum", number) <= number <= self.schema.get("maximum", number)
        return number if is_in_range else None


def parameters_of(tool: Tool) -> list[Parameter]:
    """Return the parameters that the engine may fill, which is all of them but the idempotency key."""
    parameters = []
    for name, declared in tool.parameters.get("properties", {}).items():
        schema = _plain_schema(declared, tool)
        is_list = schema.get("type") == "array"
        if is_list:
            schema = _plain_schema(schema.get("items"), tool)
        required = name in tool.parameters.get("required", [])
        parameters.append(Parameter(name, schema, required, is_list))
    return [parameter for parameter in parameters if parameter.name != IDEMPOTENCY_KEY]


def _plain_schema(declared: Any, tool: Tool) -> Json:
    """Reduce a schema to its first alternative that is not null, and fill in what its `$ref` points at."""
    schema = declared if isinstance(declared, dict) else {}
    options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or [{}]
    schema = schema | next((option for option in options if option.get("type") != "null"), {})
    if isinstance(schema.get("type"), list):
        schema["type"] = next((json_type for json_type in schema["type"] if json_type != "null"), None)
    definition_name = schema.get("$ref", "").rpartition("/")[2]
    definition: Json = tool.parameters.get("$defs", {}).get(definition_name, {})
    return {**definition, **schema}
