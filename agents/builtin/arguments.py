"""Finds a value for one of a tool's parameters in the customer's words or in earlier results."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from deskgraph.agents.builtin import cues, mentions
from deskgraph.agents.builtin.conversation import CallResult
from deskgraph.agents.builtin.matching import subject
from deskgraph.agents.builtin.parameters import ID_WORDS, Parameter
from deskgraph.core.text import spaced
from deskgraph.search.words import words
from deskgraph.tools.tool import Tool

# If a parameter's name matches the pattern, its value comes after this preposition.
_PREPOSITIONS = {r"origin|from|source|depart": "from", r"dest|^to\b|arriv": "to"}
# This matches up to four capitalised words, even inside a pattern that ignores case.
_PROPER_NAME = r"(?-i:[A-Z][\w'.-]*(?: [A-Z][\w'-]*){0,3})"
# This matches the words before the value in "Sure, it's in Porto".
_LEAD_IN = re.compile(
    r"^(?:(?:it['’]?s|it is|i['’]?m|i am|we are|in|from|to|at|the|for|sure,?|yes,?) |是|在)+", re.IGNORECASE
)
_DAY_NAME = re.compile(r"\b(?:to(?:day|morrow|night)|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b", re.IGNORECASE)
_DECIMAL = r"\d+(?:\.\d+)?"
_BARE_NUMBER_SHAPE = "9"


def in_requested_text(parameter: Parameter, text: str, tool: Tool, today: date) -> Any:
    """Find the value in what the customer wrote when asked for just this parameter, so that a bare word will do."""
    if cues.DONT_KNOW.search(text):
        return None
    bare = _LEAD_IN.sub("", text.strip()).strip(" .!。\"'")
    match parameter.kind:
        case "flag":
            return not cues.NO.match(text)
        case "id":
            named = _labelled_id(parameter, text) or next(iter(mentions.ids(text)), None)
            one_word = bare if re.fullmatch(r"[\w#+-]+", bare, re.ASCII) else None
            return parameter.convert(named or one_word)
        case "name" | "query":
            return parameter.convert(_labelled_name(parameter, text) or bare or None)
        case "month" | "number" if bare.isdecimal():
            return parameter.convert(bare)
    return in_text(parameter, text, tool, today)


def in_text(parameter: Parameter, text: str, tool: Tool, today: date, taken: Sequence[Any] = ()) -> Any:
    """Find the value in any text, or return `None`. The values in `taken` belong to other parameters."""
    value: Any = None
    match parameter.kind:
        case "choice":
            value = _find_choice(parameter, text)
        case "email":
            value = next(iter(mentions.EMAIL.findall(text)), None)
        case "date":
            value = _find_date(text, today, taken)
        case "month":
            is_integer = parameter.schema.get("type") == "integer"
            value = mentions.month(text) if is_integer else _find_year_and_month(text, today)
        case "year":
            value = next((number for number in mentions.numbers(text) if re.fullmatch(r"20\d\d", number)), None)
        case "id":
            value = _find_id(parameter, text, taken)
        case "number":
            value = _find_number(parameter, text, taken)
        case "query":
            value = _search_words(text, tool)
            if not value and parameter.required:
                value = text
        case "name":
            value = _labelled_name(parameter, text) or _find_name(parameter, text, tool, taken)
    return parameter.convert(value)


def in_results(parameter: Parameter, results: Sequence[CallResult]) -> list[Any]:
    """Return the parameter's distinct values in the newest result that has a field for it."""
    for result in reversed(results):
        if result.failed:
            continue
        field_names = {spaced(parameter.name)}
        if parameter.kind == "id" and subject(parameter.noun) & subject(spaced(result.call.tool)):
            # In a result of `list_orders`, a plain `id` is an order's id.
            field_names |= {"id", "number", "reference", parameter.noun}
        values = list(dict.fromkeys(_field_values(result.value, field_names)))
        if values:
            return values
    return []


def _field_values(value: Any, names: set[str]) -> Iterator[str | int]:
    """Yield each record's first field with one of these names, and look deeper in a record that has none."""
    if isinstance(value, dict):
        own = [item for name, item in value.items() if spaced(name) in names and isinstance(item, str | int)]
        if own:
            yield own[0]
        else:
            yield from _field_values(list(value.values()), names)
    elif isinstance(value, list):
        for item in value:
            yield from _field_values(item, names)


def _labelled_name(parameter: Parameter, text: str) -> str | None:
    """Find a value that follows the parameter's noun, as in "region: Europe" and "the city is New York"."""
    noun = re.escape(parameter.noun)
    found = re.search(rf"\b{noun}(?: name)?(?: is |: ?| ?= ?)({_PROPER_NAME}|[\w-]+)", text, re.IGNORECASE)
    return found[1].rstrip(".") if found else None


def _labelled_id(parameter: Parameter, text: str) -> str | None:
    """Find an id that follows the parameter's noun, as in "order 1042" and "my booking reference is QXZPLM"."""
    noun = re.escape(parameter.noun)
    pattern = rf"\b{noun}(?: (?:{ID_WORDS})\.?)?(?: is|:)? ?#?(?<![a-z])([\w-]+)"
    for value in re.findall(pattern, text, re.IGNORECASE | re.ASCII):
        stands_out_in_capitals = re.fullmatch("[A-Z]{5,8}", value) and not text.isupper()
        if mentions.ids(value) or value.isdecimal() or stands_out_in_capitals:
            return str(value)
    return None


def _find_choice(parameter: Parameter, text: str) -> Any:
    """Return the choice whose words are all in the text, if there is just one."""
    text_words = set(words(text, common=True))
    named = []
    for choice in parameter.choices:
        choice_words = set(words(spaced(str(choice)), common=True))
        if choice_words and choice_words <= text_words:
            named.append(choice)
    return named[0] if len(named) == 1 else None


def _find_date(text: str, today: date, taken: Sequence[Any]) -> str | None:
    day = mentions.day(text, today)
    if not day or day.isoformat() in taken:
        return None
    return day.isoformat()


def _find_year_and_month(text: str, today: date) -> str | None:
    """Return a month in the form "2026-10". With no year in the text, it is in this year."""
    month = mentions.month(text)
    if not month:
        return None
    named_year = re.search(r"\b20\d\d\b", text)
    year = named_year[0] if named_year else today.year
    return f"{year}-{month:02}"


def _find_id(parameter: Parameter, text: str, taken: Sequence[Any]) -> str | None:
    """Find an id by the schema's pattern, or else by its label. A required parameter takes any id that is free."""
    pattern = parameter.schema.get("pattern")
    if pattern:
        tokens = re.findall(r"[\w-]+", text, re.ASCII) + [token.upper() for token in mentions.ids(text)]
        try:
            return next((token for token in tokens if re.fullmatch(pattern, token) and token not in taken), None)
        except re.error:
            pass  # The pattern is in a dialect that Python does not know.
    labelled = _labelled_id(parameter, text)
    if labelled or not parameter.required:
        return labelled
    taken_texts = {str(value) for value in taken}
    taken_shapes = {mentions.shape(value) for value in taken_texts} - {_BARE_NUMBER_SHAPE}
    for candidate in mentions.ids(text):
        if candidate not in taken_texts and mentions.shape(candidate) not in taken_shapes:
            return candidate
    return None


def _find_number(parameter: Parameter, text: str, taken: Sequence[Any]) -> str | None:
    """Find a number beside a telling word, as in "2 passengers". A required parameter takes the only free number."""
    if re.search(r"limit|count|max", parameter.name):
        word_before = "last|latest|recent|first|top|最近"
        word_after = "most recent|latest"
    else:
        singulars = [re.escape(word.removesuffix("s")) for word in spaced(parameter.name).split()]
        word_before = "|".join(singulars)
        word_after = word_before
    found = re.search(rf"(?:{word_before})s?:? ?({_DECIMAL})\b|\b({_DECIMAL}) ?(?:{word_after})", text, re.IGNORECASE)
    if found:
        return found[1] or found[2]
    taken_texts = {str(value) for value in taken}
    free = [number for number in mentions.numbers(text) if number not in taken_texts]
    return free[0] if parameter.required and len(free) == 1 else None


def _find_name(parameter: Parameter, text: str, tool: Tool, taken: Sequence[Any]) -> str | None:
    """Find the name of a place, a person or a product. When in doubt return `None`, since it is better to ask."""
    text = _DAY_NAME.sub("", text)
    if not re.search(r"product|item|model", parameter.name):  # A product's name may look like an id.
        text = mentions.without_values(text)
    for name_pattern, preposition in _PREPOSITIONS.items():
        if re.search(name_pattern, spaced(parameter.name)):
            return _place_after(preposition, text)
    if not parameter.required:
        return None
    if re.search(r"product|item|title|model|medic|drug", parameter.name):
        return _search_words(text, tool)
    noun = re.escape(parameter.noun)
    for pattern in (
        rf"\bthe ([\w-]+) {noun}\b",  # "the north branch"
        rf"\b(?:{noun}|in|at|for|with|near|does|is) (?:the )?({_PROPER_NAME})",  # "near New York"
        r"\b(?:in|at|near) (?:the )?([\w-]+)\W*$",  # "in porto?"
    ):
        for found in re.finditer(pattern, text, re.IGNORECASE):
            name = found[1].rstrip(".")
            if name not in taken and subject(name) - subject(tool.description):
                return name
    return None


def _place_after(preposition: str, text: str) -> str | None:
    """Find the place after "from" or "to". It needs a capital letter, except in the form "from porto to oslo"."""
    in_a_route = r"\bfrom (\w+) to \w" if preposition == "from" else r"\bfrom \w+ to (\w+)"
    for pattern in (rf"\b{preposition} ({_PROPER_NAME})", in_a_route):
        found = re.search(pattern, text, re.IGNORECASE)
        if found:
            return found[1].rstrip(".")
    return None


def _search_words(text: str, tool: Tool) -> str | None:
    """Return the words that are about the thing sought, and not about the tool."""
    tool_words = subject(f"{spaced(tool.name)} {tool.description} sell available cost price many left")
    kept = [word for word in re.findall(r"[\w'’-]+", text) if subject(word) - tool_words or mentions.ids(word)]
    return " ".join(kept) or None
