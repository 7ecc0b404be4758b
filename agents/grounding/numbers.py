"""Finds the numbers in a normalized text, however they are written, and tells which of them are money."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from deskgraph.agents.grounding.currencies import Mark, mark_after, mark_before
from deskgraph.agents.grounding.ids import TOKEN, looks_like_id

# A value is a whole number of millionths, so that sums are exact and quick.
ONE = 10**6
CENT = ONE // 100
_MAX_DIGITS = 24  # No more of a number is read.
_CHARS_BEFORE = 32  # A currency, or a word such as "version", is looked for this far before a number.

_SCALES = {
    10**3: "k thousand mil тыс rb ribu 千 천",
    10**4: "万 萬 만",
    10**5: "lakh lakhs",
    10**6: "m million millions millionen mio millones milhões млн juta",
    10**7: "crore crores",
    10**8: "亿 億 억",
    10**9: "bn billion mrd млрд",
}
_SCALE_OF = {word: scale for scale, words in _SCALES.items() for word in words.split()}
_SCALE_WORDS = "|".join(word for word in _SCALE_OF if len(word) > 1)
_NUMBER = re.compile(
    r"(?<!\d)(?P<digits>"
    r"\d{1,3}(?:(?:,\d\d){1,6},\d{3}|(?:[,.'’ ]\d{3}){1,7})(?:[.,]\d{1,3})?(?!\d)"  # 1,234.50, 1 234,50 or 1,23,456
    r"|\d++(?:[.,]\d++)?"  # 1234.5 or 1234,5
    rf")(?:\s?(?P<scale>(?:{_SCALE_WORDS}|(?<=\d)[km])(?![^\W\d])|[千천万萬만亿億억]))?"
    r"(?:(?<=[万萬만])\s?(?P<rest>\d,?\d{3}|\d{1,3})(?!\d)(?P<rest_scale>[千천])?)?",  # 1万2000 or 1만 2천
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"[.,'’ ]")
_CSV_CELL = re.compile(r"[1-9]\d{0,15}(?:\.\d{1,6})?")
_DATE_OR_TIME = re.compile(
    r"(?<!\d)(?:"
    r"(?:19|20)\d\d-[01]\d(?:-\d\d)?(?:T[\d:.]{1,20})?"  # 2026-10, 2026-10-08 or 2026-10-08T09:30
    r"|\d\d?:\d\d(?::\d\d)?"  # 9:30 or 9:30:15
    r"|\d\d?[/.]\d\d?[/.]\d{4}"  # 8/10/2026 or 8.10.2026
    r")(?!\d)"
)

MONEY_WORD = re.compile(
    "amount|price|total|cost|fee|balance|charge|refund|tax|due|paid|pay|owe|credit|discount|cents"
    "|betrag|preis|summe|kost|montant|prix|importe|precio|valor|preço|сумма|цена",
    re.IGNORECASE,
)
# These show that a number with two decimals and no currency is something else.
_VERSION_BEFORE = re.compile(r"(?:[A-Za-z.:/]|\b(?i:version|versión|release|section|python|ios|android) )$")
_NAME_BEFORE = re.compile(r"\w,? [a-z]*[A-Z][\w.+#]* $")  # As in "on Ubuntu 22.04".
_GIVING = re.compile(r"\b(?:sen[dt]|g[ai]ve|transfer|wire|bill)", re.IGNORECASE)  # As in "sent Anna 85.00".
_HOURS = re.compile(r"(?:[01]?\d|2[0-4])\.[0-5][05] ?[-–] ?(?:[01]?\d|2[0-4])\.[0-5][05](?!\d)")  # 9.00-17.00
_MEASURE_AFTER = re.compile(
    r"\.\d|\s?(?:[%°″\"](?![,}\]])|percent|(?:sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|inch(?:es)?|met[er]+s?|lit[er]+s?"
    r"|stars?|[ap]\.?m|[kmgt](?:b|bps|hz)"
    r"|[kcm]?m|[km]?g|m?l|m?s|[hvwx]|kwh?|lbs?|oz|ft|mi|uhr|uur|lts)\b)",
    re.IGNORECASE,
)
_DAY_OR_HOUR = re.compile(r"(?:[0-2]?\d|3[01])\.[0-5]\d")
_WHEN_BEFORE = re.compile(
    r"\b(?:at|on|by|from|until|between|am|um|vom|von|bis|ab|zum|den|kl\.?|klo|om|tot|le|alle|dalle|às|с|до|в) $",
    re.IGNORECASE,
)
_START_OF_A_SPAN = re.compile(r" ?(?:[-–]|to|and|und|bis) ?[0-2]?\d\.[0-5]\d ?(?:[ap]\.?m|uhr|uur|h)\b", re.IGNORECASE)
# These match the two halves of "149 dollars and 99 cents".
_AND_CENTS = re.compile(r" (?:dollars?|euros?|pounds?) and (\d\d?) (?:cents?|pence)\b", re.IGNORECASE)
_WHOLE_AND = re.compile(r"\d (?:dollars?|euros?|pounds?) and $", re.IGNORECASE)
_WEIGHT = re.compile(r"weigh|heav", re.IGNORECASE)
_PERCENT_AFTER = re.compile(r"\s?(?:%|per ?cent|prozent|por ciento|pour cent)", re.IGNORECASE)


@dataclass
class Number:
    """A number where it stands in a text."""

    found: re.Match[str]

    @property
    def written(self) -> str:
        return self.found[0]

    @cached_property
    def before(self) -> str:
        start = self.found.start()
        return self.found.string[max(0, start - _CHARS_BEFORE) : start]

    @property
    def has_decimals(self) -> bool:
        return bool(re.search(r"[.,]\d\d?$", self.written) or self._is_followed_by(_AND_CENTS))

    @property
    def is_percentage(self) -> bool:
        return bool(self._is_followed_by(_PERCENT_AFTER)) or self.before.endswith("%")

    @cached_property
    def mark(self) -> Mark:
        return max(mark_before(self.before), mark_after(self.found.string, self.found.end()))

    @cached_property
    def values(self) -> set[int]:
        """Return each value that it may mean. 1.234 is over a thousand in Berlin, and about one in Boston."""
        digits = self.found["digits"][:_MAX_DIGITS].rstrip(".,'’ ")
        *groups, last = _SEPARATOR.split(digits)
        readings = {digits}
        if groups:
            mark = digits[-len(last) - 1]
            may_be_thousands = len(last) == 3 and groups[0] != "0"
            may_be_decimals = mark in ".," and (not may_be_thousands or digits.count(mark) == 1)
            readings = {f"{''.join(groups)}.{last}"} if may_be_decimals or not may_be_thousands else set()
            readings |= {"".join([*groups, last])} if may_be_thousands else set()
        scale = _SCALE_OF.get((self.found["scale"] or "").lower(), 1)
        rest = int((self.found["rest"] or "0").replace(",", "")) * (1000 if self.found["rest_scale"] else 1)
        return {as_value(reading) * scale + rest * ONE for reading in readings}

    @cached_property
    def amounts(self) -> set[int]:
        """Return each amount of money that it may mean, or none if it is not money."""
        if not self._is_money():
            return set()
        amounts = set(self.values)
        if cents := self._is_followed_by(_AND_CENTS):
            amounts = {value + int(cents[1]) * CENT for value in self.values}
        if self.mark is Mark.SMALL_CHANGE:
            amounts |= {value // 100 for value in self.values}
        if " " in self.found["digits"]:  # "$50 100 times" is not fifty thousand.
            amounts.add(as_value(_SEPARATOR.split(self.written)[0]))
        return amounts

    def cells(self) -> set[int]:
        """Return the values that it holds if it is a row of CSV, in which 120,450 is two numbers."""
        cells = re.split("[, ]", self.found["digits"])
        if len(cells) == 1 or mark_before(self.before):
            return set()
        return {as_value(cell) for cell in cells if _CSV_CELL.fullmatch(cell)}

    def _is_money(self) -> bool:
        if self.mark is Mark.SMALL_CHANGE and _WHOLE_AND.search(self.before):
            return False  # These cents belong to the amount before them.
        if self.mark >= Mark.SURE:
            return not (self._is_followed_by(re.compile(" pounds?")) and _WEIGHT.search(self.before))
        has_two_decimals = bool(re.search(r"[.,]\d\d$", self.written))
        if self.mark is Mark.WEAK and not has_two_decimals:
            return sum(map(str.isdigit, self.written)) >= 3
        return has_two_decimals and not self._is_something_else()

    def _is_something_else(self) -> bool:
        """Say whether a number with two decimals is a version, a measure, a date or a time."""
        if self._is_followed_by(_MEASURE_AFTER) or (_VERSION_BEFORE.search(self.before) and not self.mark):
            return True
        if MONEY_WORD.search(self.before) or not re.fullmatch(r"\d{1,3}\.\d\d", self.written):
            return False
        if _HOURS.search(self.found.string, max(0, self.found.start() - 8), self.found.end() + 8):
            return True
        is_named = _NAME_BEFORE.search(self.before) and not _GIVING.search(self.before)
        is_when = _WHEN_BEFORE.search(self.before) or self._is_followed_by(_START_OF_A_SPAN)
        return bool(is_named or (is_when and _DAY_OR_HOUR.fullmatch(self.written)))

    def _is_followed_by(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.found.string, self.found.end())


def as_value(digits: str) -> int:
    """Convert digits, with a point before any decimals, to a value."""
    return int(digits) * ONE if digits.isdigit() else round(Decimal(digits) * ONE)


def numbers(text: str) -> Iterator[Number]:
    """Find each number that is not part of a record id, a date or a time, whose digits would found any small amount."""
    text = TOKEN.sub(lambda token: " ; " if looks_like_id(token[0]) else token[0], text)
    return all_numbers(_DATE_OR_TIME.sub(" ; ", text))


def all_numbers(text: str) -> Iterator[Number]:
    """Find each number, wherever it stands."""
    return map(Number, _NUMBER.finditer(text))


def dates_and_times(text: str) -> Iterator[str]:
    """Yield each date and time in a text as it can be written with one point, such as 24.12 or 9.30."""
    for found in _DATE_OR_TIME.findall(text):
        parts = [part for part in re.findall(r"\d+", found) if len(part) <= 2]
        for first, second in pairwise(parts):
            yield from (f"{int(first)}.{second:0>2}", f"{int(second)}.{first:0>2}")
