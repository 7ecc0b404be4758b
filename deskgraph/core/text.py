"""Makes text safe to store: no character that a database refuses, and no card number."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Whole, or in the groups that cards are printed in.
_GROUPS = ("{13,19}", "{4} {4} {4} {4} {3}", "{4} {4} {4} {4}", "{4} {6} {4,5}", "{4} {4} {4} {1,3}")
_CARDS = [re.compile(layout.replace("{", r"\d{").replace(" ", r"(?:\s{1,2}|[.\-–]| - )")) for layout in _GROUPS]
_DIGITS = re.compile(r"(?<!\d)(?<!\d\.(?=\d{5}))\d{4}")  # not the decimals of a number


def clean(value: Any) -> Any:
    """`value` with NUL and lone surrogates replaced, in any text inside it."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {clean(key): clean(item) for key, item in value.items()}
    return [clean(item) for item in value] if isinstance(value, list | tuple) else value


def mask(text: str, patterns: Sequence[re.Pattern[str]] = ()) -> str:
    """Clean text in which a card number keeps only its last four digits, and `patterns` nothing."""
    text, kept, position = clean(text), [], 0
    for start in _DIGITS.finditer(text):
        if start.start() >= position and (card := _card_at(text, start.start())):
            last_four = re.sub(r"\D", "", card[0])[-4:]
            kept += [text[position : card.start()], f"[card ending {last_four}]"]
            position = card.end()
    text = "".join([*kept, text[position:]])
    for pattern in patterns:
        text = pattern.sub(lambda found: "[masked]" if found[0] else "", text)
    return text


def _card_at(text: str, position: int) -> re.Match[str] | None:
    for layout in _CARDS:
        if (found := layout.match(text, position)) and not text[found.end() : found.end() + 1].isdigit():
            digits = [int(digit) for digit in found[0] if digit.isdigit()]
            luhn = sum(digits[-1::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
            if luhn % 10 == 0 and 2 <= digits[0] <= 6:  # no card starts otherwise, and a timestamp does
                return found
    return None


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def written_call(tool: str, args: Mapping[str, Any]) -> str:
    """Write a tool call as people read it: `refund(invoice_id="INV-1")`."""
    listed = (f"{name}={json.dumps(args[name], ensure_ascii=False, sort_keys=True)}" for name in sorted(args))
    return f"{tool}({', '.join(listed)})"
