"""Collects the numbers of the sources: all that a reply may quote, and the amounts that it may do sums with."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from deskgraph.agents.grounding.currencies import decimals_of
from deskgraph.agents.grounding.numbers import CENT, MONEY_WORD, ONE, as_value, dates_and_times, numbers

_MOST_OPERANDS = 1000  # Only the latest are used in sums. With more, every amount would be some sum.
_JSON_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d{1,20})?")
_COUNT_FIELD = re.compile("quantity|qty|count|seats|units|users|licen[cs]es|nights|months", re.IGNORECASE)
_PERCENT_FIELD = re.compile("percent|pct|rate", re.IGNORECASE)
_MINOR_UNIT_FIELD = re.compile("cents|minor|pence", re.IGNORECASE)


class _Field(NamedTuple):
    """A number in a source."""

    path: str  # This is the way to it in JSON, or "" for a number in running text.
    value: int


class KnownValues:
    """The numbers in some normalized texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.quotable: set[int] = set()
        self.percentages: set[int] = set()
        self.dates_and_times: set[str] = set()
        self.maybe_in_cents: set[int] = set()  # What whole amounts come to, if their source counts in cents.
        addable = [field for text in texts for field in self._read(text)]
        self.quotable.update(field.value for field in addable)

        latest = addable[-_MOST_OPERANDS:]
        self.operands = {_without_float_noise(field.value) for field in latest}
        self.columns: dict[str, list[int]] = defaultdict(list)  # Each field's amounts, in the order of the records.
        for field in latest:
            if field.path:
                self.columns[field.path].append(_without_float_noise(field.value))

    def _read(self, text: str) -> list[_Field]:
        """Take in one source, and return its amounts. With counts and sizes too, almost any figure would be some sum.

        A source in which nothing looks like money gives all of its numbers.
        """
        found = list(numbers(text))
        values = [value for number in found for value in number.values | number.cells()]
        self.quotable.update(values)
        self.percentages.update(value for number in found if number.is_percentage for value in number.values)
        self.dates_and_times.update(dates_and_times(text))
        try:
            in_json = list(_fields(json.loads(text)))
        except (ValueError, RecursionError):
            in_json = []
        self.percentages.update(field.value for field in in_json if _PERCENT_FIELD.search(field.path))
        money = [field for field in in_json if MONEY_WORD.search(field.path) and "percent" not in field.path]
        self.maybe_in_cents.update(field.value // 100 for field in money if field.value % ONE == 0)
        in_money_fields = {field.value for field in money}
        money += [_Field("", value) for number in found for value in number.amounts - in_money_fields]
        return money or in_json or [_Field("", value) for value in values]


def _without_float_noise(value: int) -> int:
    """Return 59.97 for 59.970001, and any value that is not so near to a cent as it is."""
    nearest = round(value / CENT) * CENT
    return nearest if abs(value - nearest) <= 10 else value


def _fields(value: Any, path: str = "", currency: str = "") -> Iterator[_Field]:
    """Yield each number in parsed JSON, and what a record's own fields work out to."""
    if isinstance(value, list):
        for item in value:
            yield from _fields(item, path, currency)
    elif isinstance(value, dict):
        currency = next((str(item) for key, item in value.items() if key.lower().startswith("currency")), currency)
        for key, item in value.items():
            yield from _fields(item, f"{path}/{key}", currency)
        yield from _worked_out(value, path, currency)
    elif _JSON_NUMBER.fullmatch(str(value)):
        yield _Field(path, abs(as_value(str(value))))


def _worked_out(record: dict[str, Any], path: str, currency: str) -> Iterator[_Field]:
    """Yield a record's amounts that are in minor units as money, and each of its prices times its quantity."""
    counts = [item for key, item in record.items() if type(item) is int and item > 1 and _COUNT_FIELD.search(key)]
    for key, item in record.items():
        if not (MONEY_WORD.search(key) and _JSON_NUMBER.fullmatch(str(item))):
            continue
        readings = {key: abs(as_value(str(item)))}
        if type(item) is int and (currency or _MINOR_UNIT_FIELD.search(key)):
            readings[f"{key} as money"] = readings[key] // 10 ** decimals_of(currency)
            yield _Field(f"{path}/{key} as money", readings[f"{key} as money"])
        for name, amount in readings.items():
            yield from (_Field(f"{path}/{name} in all", amount * count) for count in counts[:2])
