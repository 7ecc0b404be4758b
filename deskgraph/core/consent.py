"""Tells whether a message is only a yes, in each language that `consent.toml` has words for."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from deskgraph.core.text import normalize
from deskgraph.core.words import UNSPACED

_LONGEST_YES = 80
# These may stand between the words. A question mark is not among them, since "yes?" asks and does not agree.
_SEPARATORS = re.compile(r"[\s.,!¡。、،।\-–\ufe0f\U0001f3fb-\U0001f3ff]+")


def is_only_yes(text: str) -> bool:
    """Say whether a message agrees, and says nothing else. "Yes please!" does, and "Yes, but make it 30" does not."""
    if len(text) > _LONGEST_YES:
        return False
    plain = _plain(text)
    kinds, pattern = _words()
    has_other_words = bool(pattern.sub("", plain).strip())
    return not has_other_words and any(kinds[found] == "yes" for found in pattern.findall(plain))


def _plain(text: str) -> str:
    """Spell a text in lower case, with single spaces in place of its punctuation, and with no apostrophes."""
    without_apostrophes = re.sub("['’]", "", normalize(text).casefold())
    return _SEPARATORS.sub(" ", without_apostrophes).strip()


@cache
def _words() -> tuple[dict[str, str], re.Pattern[str]]:
    """Return the list that each phrase is in, and a pattern that matches any phrase and prefers the longest."""
    tables = tomllib.loads(files(__package__).joinpath("consent.toml").read_text(encoding="utf-8"))
    kinds = {
        _plain(phrase): kind
        for table in tables.values()
        for kind, phrases in table.items()
        for phrase in phrases.split(",")
    }
    alternatives = []
    for phrase in sorted(kinds, key=len, reverse=True):
        has_spaces = not re.match(f"[{UNSPACED}👍✅]", phrase)
        alternatives.append(rf"(?<!\S){re.escape(phrase)}(?!\S)" if has_spaces else re.escape(phrase))
    return kinds, re.compile("|".join(alternatives))
