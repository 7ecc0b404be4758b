"""Tells whether a message asks for a person or refuses one, in each language that `wishes.toml` has words for."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from deskgraph.core.words import UNSPACED, without_accents

_LONGEST_BARE_REQUEST = 80
_CLAUSE_END = re.compile(r"\s*(?:$|[^\w\s-])")


class Wish(Enum):
    """What a customer says about being served by a person."""

    PERSON = auto()
    NO_PERSON = auto()


class _Language(NamedTuple):
    """One table of `wishes.toml`."""

    kinds: Mapping[str, str]  # The key is a word or a phrase, and the value is the list that has it.
    pattern: re.Pattern[str]  # This matches any of them, and prefers the longest.


class _Stretch(NamedTuple):
    """Words of one language's table that follow one another in a message, with nothing else between them."""

    kinds: list[str]
    ends_clause: bool
    is_whole_message: bool


def wish_in(text: str) -> Wish | None:
    """Return what a message says about a person, if anything. If it says both things, the later one counts."""
    plain = _plain(text)
    for language in _languages():
        wishes = [wish for stretch in _stretches(plain, language) if (wish := _wish_of(stretch))]
        if wishes:
            return wishes[-1]
    return None


def only_asks_for_person(text: str) -> bool:
    """Say whether a message asks for a person, and says nothing of what it is about."""
    if len(text) > _LONGEST_BARE_REQUEST or wish_in(text) is not Wish.PERSON:
        return False
    other_clauses = [clause for clause in re.split(r"[^\w\s'’-]", text) if wish_in(clause) is None]
    return len(re.findall(rf"[{UNSPACED}]{{1,2}}|\w+", " ".join(other_clauses))) < 3


def _wish_of(stretch: _Stretch) -> Wish | None:
    kinds = list(stretch.kinds)
    is_complete = stretch.ends_clause or "after" in kinds
    if "aside" in kinds and "refusal" not in kinds:
        return None
    # In "a human not a bot", the refusal belongs to what follows the stretch.
    while kinds and kinds[-1] in ("filler", "refusal"):
        kinds.pop()
    if "refusal" in kinds and "person" in kinds:
        return Wish.NO_PERSON
    if "refusal" in kinds and "machine" in kinds:
        return Wish.PERSON if "reach" in kinds or ("want" in kinds and is_complete) else None
    if "person" in kinds and ("reach" in kinds or ("want" in kinds and is_complete) or stretch.is_whole_message):
        return Wish.PERSON
    return None


def _stretches(text: str, language: _Language) -> Iterator[_Stretch]:
    groups: list[list[re.Match[str]]] = []
    for found in language.pattern.finditer(text):
        last = groups[-1][-1] if groups else None
        # What follows "a bot" is another wish, as in "I don't want a bot I want a human".
        is_new_wish = last and language.kinds[last[0]] == "machine" and language.kinds[found[0]] != "reach"
        if last and not is_new_wish and not text[last.end() : found.start()].strip():
            groups[-1].append(found)
        else:
            groups.append([found])
    has_other_words = bool(re.search(r"\w", language.pattern.sub("", text)))
    for group in groups:
        kinds = [language.kinds[found[0]] for found in group]
        yield _Stretch(kinds, bool(_CLAUSE_END.match(text, group[-1].end())), not has_other_words)


def _plain(text: str) -> str:
    """Spell a text in lower case, with single spaces, and without accents or apostrophes."""
    return " ".join(without_accents(re.sub("['’]", "", text.lower())).split())


@cache
def _languages() -> list[_Language]:
    tables = tomllib.loads(files(__package__).joinpath("wishes.toml").read_text(encoding="utf-8"))
    languages = []
    for table in tables.values():
        kinds = {_plain(entry): kind for kind, entries in table.items() for entry in entries.split(",")}
        alternatives = "|".join(map(re.escape, sorted(kinds, key=len, reverse=True)))
        has_spaces = not re.match(f"[{UNSPACED}]", alternatives)
        languages.append(_Language(kinds, re.compile(rf"\b(?:{alternatives})\b" if has_spaces else alternatives)))
    return languages
