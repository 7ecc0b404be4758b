"""Says whether the words beside a number mark it as money. `scripts/write_money_table.py` writes the table."""

import json
import re
import unicodedata
from enum import IntEnum
from pathlib import Path

_CLDR = json.loads(Path(__file__).with_name("cldr.json").read_text(encoding="utf-8"))

# CLDR lists neither what people say in place of a currency's name, nor the names of its small change.
_EVERYDAY = "bucks quid rmb rs đ vnđ rupee kr zl tl rub руб грн тг 元 圆 块 ドル 圓 रु ৳"
_SMALL_CHANGE = "cent cents centavo centavos centime centimes céntimos centesimi pence penny paise копеек ¢"
# These are also ordinary words, names or units, as in "5 real problems", "PHP 8" or "500 Ft".
_AMBIGUOUS = (
    "all amd bam bob british cad cop cup dora font gel gold gulden kina kip lari lei leone lev livre livres mad mark"
    " marks mop pen php pond punt punta punti rand real sar sol som sos tala top try won сша фунта"
)
# Written just so, these are hardly ever anything but money.
_PLAIN_IN_THIS_CASE = ("BAM", "BOB", "CAD", "COP", "GEL", "MAD", "PEN", "SAR", "RM", "Rp", "lei", "lari", "rand")

CODES = frozenset(_CLDR["codes"].split())
_SIGNS = frozenset(_CLDR["signs"].split())
_SMALL_CHANGE_WORDS = frozenset(_SMALL_CHANGE.split())
_WORDS = frozenset([*_CLDR["words"].split(), *_EVERYDAY.split(), *_SMALL_CHANGE_WORDS, "usd", "eur", "gbp", "chf"])
_AMBIGUOUS_WORDS = frozenset(_AMBIGUOUS.split())
# In these scripts the next word, or a particle, follows a currency's name with no space.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")
_UNSPACED_WORDS = tuple(sorted(filter(_UNSPACED.match, _WORDS)))

_WORD = r"[^\s\d,;:!?()\[\]{}<>\"'*_|=।、。，\-]{1,24}"
# Spaces and Markdown's emphasis may come between a number and its currency.
_WORD_BEFORE = re.compile(rf"({_WORD})[\s*_-]{{0,3}}$")
_WORDS_AFTER = re.compile(rf"(?:[.,]-)?[\s*_]{{0,3}}({_WORD})(?: ({_WORD}))?")
_COUNTRY_ADJECTIVE = re.compile(r"[A-Z].*|de|.*(?:ых|их|ий|ого)")  # As in "US dollars" or "2 millones de pesos".


class Mark(IntEnum):
    """How surely a number is marked as money."""

    NONE = 0
    WEAK = 1  # It is money if it also looks like an amount.
    SURE = 2
    SMALL_CHANGE = 3  # It is money, in hundredths.


def mark_before(text: str) -> Mark:
    """Judge the text that leads up to a number."""
    found = _WORD_BEFORE.search(text)
    if not found:
        return Mark.NONE
    word = found[1]
    if _is_symbol(word[-1]) or word.endswith("人民币"):
        return Mark.SURE
    word = re.sub(f".*{_UNSPACED.pattern}", "", word).removesuffix(".")
    # A name comes after its amount. One that comes before a number, as in "5 euros. 3 days", belongs to another.
    is_abbreviation = word in CODES or word in _SIGNS or (len(word) <= 3 and word.lower() in _WORDS)
    if not is_abbreviation or (len(word) == 1 and found[1].endswith(".")):
        return Mark.NONE
    return min(_mark_of(word), Mark.SURE)


def mark_after(text: str, start: int) -> Mark:
    """Judge the text that follows a number, from `start` on."""
    found = _WORDS_AFTER.match(text, start)
    if not found:
        return Mark.NONE
    word = found[1]
    if any(map(_is_symbol, word[:3])):
        belongs_to_next_number = _is_symbol(word[-1]) and text[found.end(1) : found.end(1) + 2].strip()[:1].isdigit()
        if belongs_to_next_number:
            return Mark.NONE
        return Mark.SMALL_CHANGE if word[0] == "¢" else Mark.SURE
    if word.startswith(_UNSPACED_WORDS):
        return Mark.SURE
    names = [word, found[2]] if found[2] and _COUNTRY_ADJECTIVE.fullmatch(word) else [word]
    bare_names = [_UNSPACED.split(name)[0].split("/")[0].rstrip(".") for name in names]
    return max(_mark_of(name) if len(name) > 1 or not name.isascii() else Mark.NONE for name in bare_names)


def decimals_of(code: str) -> int:
    """Return how many decimals a currency has."""
    return int(_CLDR["decimals"].get(code.upper(), 2))


def _is_symbol(character: str) -> bool:
    return unicodedata.category(character) == "Sc"


def _mark_of(word: str) -> Mark:
    lower = word.lower()
    if lower in _SMALL_CHANGE_WORDS:
        return Mark.SMALL_CHANGE
    if word in CODES or lower in _WORDS:
        is_ambiguous = lower in _AMBIGUOUS_WORDS and word not in _PLAIN_IN_THIS_CASE
        return Mark.WEAK if is_ambiguous else Mark.SURE
    if word in _SIGNS:
        return Mark.WEAK if len(word) <= 2 and word.isascii() and word not in _PLAIN_IN_THIS_CASE else Mark.SURE
    return Mark.NONE
