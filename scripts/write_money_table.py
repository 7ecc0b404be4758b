"""Writes agents/grounding/cldr.json, the ways in which money is written, from Unicode's CLDR.

python scripts/write_money_table.py

Reading every locale takes Babel seconds, so the desk ships the result and does not depend on Babel.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.core import get_cldr_version, get_global
from babel.languages import get_official_languages
from babel.numbers import get_currency_precision, get_territory_currencies

TABLE = Path(__file__).parent.parent / "agents" / "grounding" / "cldr.json"
WORLD_CURRENCIES = ("USD", "EUR", "GBP")  # Every language's names for these are wanted.
TODAY = date(2026, 1, 1)


def plain(text: str) -> str:
    """Spell a text as the check reads it, with no marks of direction and no closing dot."""
    text = unicodedata.normalize("NFKC", text)
    return "".join(character for character in text if unicodedata.category(character) != "Cf").strip(" .")


def home_locales() -> Iterator[tuple[Locale, str]]:
    """Yield each currency in use, with the locale of each official language of the places that use it."""
    for territory in get_global("territory_currencies"):
        for code in get_territory_currencies(territory, TODAY):
            yield Locale("en"), code
            for language in get_official_languages(territory, de_facto=True):
                try:
                    yield Locale.parse(f"{language}_{territory}"), code
                except (UnknownLocaleError, ValueError):
                    continue


def unit_words(locale: Locale, code: str) -> set[str]:
    """Return the noun of each form of a currency's name: "dollars" of "US dollars", "pesos" of "pesos chilenos"."""
    canadian, australian = (locale.currencies.get(each, each).split() for each in ("CAD", "AUD"))
    place = 0 if canadian[0] == australian[0] else -1
    forms = [locale.currencies.get(code, code), *locale._data["currency_names_plural"].get(code, {}).values()]
    nouns = {plain(form).split()[place].lower() for form in forms if form != code}
    return {noun for noun in nouns if not re.search(r"[\d()]", noun) and (len(noun) > 2 or not noun.isascii())}


def main() -> None:
    codes: set[str] = set()
    signs: set[str] = set()
    words: set[str] = set()
    for locale, code in home_locales():
        codes.add(code)
        signs.add(plain(locale.currency_symbols.get(code, code)))
        for each in (code, *WORLD_CURRENCIES):
            words |= unit_words(locale, each)
    # Unicode itself marks signs such as $ and ₱, so only those that are spelt in letters are listed.
    in_letters = {sign for sign in signs - codes if sign and "Sc" not in map(unicodedata.category, sign)}
    precisions = {code: get_currency_precision(code) for code in sorted(codes)}
    table = {
        "cldr": get_cldr_version(),
        "codes": " ".join(sorted(codes)),
        "signs": " ".join(sorted({sign.split()[-1] for sign in in_letters})),
        "words": " ".join(sorted(words)),
        "decimals": {code: digits for code, digits in precisions.items() if digits != 2},
    }
    TABLE.write_text(json.dumps(table, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
