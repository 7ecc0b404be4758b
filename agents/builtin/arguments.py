"""Finds a value for one of a tool's parameters in the customer's words or in earlier results."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from deskgraph.agents.builtin import cues, mentions
from deskgraph.agents.builtin.conversation import Result
from deskgraph.agents.builtin.markdown import spaced
from deskgraph.agents.builtin.matching import subject
from deskgraph.core.vocabulary import Json
from deskgraph.search.words import words
from deskgraph.tools.tool import IDEMPOTENCY_KEY, Tool

Kind = Literal["choice", "flag", "email", "date", "month", "year", "id", "number", "query", "name"]

_KINDS_BY_NAME: dict[Kind, str] = {
    "email": r"\be ?mail\b",
    "date": r"\b(?:date|day)\b",
    "month": r"^month$",
    "year": r"^year$",
    "id": r"(?:\b(?:ids?|number|no|ref|reference|sku|serial|pnr|locator|phone|zip)|code)$",
    "query": r"\b(?:q|query|search|keywords?|terms?|question|text)$",
}
_ID_WORDS = r"id|number|no|code|ref|reference"
_PREPOSITIONS = {r"origin|from|source|depart": "from", r"dest|^to\b|arriv": "to"}
_PROPER_NAME = r"(?-i:[A-Z][\w'.-]*(?: [A-Z][\w'-]*){0,3})"
_LEAD_IN = re.compile(r"^(?:(?:it['’]?s|it is|i['’]?m|i am|we are|in|from|to|at|the|for|sure,?|yes,?) |是|在)+", re.I)


@dataclass(frozen=True)
class Parameter:
    name: str
    schema: Json  # of the value, or of each item if it is a list
    required: bool
    is_list: bool

    @property
    def choices(self) -> list[Any]:
        return [self.schema["const"]] if "const" in self.schema else list(self.schema.get("enum", []))

    @property
    def kind(self) -> Kind:
        if self.choices or self.schema.get("type") == "boolean":
            return "choice" if self.choices else "flag"
        for said in (spaced(self.name), str(self.schema.get("format"))):
            if kind := next((kind for kind, name in _KINDS_BY_NAME.items() if re.search(name, said)), None):
                return kind
        if self.schema.get("type") in ("integer", "number"):
            return "number"
        return "id" if "pattern" in self.schema else "name"

    @property
    def noun(self) -> str:
        """What it names: "order" for `order_id`."""
        return re.sub(rf"(?<=\w) (?:{_ID_WORDS}|name)s?$", "", spaced(self.name))

    def typed(self, value: Any) -> Any:
        """As the schema wants it. None if it cannot be."""
        if value is None:
            return None
        if (kind := self.schema.get("type")) in ("integer", "number"):
            if not re.fullmatch(r"-?\d+" if kind == "integer" else r"-?\d+(?:\.\d+)?", str(value)):
                return None
            value = float(value) if "." in str(value) else int(value)
            if not self.schema.get("minimum", value) <= value <= self.schema.get("maximum", value):
                return None
        elif kind == "string":
            value = str(value)
        return [value] if self.is_list else value


def parameters(tool: Tool) -> list[Parameter]:
    def resolved(schema: Any) -> Json:
        schema = schema if isinstance(schema, dict) else {}
        options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or [{}]
        schema = schema | next((option for option in options if option.get("type") != "null"), {})
        if isinstance(kinds := schema.get("type"), list):
            schema["type"] = next((kind for kind in kinds if kind != "null"), None)
        defined: Json = tool.parameters.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], {})
        return {**defined, **schema}

    found = []
    for name, given in tool.parameters.get("properties", {}).items():
        is_list = (schema := resolved(given)).get("type") == "array"
        schema = resolved(schema.get("items")) if is_list else schema
        found.append(Parameter(name, schema, name in tool.parameters.get("required", []), is_list))
    return [parameter for parameter in found if parameter.name != IDEMPOTENCY_KEY]


def in_answer(parameter: Parameter, answer: str, tool: Tool) -> Any:
    """The customer was asked for just this, so a bare word will do."""
    bare = _LEAD_IN.sub("", answer.strip()).strip(" .!。\"'")
    if cues.DONT_KNOW.search(answer):
        return None
    match parameter.kind:
        case "flag":
            return not cues.NO.match(answer)
        case "id":
            named = _labelled(parameter, answer) or next(iter(mentions.ids(answer)), None)
            return parameter.typed(named or (bare if re.fullmatch(r"[\w#+-]+", bare, re.ASCII) else None))
        case "name" | "query":
            return parameter.typed(_labelled(parameter, answer) or bare or None)
        case "month" | "number" if bare.isdecimal():
            return parameter.typed(bare)
    return in_text(parameter, answer, tool)


def in_text(parameter: Parameter, text: str, tool: Tool, taken: Sequence[Any] = ()) -> Any:
    """`taken` are the values that belong to something else."""
    value: Any = None
    match parameter.kind:
        case "choice":
            said = set(words(text, common=True))
            named = [one for one in parameter.choices if set(words(spaced(str(one)), common=True) or [""]) <= said]
            value = named[0] if len(named) == 1 else None
        case "email":
            value = next(iter(mentions.EMAIL.findall(text)), None)
        case "date":
            value = (day := mentions.day(text, datetime.now(UTC).date())) and day.isoformat()
            value = None if value in taken else value
        case "month":
            value = mentions.month(text) if parameter.schema.get("type") == "integer" else _year_and_month(text)
        case "year":
            value = next((number for number in mentions.numbers(text) if re.fullmatch(r"20\d\d", number)), None)
        case "id":
            value = _id(parameter, text, taken)
        case "number":
            value = _number(parameter, text, taken)
        case "query":
            value = _leftover(text, tool) or (text if parameter.required else None)
        case "name":
            value = _labelled(parameter, text) or _name(parameter, text, tool, taken)
    return parameter.typed(value)


def in_results(parameter: Parameter, results: Sequence[Result]) -> list[Any]:
    """The values that the newest result with such a field has for it."""
    for result in reversed(results):
        names = {spaced(parameter.name)}
        if parameter.kind == "id" and subject(parameter.noun) & subject(spaced(result.call.tool)):
            names |= {"id", "number", "reference", parameter.noun}
        if not result.failed and (found := list(dict.fromkeys(_fields(result.value, names)))):
            return found
    return []


def _fields(value: Any, names: set[str]) -> Iterator[str | int]:
    if isinstance(value, dict):
        own = [item for name, item in value.items() if spaced(name) in names and isinstance(item, str | int)]
        yield from own[:1] or _fields(list(value.values()), names)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, names)


def _labelled(parameter: Parameter, text: str) -> str | None:
    """As in "order 1042", "my booking reference is QXZPLM" and "region: Europe"."""
    noun = re.escape(parameter.noun)
    if parameter.kind != "id":
        found = re.search(rf"\b{noun}(?: name)?(?: is |: ?| ?= ?)({_PROPER_NAME}|[\w-]+)", text, re.IGNORECASE)
        return found[1].rstrip(".") if found else None
    pattern = rf"\b{noun}(?: (?:{_ID_WORDS})\.?)?(?: is|:)? ?#?(?<![a-z])([\w-]+)"
    for value in re.findall(pattern, text, re.IGNORECASE | re.ASCII):
        in_capitals = re.fullmatch("[A-Z]{5,8}", value) and not text.isupper()
        if mentions.ids(value) or value.isdecimal() or in_capitals:
            return str(value)
    return None


def _id(parameter: Parameter, text: str, taken: Sequence[Any]) -> str | None:
    if pattern := parameter.schema.get("pattern"):
        tokens = re.findall(r"[\w-]+", text, re.ASCII) + [token.upper() for token in mentions.ids(text)]
        try:
            return next((token for token in tokens if re.fullmatch(pattern, token) and token not in taken), None)
        except re.error:  # a dialect that Python does not know
            pass
    if named := _labelled(parameter, text):
        return named
    shapes = {mentions.shape(str(value)) for value in taken} - {"9"}
    free = [one for one in mentions.ids(text) if one not in map(str, taken) and mentions.shape(one) not in shapes]
    return free[0] if free and parameter.required else None


def _number(parameter: Parameter, text: str, taken: Sequence[Any]) -> str | None:
    if re.search(r"limit|count|max", parameter.name):
        before, after = "last|latest|recent|first|top|最近", "most recent|latest"
    else:
        before = after = "|".join(re.escape(word.removesuffix("s")) for word in spaced(parameter.name).split())
    if found := re.search(rf"(?:{before})s?:? ?(\d+(?:\.\d+)?)\b|\b(\d+(?:\.\d+)?) ?(?:{after})", text, re.IGNORECASE):
        return found[1] or found[2]
    free = [number for number in mentions.numbers(text) if number not in map(str, taken)]
    return free[0] if parameter.required and len(free) == 1 else None


def _year_and_month(text: str) -> str | None:
    year = re.search(r"\b20\d\d\b", text)
    return f"{year[0] if year else datetime.now(UTC).year}-{month:02}" if (month := mentions.month(text)) else None


def _name(parameter: Parameter, text: str, tool: Tool, taken: Sequence[Any]) -> str | None:
    """A place, a person or a product. When in doubt it is better to ask."""
    text = re.sub(r"\b(?:to(?:day|morrow|night)|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b", "", text, flags=re.I)
    text = mentions.without_values(text) if not re.search(r"product|item|model", parameter.name) else text
    if way := next((word for name, word in _PREPOSITIONS.items() if re.search(name, spaced(parameter.name))), None):
        found = re.search(rf"\b{way} ({_PROPER_NAME})", text, re.IGNORECASE)
        found = found or re.search(r"\bfrom (\w+) to \w" if way == "from" else r"\bfrom \w+ to (\w+)", text, re.I)
        return found[1].rstrip(".") if found else None
    if re.search(r"product|item|title|model|medic|drug", parameter.name):
        return _leftover(text, tool) if parameter.required else None
    if not parameter.required:
        return None
    noun = re.escape(parameter.noun)
    for pattern in (
        rf"\bthe ([\w-]+) {noun}\b",
        rf"\b(?:{noun}|in|at|for|with|near|does|is) (?:the )?({_PROPER_NAME})",
        r"\b(?:in|at|near) (?:the )?([\w-]+)\W*$",
    ):
        for found in re.finditer(pattern, text, re.IGNORECASE):
            if (name := found[1].rstrip(".")) not in taken and subject(name) - subject(tool.description):
                return name
    return None


def _leftover(text: str, tool: Tool) -> str | None:
    """The words that are about the thing sought, and not about the tool."""
    own = subject(f"{spaced(tool.name)} {tool.description} sell available cost price many left")
    kept = [word for word in re.findall(r"[\w'’-]+", text) if subject(word) - own or mentions.ids(word)]
    return " ".join(kept) or None
