"""Finds the record ids, amounts of money and other numbers in a text, however they are written."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

_CURRENCY_CODES = "USD|EUR|GBP|CNY|RMB|JPY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|MXN|SGD|HKD|ZAR|KRW|AED|Rs|kr|zł"
_CURRENCY_SIGNS = "[$€£¥₹₩₽₺₪฿₫]"
_CURRENCY_WORDS = "dollars?|euros?|pounds?|yuan|yen|rupees?|francs?|pesos?|bucks|cents?"
_SCALES = {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "billion": 10**9, "千": 10**3, "万": 10**4}
_CHARS_BEFORE = 12  # A currency, or a word such as "version", is looked for this far before a number.

_DIGITS = (
    r"\d{1,3}(?:(?:,\d\d)*,\d{3}|[.'’ ]\d{3})+(?:[.,]\d{1,2})?(?!\d)"  # In groups: 1,234.50, 1 234,50 or 1,23,456.
    r"|\d+(?:[.,]\d+)?"  # Not in groups: 1234.5 or 1234,5.
)
# This matches a number and any scale that follows it, as in 5k, 2 million or 3万.
_NUMBER = re.compile(
    rf"(?<!\d)(?P<number>{_DIGITS})"
    r"(?:\s?(?P<scale>(?:thousand|million|billion|(?<=\d)[km])(?![a-z])|[千万]))?",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"[.,'’ ]")
_TWO_DECIMALS = re.compile(r"[.,]\d\d$")
_CSV_CELL = re.compile(r"[1-9]\d*(?:\.\d+)?")

# These match a currency beside a number. Spaces and Markdown's emphasis may come between the two.
_CURRENCY_BEFORE = re.compile(
    rf"(?:{_CURRENCY_SIGNS}|(?<![a-z])(?:{_CURRENCY_CODES})\.?|人民币)[\s*_-]{{0,3}}$", re.IGNORECASE
)
_CURRENCY_AFTER = re.compile(
    r"[\s*_]{0,3}"
    rf"(?:{_CURRENCY_SIGNS}(?!\s?\d)"  # A sign with digits after it belongs to the next number.
    rf"|(?:{_CURRENCY_CODES}|(?:US )?(?P<word>{_CURRENCY_WORDS}))(?![a-z])"
    r"|[美欧日]?元|块)",
    re.IGNORECASE,
)
# These match what shows that a number with two decimals is not money, as in "Python 3.11", "99.95%" or "10.30 am".
_VERSION_BEFORE = re.compile(r"(?:[a-z.:/]|version |release |python |ios |android |section )$", re.IGNORECASE)
_OTHER_UNIT_AFTER = re.compile(
    r"\.\d|\s?(?:%|percent|[ap]\.?m\b|[kmgt]b\b|ms\b|s\b|sec|min|hour|x\b|kg\b|km\b|uhr)", re.IGNORECASE
)
_DATE_OR_TIME = re.compile(
    r"\d{4}-\d\d(?:-\d\d)?(?:T[\d:.]+)?"  # 2026-10, 2026-10-08 or 2026-10-08T09:30
    r"|\d+:\d\d(?::\d\d)?"  # 9:30 or 9:30:15
    r"|\d+[/.]\d+[/.]\d{4}"  # 8/10/2026 or 8.10.2026
)

# A token is a run of letters and digits, which may start with # and be joined by - or _.
_TOKEN = re.compile(r"(?<![A-Za-z0-9])#?[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
# These are names with digits in them that are no one's record.
_NOT_AN_ID = re.compile(
    r"(?:ISO|IEC|RFC|SHA|AES|RSA|UTF|HTTP|TLS|WCAG|IEEE|PKCS|[HRE]S|CP|WINDOWS|BASE|OFFICE"  # ISO-27001
    rf"|FY|[QH][1-4]|{_CURRENCY_CODES})[-_]?\d+"  # FY2026, Q3-2026 or USD100
    r"|(?:mid|pre|post|late|early|end|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*-\d{4}"  # mid-2026
    r"|[HX]26\d|X509"  # H264 or X509
    rf"|[\d-]+-?(?:[a-z]+(?:-[a-z]+)*|[KMGT]B|[AP]M|{_CURRENCY_CODES})"  # 365-day, 512MB or 100USD
    r"|\d+x\d+"  # 1920x1080
    r"|\d{4}-(?:[QH]\d|\d\d-\d\dT\d+)"  # 2026-Q3 or 2026-10-08T09
    r"|[\d_-]+",  # 555-0100
    re.IGNORECASE,
)
# Typographic hyphens become plain ones. Invisible characters and Markdown's backslashes are dropped.
_PLAIN_CHARACTERS = str.maketrans(dict.fromkeys("‐‑‒−", "-") | dict.fromkeys("\u200b\u200c\u200d\u2060\\"))


class WrittenAmount(NamedTuple):
    """An amount of money as a text writes it, and each value that it may mean."""

    written: str
    values: set[Decimal]


def normalized(text: str) -> str:
    """Return the text with plain digits and hyphens, so that one figure is always spelt one way."""
    return unicodedata.normalize("NFKC", text).translate(_PLAIN_CHARACTERS)


def record_ids(text: str) -> list[str]:
    """Return the record ids in a text, such as INV-2026-0026 or #4821, in order."""
    return [token for token in _TOKEN.findall(normalized(text)) if _is_id(token)]


def numbers(text: str) -> Iterator[re.Match[str]]:
    """Find each number in a text that is not part of a record id, a date or a time."""
    return _NUMBER.finditer(_without_ids_and_dates(text))


def readings(number: re.Match[str]) -> set[Decimal]:
    """Return each value that one of `numbers` may mean. 1.234 is over a thousand in Berlin, and about one in Boston."""
    digits = number["number"]
    *groups, last = _SEPARATOR.split(digits[:40].rstrip(".,'’ "))
    values = set()
    if not groups:
        values.add(Decimal(last))
    else:
        may_be_thousands = len(last) == 3
        if not may_be_thousands or digits[-len(last) - 1] == ".":
            values.add(Decimal(f"{''.join(groups)}.{last}"))
        if may_be_thousands and groups[0] != "0":
            values.add(Decimal("".join([*groups, last])))
    scale = _SCALES.get((number["scale"] or "").lower(), 1)
    return {value * scale for value in values}


def amounts(text: str) -> Iterator[WrittenAmount]:
    """Find each number that is marked as money, or is written with two decimals as money is."""
    for number in numbers(text):
        before = _text_before(number)
        currency_after = _CURRENCY_AFTER.match(number.string, number.end())
        if not (currency_after or _looks_like_price(number, before) or _CURRENCY_BEFORE.search(before)):
            continue
        values = readings(number)
        if currency_after and (currency_after["word"] or "").lower().startswith("cent"):
            values |= {value / 100 for value in values}
        if " " in number["number"]:  # "$50 100 times" is not fifty thousand.
            first_group = re.split(r"\D", number["number"])[0]
            values.add(Decimal(first_group))
        yield WrittenAmount(number[0], values)


def all_values(text: str) -> Iterator[Decimal]:
    """Yield every value that any number in the text may mean, whether it is money or not."""
    for number in numbers(text):
        yield from readings(number)
        # In CSV, 120,450 is two numbers. With a currency before it, it is one.
        cells = re.split("[, ]", number["number"])
        if len(cells) > 1 and not _CURRENCY_BEFORE.search(_text_before(number)):
            yield from (Decimal(cell) for cell in cells if _CSV_CELL.fullmatch(cell))


def _is_id(token: str) -> bool:
    digits = sum(map(str.isdigit, token))
    if token.startswith("#"):
        return digits >= 4
    if digits < 2:
        return False
    is_booking_code = len(token) >= 6 and token.isalnum() and token.isupper()  # ZFA04Y has only two digits.
    return (digits >= 3 or is_booking_code) and not _NOT_AN_ID.fullmatch(token)


def _without_ids_and_dates(text: str) -> str:
    """Blank out record ids, dates and times, whose digits would make a source for almost any small amount."""
    text = _TOKEN.sub(lambda token: " ; " if _is_id(token[0]) else token[0], text)
    return _DATE_OR_TIME.sub(" ; ", text)


def _text_before(number: re.Match[str]) -> str:
    start = number.start()
    return number.string[max(0, start - _CHARS_BEFORE) : start]


def _looks_like_price(number: re.Match[str], before: str) -> bool:
    """Say whether a number has two decimals, and nothing beside it shows that it is something other than money."""
    if not _TWO_DECIMALS.search(number[0]):
        return False
    return not (_VERSION_BEFORE.search(before) or _OTHER_UNIT_AFTER.match(number.string, number.end()))
