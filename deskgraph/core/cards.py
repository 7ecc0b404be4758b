"""Finds payment card numbers in a text, however people type them, and leaves other long numbers alone."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple


class _Network(NamedTuple):
    prefixes: str  # Each is a number that its cards start with, or a range of them.
    lengths: tuple[int, ...]


_NETWORKS = {
    "American Express": _Network("34 37", (15,)),
    "Diners Club": _Network("300-305 36 38 39", (14, 16, 19)),
    "Discover, Elo, Maestro, RuPay and Verve": _Network("50 56-69", (16, 18, 19)),
    "Humo, Napas, Troy and Uzcard": _Network("8600 9704 9792 9860", (16, 19)),
    "JCB": _Network("3528-3589", (16, 17, 18, 19)),
    "Maestro": _Network("5018 5020 5038 5893 6304 6759 6761-6763", (14, 15, 17)),
    "Mastercard": _Network("51-55 2221-2720", (16,)),
    "Mir": _Network("2200-2205", (16, 17, 18, 19)),
    "RuPay": _Network("81 82", (16,)),
    "UnionPay": _Network("62 8100-8171", (14, 15, 16, 17, 18, 19)),
    "Visa": _Network("4", (16, 19)),
}
# The usual lengths are tried first, so that a security code after a card is not taken for its end.
_LENGTHS = (16, 15, 14, 19, 18, 17)

_SEPARATOR = r"[\s\u200b-\u200f\u2060\u00ad\-‐-―−－ー.．·・•_/,]"
# This matches at least 14 digits, with no more than five separators between any two.
_LONG_RUN = re.compile(rf"(?<!\d)\d(?:{_SEPARATOR}{{0,5}}+\d){{13,}}+")
_GROUP = re.compile(r"\d+")
# A point after a digit begins decimals, unless the digit numbers a line of a list.
_DECIMAL_POINT = re.compile(r"(?<!\n)\d\.$|\n0\.$")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_IBAN_SHAPE = re.compile(
    r"(?<![a-z])[a-z]{2}[0-9]{2}(?=((?:[ \xa0\u202f\-]?[a-z0-9]){11,30}))", re.IGNORECASE | re.ASCII
)


def without_cards(text: str) -> str:
    """Hide all but the last four digits of each card number."""
    if not _LONG_RUN.search(text):
        return text
    pieces = []
    position = 0
    for run in _LONG_RUN.finditer(_without_lookalikes(text)):
        for groups in _cards_in(run):
            pieces += [text[position : groups[0].start()], f"[card ending {_digits_of(groups)[-4:]}]"]
            position = groups[-1].end()
    return "".join([*pieces, text[position:]])


def _without_lookalikes(text: str) -> str:
    """Overwrite UUIDs and IBANs, a part of which may pass for a card. Everything else keeps its place."""
    characters = list(_UUID.sub("x" * 36, text))
    for found in _IBAN_SHAPE.finditer(text):
        # The words after an IBAN look like more of it, so each possible end is tried.
        for word in re.finditer(r"\w+", found[1]):
            end = found.end() + word.end()
            if _is_iban(text[found.start() : end]):
                characters[found.start() : end] = "x" * (end - found.start())
    return "".join(characters)


def _is_iban(written: str) -> bool:
    characters = [character for character in written[4:] + written[:4] if character.isalnum()]
    as_number = "".join(str(int(character, 36)) for character in characters)
    return len(characters) >= 15 and not written[:2].istitle() and int(as_number) % 97 == 1


def _cards_in(run: re.Match[str]) -> Iterator[list[re.Match[str]]]:
    """Yield the groups of digits of each card in a run, which may also hold a year, an expiry date or a code."""
    groups = list(_GROUP.finditer(run.string, run.start(), run.end()))
    is_phone_number = run.string[run.start() - 1 : run.start()] in ("+", "＋") and len(groups[0][0]) < 16
    start = 1 if is_phone_number else 0
    while start < len(groups):
        card = _card_at(groups, start)
        if card:
            yield card
        start += len(card) or 1


def _card_at(groups: list[re.Match[str]], start: int) -> list[re.Match[str]]:
    """Return the groups of the card that begins with this one, or none."""
    by_length = {}
    length = 0
    for end in range(start, min(start + max(_LENGTHS), len(groups))):
        length += len(groups[end][0])
        if length > max(_LENGTHS):
            break
        by_length[length] = end + 1
    for length in _LENGTHS:
        card = groups[start : by_length.get(length, start)]
        if card and _is_typed_as_a_card(card, len(card) == len(groups)) and _is_card_number(_digits_of(card)):
            return card
    return []


def _is_typed_as_a_card(card: list[re.Match[str]], is_whole_run: bool) -> bool:
    """Say whether digits are grouped as one number, and are not a list of small ones or somebody's decimals."""
    text = card[0].string
    separators = [text[left.end() : right.start()].strip() for left, right in pairwise(card)]
    if not separators:
        return not _DECIMAL_POINT.search(text[max(0, card[0].start() - 4) : card[0].start()])
    if len(set(separators)) > 1 and {",", "/"}.intersection(separators):
        return False  # These divide a list, such as two phone numbers.
    if "," in separators and (len(card) != 4 or text[card[0].end() + 1].isspace() or not is_whole_run):
        return False
    if len(card) == 2 and _are_listed_ids(*card):
        return False
    if separators == ["."] or ("." in separators and "" in separators and len(card) != 4):
        return False
    if all(len(group[0]) >= 4 for group in card[:-1]):
        return True
    return is_whole_run and len(set(separators)) == 1 and max(len(group[0]) for group in card) <= 4


def _are_listed_ids(first: re.Match[str], second: re.Match[str]) -> bool:
    """Say whether two groups are on two lines, or have another long one beside them."""
    text = first.string
    before = text[max(0, first.start() - 9) : first.start()]
    has_neighbour = re.search(r"\d{7}\W+$", before) or re.match(r"\W+\d{7}", text[second.end() : second.end() + 9])
    return bool(has_neighbour) or "\n" in text[first.end() : second.start()]


def _digits_of(groups: list[re.Match[str]]) -> str:
    """Join groups into one number, in ASCII digits whatever script they were typed in."""
    return "".join(str(int(digit)) for group in groups for digit in group[0])


def _is_card_number(digits: str) -> bool:
    """Say whether a number passes the Luhn check, and starts as some network's cards of its length do."""
    doubled = [sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2]]
    if (sum(map(int, digits[-1::-2])) + sum(doubled)) % 10:
        return False
    networks = [network for network in _NETWORKS.values() if len(digits) in network.lengths]
    ranges = [prefix.split("-") for network in networks for prefix in network.prefixes.split()]
    return any(bounds[0] <= digits[: len(bounds[0])] <= bounds[-1] for bounds in ranges)
