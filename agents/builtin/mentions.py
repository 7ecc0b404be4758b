"""Finds the values that a message names: e-mail addresses, ids, dates, numbers and places in a list."""

import re
from contextlib import suppress
from datetime import date, timedelta

EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}", re.ASCII)
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
_NOT_AN_ID = re.compile(r"\d{1,3}(?:st|nd|rd|th|[ap]m|[a-z]{1,2}|fa)|\d{1,2}|\d+-[a-z]{3,}", re.IGNORECASE)
_AMOUNT = re.compile(r"[$€£¥] ?\d[\d,.]*|\d[\d,]*\.\d+|\d+ ?(?:dollars|euros|pounds|元|块|%)|\b(?:in|of|for) 20\d\d\b")
_NUMBER = re.compile(r"(?<![\w.-])\d{1,12}(?:\.\d{1,6})?(?![\w-])", re.ASCII)

_MONTHS = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?"
)
_MONTH = rf"\b(?P<name>{_MONTHS})\b"
_DAY = r"\b(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>20\d\d))?"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<![A-Za-z\d-])(?P<year>20\d\d)[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?![\d-])",
        rf"{_DAY} (?:of )?{_MONTH}{_YEAR}",
        rf"{_MONTH} {_DAY}{_YEAR}",
        r"(?:(?P<year>20\d\d) ?年 ?)?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]",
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
_A_MONTH = re.compile(
    rf"(?!may (?:i|we|be|have|not)\b){_MONTH}|(?P<month>1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九]) ?月份?", re.I
)
_PLACES = ["first|1st", "second|2nd", "third|3rd", "fourth|4th", "fifth|5th"]


def ids(text: str) -> list[str]:
    """Such as ORD-1001, BA249 and 88213. A date, an amount and ERR_NO_DISK are none."""
    for pattern in (EMAIL, *_DATES, _AMOUNT):
        text = pattern.sub(" ", text)
    tokens = _TOKEN.findall(text)
    return [token for token in tokens if re.search(r"\d", token) and not _NOT_AN_ID.fullmatch(token)]


def shape(value: str) -> str:
    """What ids of one kind have in common: ORD-1001 and ord-77 are both "ORD-9"."""
    return re.sub(r"\d+", "9", value.upper())


def numbers(text: str) -> list[str]:
    for pattern in (EMAIL, *_DATES):
        text = pattern.sub(" ", text)
    return _NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text))


def day(text: str, today: date) -> date | None:
    """With no year given, it is the nearest such day: a March flight that is asked about in December is next year's."""
    for pattern in _DATES:
        if found := pattern.search(text):
            days = []
            for year in [int(found["year"])] if found["year"] else range(today.year - 1, today.year + 2):
                with suppress(ValueError):
                    days.append(date(year, _month_of(found), int(found["day"])))
            return min(days, key=lambda one: abs(one - today), default=None)
    offsets = _NEAR_DAYS | {name: (place - today.weekday()) % 7 for place, name in enumerate(_WEEKDAYS)}
    return next((today + timedelta(days) for name, days in offsets.items() if re.search(name, text, re.I)), None)


def month(text: str) -> int | None:
    """The month, if the text names just one."""
    named = {_month_of(found) for found in _A_MONTH.finditer(text)}
    return named.pop() if len(named) == 1 else None


def _month_of(found: re.Match[str]) -> int:
    if name := found.groupdict().get("name"):
        return next(
            place for place, spelt in enumerate(_MONTHS.split("|"), 1) if re.fullmatch(spelt, name, re.IGNORECASE)
        )
    return int(found["month"]) if found["month"].isdigit() else _CHINESE_NUMBERS.index(found["month"]) + 1


def place(text: str) -> int | None:
    """The index that "the second one" stands for."""
    if bare := re.fullmatch(r"\W*(?:number |option )?([1-5])\W*", text, re.IGNORECASE):
        return int(bare[1]) - 1
    for index, name in enumerate(_PLACES):
        if re.search(rf"\b(?:{name})(?: one\b|\W*$)|第[{_CHINESE_NUMBERS[index]}{index + 1}][个张笔条单]", text, re.I):
            return index
    return -1 if re.search(r"\bthe last(?: one\b|\W*$)|最后一[个张笔条单]", text, re.IGNORECASE) else None


def without_values(text: str) -> str:
    """What is left is the subject."""
    named = set(ids(text))
    for pattern in (EMAIL, *_DATES, _A_MONTH):
        text = pattern.sub(" ", text)
    return " ".join(_TOKEN.sub(lambda token: "" if token[0] in named else token[0], text).split())
