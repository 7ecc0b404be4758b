"""Checks that each amount of money and each record id in a reply has a source."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from deskgraph.agents.grounding.extraction import all_values, amounts, normalized, numbers, readings, record_ids
from deskgraph.agents.history import Entry, is_customers

__all__ = ["Grounds", "latest_figures", "record_ids", "sources"]

_COUNT_WORDS = ("three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_MOST_ADDED_UP = 12  # Every subset of a reply's amounts is added up, so each one more doubles the work.
_MONEY_FIELD = re.compile(
    "amount|price|total|cost|fee|balance|charge|refund|tax|due|paid|credit|discount|cents", re.IGNORECASE
)
_JSON_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")


class _SourceNumber(NamedTuple):
    """A number in a source."""

    field: str  # This is the path to it in JSON, or "" for a number in running text.
    value: Decimal


def sources(history: Iterable[Entry]) -> list[str]:
    """Return the texts that figures may come from. No model's words are among them, not even echoed by a tool."""
    texts: list[str] = []
    args_by_call: dict[str, Any] = {}
    for entry in history:
        for call in entry.get("tool_calls", []):
            args_by_call[call["id"]] = call["args"]
        if "grounds" in entry:
            texts.append(entry["grounds"])
        elif entry["type"] == "tool" and "status" not in entry:
            # What a write repeats of its arguments has really been done, so it is more than an echo.
            args = None if entry.get("effect") == "wrote" else args_by_call.get(entry["tool_call_id"])
            texts.append(_without_echoes(entry["content"], args) if args else entry["content"])
        elif entry.get("origin") == "operator" or is_customers(entry):
            texts.append(entry["content"])
    return texts


def latest_figures(texts: Sequence[str], most: int) -> str:
    """List the last `most` ids and numbers of these texts, to stand in for the texts once they have left the window."""
    text = normalized(" ; ".join(texts))
    last_ids = _last_distinct(record_ids(text), most)
    last_numbers = _last_distinct([number[0] for number in numbers(text)], most)
    return " ; ".join([*last_ids, *last_numbers])


class Grounds:
    """The figures that a reply may use. The texts are read only if a reply has a figure in it."""

    def __init__(self, texts: Callable[[], Sequence[str]]) -> None:
        self._read_texts = texts

    def unfounded(self, reply: str) -> list[str]:
        """Return the ids and amounts in a reply that are not in the sources, and do not follow from them."""
        if not any(map(str.isdigit, reply)):
            return []
        missing = [token for token in record_ids(reply) if not self._has_id(token)]
        in_reply = list(amounts(normalized(reply)))
        # These are the reply's amounts that have a source so far. Its other amounts may be worked out from them.
        stated = [value for amount in in_reply for value in amount.values if value in self._quotable]
        for amount in in_reply:
            if any(value in self._quotable or value == 0 for value in amount.values):
                continue
            derived = [value for value in amount.values if self._follows(value, stated, reply)]
            if derived:
                stated.append(derived[0])
            else:
                missing.append(amount.written)
        return list(dict.fromkeys(missing))

    def founded(self, reply: str) -> str:
        """List the figures of a colleague's report that have a source, so that whoever reads it may use them."""
        missing = self.unfounded(reply)
        figures = record_ids(reply)
        figures += [amount.written for amount in amounts(normalized(reply))]
        figures += [number[0] for number in numbers(reply) if readings(number) & self._quotable]
        return " ; ".join(figure for figure in dict.fromkeys(figures) if figure not in missing)

    @cached_property
    def _texts(self) -> list[str]:
        # A line break inside JSON is written \n, and its n is no part of the word that follows.
        return [normalized(text.replace("\\n", " ").replace("\\t", " ")) for text in self._read_texts()]

    @cached_property
    def _quotable(self) -> set[Decimal]:
        """Collect every number in the sources, since a reply may quote any of them."""
        quotable = set(self._operands)
        for text in self._texts:
            quotable.update(all_values(text))
        return quotable

    @cached_property
    def _columns(self) -> dict[str, list[Decimal]]:
        """Group the numbers that may be added up by their field, in the order in which the sources give them."""
        columns: dict[str, list[Decimal]] = defaultdict(list)
        for text in self._texts:
            for number in _addable_numbers(text):
                columns[number.field].append(number.value)
        return columns

    @cached_property
    def _operands(self) -> set[Decimal]:
        """Collect the numbers that may be added up, whatever their field."""
        return {value for column in self._columns.values() for value in column}

    def _has_id(self, token: str) -> bool:
        record_id = re.escape(token.lstrip("#"))
        whole_id = re.compile(rf"(?<![A-Za-z0-9]){record_id}(?![A-Za-z0-9])", re.IGNORECASE)
        return any(whole_id.search(text) for text in self._texts)

    def _follows(self, value: Decimal, stated: Sequence[Decimal], reply: str) -> bool:
        """Say whether a value can be worked out from the sources, or from the amounts that the reply has stated."""
        last_stated = stated[-_MOST_ADDED_UP:]
        return (
            self._is_total_of_a_run(value)
            or _is_sum_or_difference(value, {*stated, *self._operands})
            or _is_multiple(value, last_stated, reply)
            or _is_total_of_some(value, last_stated)
        )

    def _is_total_of_a_run(self, value: Decimal) -> bool:
        """Say whether a value is the total of one field over consecutive records."""
        for field, column in self._columns.items():
            records = column if field else []  # Numbers in running text are not records.
            running = set(accumulate(records, initial=Decimal(0)))
            if any(total + value in running or total - value in running for total in running):
                return True
        return False


def _is_sum_or_difference(value: Decimal, operands: set[Decimal]) -> bool:
    return any(value - operand in operands or value + operand in operands for operand in operands)


def _is_multiple(value: Decimal, operands: Sequence[Decimal], reply: str) -> bool:
    """Say whether a value is the same charge, as many times over as the reply says."""
    for count, word in enumerate(_COUNT_WORDS, start=3):
        is_mentioned = re.search(rf"(?i)\b(?:{count}|{word})\b(?![.,]\d)", reply)
        if is_mentioned and any(value == count * operand for operand in operands):
            return True
    return False


def _is_total_of_some(value: Decimal, operands: Sequence[Decimal]) -> bool:
    totals = {Decimal(0)}
    for operand in operands:
        totals |= {total + operand for total in totals}
    return value in totals


def _addable_numbers(text: str) -> list[_SourceNumber]:
    """Return the amounts in a source. With counts and sizes too, almost any figure would be some sum.

    A source in which nothing looks like money gives all of its numbers.
    """
    try:
        in_json = list(_json_numbers(json.loads(text)))
    except (ValueError, RecursionError):
        in_json = []
    money = [number for number in in_json if _MONEY_FIELD.search(number.field)]
    in_money_fields = {number.value for number in money}
    for amount in amounts(text):
        money += [_SourceNumber("", value) for value in amount.values - in_money_fields]
    return money or in_json or [_SourceNumber("", value) for value in all_values(text)]


def _json_numbers(value: Any, path: str = "") -> Iterator[_SourceNumber]:
    """Yield each number in parsed JSON. An amount that may be in cents comes a second time, divided by 100."""
    if isinstance(value, list):
        for item in value:
            yield from _json_numbers(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _json_numbers(item, f"{path}/{key}")
            if type(item) is int and _may_be_in_cents(key, value):
                yield _SourceNumber(f"{path}/{key} as money", Decimal(item) / 100)
    elif _JSON_NUMBER.fullmatch(str(value)):
        yield _SourceNumber(path, abs(Decimal(str(value))))


def _may_be_in_cents(key: str, record: dict[str, Any]) -> bool:
    return "cents" in key.lower() or ("amount" in key and "currency" in record)


def _without_echoes(result: str, args: Any) -> str:
    """Blank out the figures that a tool's result only repeats from its arguments.

    A search that answers "nothing found for INV-1" is no source for INV-1.
    """
    for leaf in _leaves(args):
        text = normalized(str(leaf))
        figures = record_ids(text) + [number[0] for number in numbers(text)]
        for figure in figures:
            if isinstance(leaf, str | float) or len(figure) > 2:  # `limit=10` echoes nothing.
                # This matches the figure alone or with ".00" after it, but not inside a longer number or id.
                echo = rf"(?<![\w.,-]){re.escape(figure)}(?:\.0+)?(?![\w-]|[.,]\d)"
                result = re.sub(echo, "0", result, flags=re.IGNORECASE)
    return result


def _leaves(value: Any) -> Iterator[Any]:
    """Yield each value in parsed JSON that is neither a list nor a dict."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _last_distinct(items: list[str], most: int) -> list[str]:
    """Return the last `most` different items, in the order of their last appearance."""
    latest_first = list(dict.fromkeys(reversed(items)))
    return latest_first[:most][::-1]
