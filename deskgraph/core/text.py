"""Makes text safe to store, with no character that a database refuses and no card number, and short enough to show."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# A card number is written whole, or in the groups that cards are printed in.
_GROUPS = ("{13,19}", "{4} {4} {4} {4} {3}", "{4} {4} {4} {4}", "{4} {6} {4,5}", "{4} {4} {4} {1,3}")
_CARDS = [re.compile(layout.replace("{", r"\d{").replace(" ", r"(?:\s{1,2}|[.\-–]| - )")) for layout in _GROUPS]
# Four digits that begin a number, and are not the decimals of one.
_CARD_START = re.compile(r"(?<!\d)(?<!\d\.(?=\d{5}))\d{4}")


def clean(value: Any) -> Any:
    """Replace NUL and lone surrogates in every text inside a value."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {clean(key): clean(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [clean(item) for item in value]
    return value


def mask(text: str, patterns: Sequence[re.Pattern[str]] = ()) -> str:
    """Clean a text, hide all but the last four digits of each card number, and hide whatever `patterns` match."""
    text = _without_cards(clean(text))
    for pattern in patterns:
        text = pattern.sub(lambda found: "[masked]" if found[0] else "", text)
    return text


def _without_cards(text: str) -> str:
    pieces: list[str] = []
    position = 0
    for start in _CARD_START.finditer(text):
        card = _card_at(text, start.start()) if start.start() >= position else None
        if card:
            last_four = re.sub(r"\D", "", card[0])[-4:]
            pieces += [text[position : card.start()], f"[card ending {last_four}]"]
            position = card.end()
    return "".join([*pieces, text[position:]])


def _card_at(text: str, position: int) -> re.Match[str] | None:
    for layout in _CARDS:
        found = layout.match(text, position)
        if found and not text[found.end() : found.end() + 1].isdigit() and _is_card_number(found[0]):
            return found
    return None


def _is_card_number(written: str) -> bool:
    """Say whether a number passes the Luhn check and starts as cards do, which a timestamp does not."""
    digits = [int(digit) for digit in written if digit.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[-2::-2]]
    checksum = sum(digits[-1::-2]) + sum(doubled)
    return checksum % 10 == 0 and 2 <= digits[0] <= 6


def shorten(text: str, limit: int) -> str:
    """Make a text into one line of at most `limit` characters."""
    longest_read = limit * 4  # A huge text is not split whole.
    line = " ".join(text[:longest_read].split())
    is_whole = len(line) <= limit and len(text) <= longest_read
    return line if is_whole else line[: limit - 1] + "…"


def written_call(tool: str, args: Mapping[str, Any]) -> str:
    """Write a tool call as people read it: `refund(invoice_id="INV-1")`."""
    listed = (f"{name}={json.dumps(args[name], ensure_ascii=False, sort_keys=True)}" for name in sorted(args))
    return f"{tool}({', '.join(listed)})"
