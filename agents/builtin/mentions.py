"""Finds the values that a message names: e-mail addresses, ids, dates, numbers and places in a list."""

import re
from contextlib import suppress
from datetime import date, timedelta

EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}", re.ASCII)
# A token is letters and digits, which hyphens or underscores may join.
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
# These tokens hold a digit and are not ids: "2nd", "9am", "5GB", "2FA", "42" and "30-day".
_NOT_AN_ID = re.compile(r"\d{1,3}(?:st|nd|rd|th|[ap]m|[a-z]{1,2}|fa)|\d{1,2}|\d+-[a-z]{3,}", re.IGNORECASE)
# This matches "$2392", "49.90", "200 dollars" and "15%", and also a year as in "for 2026".
_AMOUNT = re.compile(
    r"[$€£¥] ?\d[\d,.]*|\d[\d,]{0,20}\.\d+|\d{1,20} ?(?:dollars|euros|pounds|元|块|%)|\b(?:in|of|for) 20\d\d\b"
)
# This matches a number that stands alone, and not the digits of an id.
_NUMBER = re.compile(r"(?<![\w.-])\d{1,12}(?:\.\d{1,6})?(?![\w-])", re.ASCII)
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3})")

# There is one alternative for each month, in the order of the year.
_MONTH_NAMES = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?"
)
_MONTH = rf"\b(?P<name>{_MONTH_NAMES})\b"
_DAY = r"\b(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>20\d\d))?"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<![A-Za-z\d-])(?P<year>20\d\d)[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?![\d-])",  # 2027-03-03
        rf"{_DAY} (?:of )?{_MONTH}{_YEAR}",  # 3rd of March
        rf"{_MONTH} {_DAY}{_YEAR}",  # March 3, 2027
        r"(?:(?P<year>20\d\d) ?年 ?)?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]",  # 3月3日
    )
]
_NEAR_DAYS = {"yesterday|昨天": -1, "today|tonight|今天": 0, "tomorrow|明天": 1}
_WEEKDAYS = [
    "monday|周一",
    "tuesday|周二",
    "wednesday|周三",
    "thursday|周四",
    "friday|周五",
    "saturday|周六",
    "sunday|周日",
]
_CHINESE_NUMBERS = ["一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二"]
# This matches "October", "10 月" and "十月份", but not the verb in "may I".
_MONTH_ALONE = re.compile(
    rf"(?!may (?:i|we|be|have|not)\b){_MONTH}|(?P<month>1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九]) ?月份?",
    re.IGNORECASE,
)
_ORDINALS = ["first|1st", "second|2nd", "third|3rd", "fourth|4th", "fifth|5th"]


def ids(text: str) -> list[str]:
    """Return the ids in a text, such as ORD-1001, BA249 and 88213. Dates, amounts and ERR_NO_DISK are not ids."""
    tokens = _TOKEN.findall(_blank_out(text, EMAIL, *_DATES, _AMOUNT))
    return [token for token in tokens if re.search(r"\d", token) and not _NOT_AN_ID.fullmatch(token)]


def shape(value: str) -> str:
    """Return what ids of one kind have in common: ORD-1001 and ord-77 both have the shape "ORD-9"."""
    return re.sub(r"\d+", "9", value.upper())


def numbers(text: str) -> list[str]:
    """Return the numbers in a text, apart from those in dates and addresses."""
    text = _blank_out(text, EMAIL, *_DATES)
    return _NUMBER.findall(_THOUSANDS_COMMA.sub("", text))


def day(text: str, today: date) -> date | None:
    """Return the day that a text names, by its date, by its weekday or by a word such as "tomorrow"."""
    for pattern in _DATES:
        found = pattern.search(text)
        if found:
            return _nearest_date(found, today)
    weekdays = {name: (weekday - today.weekday()) % 7 for weekday, name in enumerate(_WEEKDAYS)}
    for name, days_ahead in (_NEAR_DAYS | weekdays).items():
        if re.search(name, text, re.IGNORECASE):
            return today + timedelta(days_ahead)
    return None


def _nearest_date(found: re.Match[str], today: date) -> date | None:
    """Return the matched date. With no year it is the nearest: a March flight, seen from December, is next year's."""
    years = [int(found["year"])] if found["year"] else [today.year - 1, today.year, today.year + 1]
    candidates = []
    for year in years:
        with suppress(ValueError):  # There may be no such day, as with 31 February.
            candidates.append(date(year, _month_number(found), int(found["day"])))
    return min(candidates, key=lambda candidate: abs(candidate - today), default=None)


def month(text: str) -> int | None:
    """Return the number of the month, if the text names just one."""
    named = {_month_number(found) for found in _MONTH_ALONE.finditer(text)}
    return named.pop() if len(named) == 1 else None


def _month_number(found: re.Match[str]) -> int:
    name = found.groupdict().get("name")
    if name:
        patterns = enumerate(_MONTH_NAMES.split("|"), 1)
        return next(number for number, pattern in patterns if re.fullmatch(pattern, name, re.IGNORECASE))
    if found["month"].isdigit():
        return int(found["month"])
    return _CHINESE_NUMBERS.index(found["month"]) + 1


def place(text: str) -> int | None:
    """Return the index in a list that a text points at: 1 for "the second one" or "2", and -1 for "the last"."""
    bare_number = re.fullmatch(r"\W*(?:number |option )?([1-5])\W*", text, re.IGNORECASE)
    if bare_number:
        return int(bare_number[1]) - 1
    for index, ordinal in enumerate(_ORDINALS):
        english = rf"\b(?:{ordinal})(?: one\b|\W*$)"
        chinese = rf"第[{_CHINESE_NUMBERS[index]}{index + 1}][个张笔条单]"
        if re.search(f"{english}|{chinese}", text, re.IGNORECASE):
            return index
    if re.search(r"\bthe last(?: one\b|\W*$)|最后一[个张笔条单]", text, re.IGNORECASE):
        return -1
    return None


def without_values(text: str) -> str:
    """Remove addresses, dates, months and ids from a text, which leaves its subject."""
    named_ids = set(ids(text))
    text = _blank_out(text, EMAIL, *_DATES, _MONTH_ALONE)
    text = _TOKEN.sub(lambda token: "" if token[0] in named_ids else token[0], text)
    return " ".join(text.split())


def _blank_out(text: str, *patterns: re.Pattern[str]) -> str:
    for pattern in patterns:
        text = pattern.sub(" ", text)
    return text
