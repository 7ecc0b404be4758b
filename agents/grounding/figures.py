"""Checks that each sum of money and each record id in a reply has a source."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Any

from deskgraph.agents.history import Entry

_NUMBER = r"\d{1,3}(?:(?:,\d\d)*,\d{3}|[.'’ ]\d{3})+(?:[.,]\d{1,2})?(?!\d)|\d+(?:[.,]\d+)?"
_SCALES = {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "billion": 10**9, "千": 10**3, "万": 10**4}
_SCALED = rf"(?<!\d)(?P<number>{_NUMBER})(?:\s?(?P<scale>(?:thousand|million|billion|(?<=\d)[km])(?![a-z])|[千万]))?"
_CODES = "USD|EUR|GBP|CNY|RMB|JPY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|MXN|SGD|HKD|ZAR|KRW|AED|Rs|kr|zł"
_SIGNS = "[$€£¥₹₩₽₺₪฿₫]"
_WORDS = "dollars?|euros?|pounds?|yuan|yen|rupees?|francs?|pesos?|bucks|cents?"
_BEFORE = re.compile(rf"(?:{_SIGNS}|(?<![a-z])(?:{_CODES})\.?|人民币)[\s*_-]{{0,3}}$", re.IGNORECASE)
_AFTER = re.compile(
    rf"[\s*_]{{0,3}}(?:{_SIGNS}(?!\s?\d)|(?:{_CODES}|(?:US )?(?P<word>{_WORDS}))(?![a-z])|[美欧日]?元|块)", re.I
)
_NOT_MONEY = re.compile(r"\.\d|\s?(?:%|percent|[ap]\.?m\b|[kmgt]b\b|ms\b|s\b|sec|min|hour|x\b|kg\b|km\b|uhr)", re.I)
_VERSION = re.compile(r"(?:[a-z.:/]|version |release |python |ios |android |section )$", re.IGNORECASE)
_NUMBERS = re.compile(_SCALED, re.IGNORECASE)
_DATES = re.compile(r"\d{4}-\d\d(?:-\d\d)?(?:T[\d:.]+)?|\d+:\d\d(?::\d\d)?|\d+[/.]\d+[/.]\d{4}")

_TOKEN = re.compile(r"(?<![A-Za-z0-9])#?[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
# Names with digits in them that are no one's record: standards, periods, sizes, and sums such as USD100.
_NOT_AN_ID = re.compile(
    rf"(?:ISO|IEC|RFC|SHA|AES|RSA|UTF|HTTP|TLS|WCAG|IEEE|PKCS|[HRE]S|CP|WINDOWS|BASE|OFFICE|FY|[QH][1-4]|{_CODES})[-_]?\d+"
    r"|(?:mid|pre|post|late|early|end|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*-\d{4}|[HX]26\d|X509"
    rf"|[\d-]+-?(?:[a-z]+(?:-[a-z]+)*|[KMGT]B|[AP]M|{_CODES})|\d+x\d+|\d{{4}}-(?:[QH]\d|\d\d-\d\dT\d+)|[\d_-]+",
    re.IGNORECASE,
)
_DASHES = str.maketrans(dict.fromkeys("‐‑‒−", "-") | dict.fromkeys("\u200b\u200c\u200d\u2060\\"))
_COUNTS = ("three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_MONEY_FIELD = re.compile("amount|price|total|cost|fee|balance|charge|refund|tax|due|paid|credit|discount|cents", re.I)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_DASHES)


def _is_id(token: str) -> bool:
    digits = sum(map(str.isdigit, token))
    if token.startswith("#") or digits < 2:
        return digits >= 4
    return (digits >= 3 or (len(token) >= 6 and token.isalnum() and token.isupper())) and not _NOT_AN_ID.fullmatch(
        token
    )


def record_ids(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(_plain(text)) if _is_id(token)]


def _without_ids(text: str) -> str:
    """Nor dates: their digits would make a source for almost any small amount."""
    return _DATES.sub(" ; ", _TOKEN.sub(lambda token: " ; " if _is_id(token[0]) else token[0], text))


def _readings(found: re.Match[str]) -> set[Decimal]:
    """What a number may mean. 1.234 is a thousand in Berlin, and about one in Boston."""
    *groups, last = re.split(r"[.,'’ ]", found["number"][:40].rstrip(".,'’ "))
    values = {Decimal(f"{''.join(groups)}.{last}")} if groups and found["number"][-len(last) - 1] == "." else set()
    if groups and len(last) != 3:
        values = {Decimal(f"{''.join(groups)}.{last}")}
    elif not groups or groups[0] != "0":
        values.add(Decimal("".join([*groups, last])))
    return {value * _SCALES.get((found["scale"] or "").lower(), 1) for value in values}


def _amounts(text: str) -> Iterator[tuple[str, set[Decimal]]]:
    """Each number that is marked as money, or written with two decimals as money is."""
    for found in _NUMBERS.finditer(text := _without_ids(text)):
        before, unit = text[max(0, found.start() - 12) : found.start()], _AFTER.match(text, found.end())
        bare = re.search(r"[.,]\d\d$", found[0]) and not (
            _VERSION.search(before) or _NOT_MONEY.match(text, found.end())
        )
        if bare or unit or _BEFORE.search(before):
            values = _readings(found)
            if unit and (unit["word"] or "").lower().startswith("cent"):
                values |= {value / 100 for value in values}
            if " " in found["number"]:  # "$50 100 times" is not fifty thousand
                values.add(Decimal(re.split(r"\D", found["number"])[0]))
            yield found[0], values


def sources(messages: Iterable[Entry]) -> list[str]:
    """The texts that figures may come from. No model's words are among them, not even echoed by a tool."""
    texts: list[str] = []
    asked: dict[str, Any] = {}
    for message in messages:
        asked |= {call["id"]: call["args"] for call in message.get("tool_calls", [])}
        if "grounds" in message:
            texts.append(message["grounds"])
        elif message["type"] == "tool" and "status" not in message:
            echoes = None if message.get("effect") == "wrote" else asked.get(message["tool_call_id"])
            texts.append(_without_echoes(message["content"], echoes) if echoes else message["content"])
        elif message.get("origin") == "operator" or (message["type"] == "human" and "origin" not in message):
            texts.append(message["content"])
    return texts


def _without_echoes(result: str, args: Any) -> str:
    """A search that answers "nothing found for INV-1" is no source for INV-1."""
    for leaf in _leaves(args):
        text = _plain(str(leaf))
        for figure in [*record_ids(text), *(found[0] for found in _NUMBERS.finditer(_without_ids(text)))]:
            if isinstance(leaf, str | float) or len(figure) > 2:  # `limit=10` echoes nothing
                result = re.sub(rf"(?<![\w.,-]){re.escape(figure)}(?:\.0+)?(?![\w-]|[.,]\d)", "0", result, flags=re.I)
    return result


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def listed(texts: Sequence[str], most: int) -> str:
    """The latest figures of these texts, to stand in for them once they have left the window."""
    text = _plain(" ; ".join(texts))
    ids, numbers = record_ids(text), [found[0] for found in _NUMBERS.finditer(_without_ids(text))]
    return " ; ".join(figure for kind in (ids, numbers) for figure in list(dict.fromkeys(kind[::-1]))[:most][::-1])


class Grounds:
    """The figures that a reply may use. The texts are read only if a reply has a figure in it."""

    def __init__(self, texts: Callable[[], Sequence[str]]) -> None:
        self._read_texts = texts

    def unfounded(self, reply: str) -> list[str]:
        if not any(map(str.isdigit, reply)):
            return []
        missing = [token for token in record_ids(reply) if not self._has_id(token)]
        amounts = list(_amounts(_plain(reply)))
        stated = [value for _, values in amounts for value in values if value in self._numbers]
        for written, values in amounts:
            if not any(value in self._numbers or not value for value in values):
                if derived := [value for value in values if self._follows(value, stated, reply)]:
                    stated.append(derived[0])
                else:
                    missing.append(written)
        return list(dict.fromkeys(missing))

    def founded(self, reply: str) -> str:
        """The figures of a colleague's report that whoever reads it may use."""
        missing = self.unfounded(reply)
        figures = [*record_ids(reply), *(written for written, _ in _amounts(_plain(reply)))]
        plain = [found[0] for found in _NUMBERS.finditer(_without_ids(reply)) if _readings(found) & self._numbers]
        return " ; ".join(figure for figure in dict.fromkeys([*figures, *plain]) if figure not in missing)

    @cached_property
    def _texts(self) -> list[str]:
        # A line break inside JSON is written \n, and its n is no part of the word that follows.
        return [_plain(text.replace("\\n", " ").replace("\\t", " ")) for text in self._read_texts()]

    def _has_id(self, token: str) -> bool:
        pattern = re.compile(rf"(?<![A-Za-z0-9]){re.escape(token.lstrip('#'))}(?![A-Za-z0-9])", re.IGNORECASE)
        return any(pattern.search(text) for text in self._texts)

    @cached_property
    def _numbers(self) -> set[Decimal]:
        """Any of them may be quoted."""
        return {*self._operands, *(value for text in self._texts for value in _all_numbers(text))}

    @cached_property
    def _columns(self) -> dict[str, list[Decimal]]:
        """Only amounts may be added up: with counts and sizes too, almost any figure would be some sum.

        They are listed in order, by field. A source in which nothing looks like money gives all of its numbers.
        """
        columns: dict[str, list[Decimal]] = defaultdict(list)
        for text in self._texts:
            fields = []
            with suppress(ValueError, RecursionError):
                fields = list(_fields(json.loads(text)))
            found = [(key, value) for key, value in fields if _MONEY_FIELD.search(key)]
            named = {value for _, value in found}
            found += [("", value) for _, values in _amounts(text) for value in values - named]
            for key, value in found or fields or [("", value) for value in _all_numbers(text)]:
                columns[key].append(value)
        return columns

    @cached_property
    def _operands(self) -> set[Decimal]:
        return {value for column in self._columns.values() for value in column}

    def _follows(self, value: Decimal, stated: Sequence[Decimal], reply: str) -> bool:
        """A sum or difference of two amounts, or the total of a run of records, or of any that the reply lists."""
        for key, column in self._columns.items():
            running = set(accumulate(column if key else [], initial=Decimal(0)))
            if any(total + value in running or total - value in running for total in running):
                return True
        operands = {*stated, *self._operands}
        if any(value - operand in operands or value + operand in operands for operand in operands):
            return True
        listed_here = list(stated[-12:])
        counts = [n for n, word in enumerate(_COUNTS, 3) if re.search(rf"(?i)\b(?:{n}|{word})\b(?![.,]\d)", reply)]
        if any(value == count * operand for operand in listed_here for count in counts):
            return True  # the same charge, as many times over as the reply says
        totals = {Decimal(0)}
        for operand in listed_here:
            totals |= {total + operand for total in totals}
        return value in totals


def _all_numbers(text: str) -> Iterator[Decimal]:
    for found in _NUMBERS.finditer(text := _without_ids(text)):
        yield from _readings(found)
        if not _BEFORE.search(text[max(0, found.start() - 12) : found.start()]):  # in CSV, 120,450 is two numbers
            cells = re.split("[, ]", found["number"])
            yield from (Decimal(cell) for cell in cells if cells[1:] and re.fullmatch(r"[1-9]\d*(?:\.\d+)?", cell))


def _fields(value: Any, path: str = "") -> Iterator[tuple[str, Decimal]]:
    """Each number in JSON, with its field's path. An amount that is given in cents comes as money too."""
    if isinstance(value, list):
        for item in value:
            yield from _fields(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, f"{path}/{key}")
            if type(item) is int and ("cents" in key.lower() or ("amount" in key and "currency" in value)):
                yield f"{path}/{key} as money", Decimal(item) / 100
    elif re.fullmatch(r"-?\d{1,15}(?:\.\d+)?", str(value)):
        yield path, abs(Decimal(str(value)))
