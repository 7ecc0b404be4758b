"""Tells whether a message is only a yes, in each language that `consent.toml` has words for."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from deskgraph.core.text import normalize
from deskgraph.core.words import UNSPACED

_LONGEST_YES = 80
_SHARED_TABLES = ("symbols", "english")  # Their words may be mixed with those of any one other language.
# These may stand between the words. A question mark is not among them, since "yes?" asks and does not agree.
_SEPARATORS = re.compile(r"[\s.,!¡。、،।\-–\ufe0f\U0001f3fb-\U0001f3ff]+")


class _YesWords(NamedTuple):
    """The phrases of one language."""

    kinds: Mapping[str, str]  # The key is a phrase, and the value is the list that has it.
    pattern: re.Pattern[str]  # This matches any of them, and prefers the longest.

    def make_a_yes_of(self, text: str) -> bool:
        kinds = {self.kinds[found] for found in self.pattern.findall(text)}
        has_other_words = bool(self.pattern.sub("", text).strip())
        return "yes" in kinds and "unclear" not in kinds and not has_other_words


def is_only_yes(text: str, desks_own_yes: str = "yes") -> bool:
    """Say whether a message agrees, and says nothing else. "Yes please!" does, and "Yes, but make it 30" does not."""
    plain = _plain(text) if len(text) <= _LONGEST_YES else ""
    if not plain:
        return False
    return plain == _plain(desks_own_yes) or any(language.make_a_yes_of(plain) for language in _languages())


def _plain(text: str) -> str:
    """Spell a text in lower case, with single spaces in place of its punctuation, and with no apostrophes."""
    without_apostrophes = re.sub("['’]", "", normalize(text).casefold())
    return _SEPARATORS.sub(" ", without_apostrophes).strip()


@cache
def _languages() -> list[_YesWords]:
    tables = tomllib.loads(files(__package__).joinpath("consent.toml").read_text(encoding="utf-8"))
    shared = [tables[name] for name in _SHARED_TABLES]
    return [_words_of([*shared, table]) for table in tables.values()]


def _words_of(tables: list[dict[str, str]]) -> _YesWords:
    kinds = {_plain(phrase): kind for table in tables for kind, listed in table.items() for phrase in listed.split(",")}
    alternatives = []
    for phrase in sorted(kinds, key=len, reverse=True):
        has_spaces = not re.match(f"[{UNSPACED}👍✅]", phrase)
        alternatives.append(rf"(?<!\S){re.escape(phrase)}(?!\S)" if has_spaces else re.escape(phrase))
    return _YesWords(kinds, re.compile("|".join(alternatives)))
