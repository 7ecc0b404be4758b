"""Knows how people greet, introduce themselves and sign off, which says who they are and nothing about the subject."""

import re

from deskgraph.agents.routing.parts import is_follow_up

CAPITALISED = r"[^\W\d_a-zß-ÿа-я\u2e80-\ud7ff][^\W\d_]{1,30}(?:['’-][^\W\d_]{2,30})?"
_TITLE = r"(?i:mrs?|ms|miss|dr|herr|frau|monsieur|madame)\.? "
_NAME = rf"(?:{_TITLE})?{CAPITALISED}(?: (?:(?:van|von|de|del|da|di|bin|al) )?{CAPITALISED}){{0,2}}"
_GREETING = r"(?i:hi|hello|hey|dear|good (?:morning|afternoon|evening)|hallo|lieber?|guten tag|bonjour|hola|olá|ciao)"
_CLOSING = r"(?i:thanks|thank you|(?:kind |best )?regards|best wishes|cheers|best|sincerely|grüße|cordialement|saludos)"
_INTRODUCTION = r"(?i:name is|name's|i am|i'm|i’m|this is|ich bin|name ist|je m'appelle|je suis|me llamo|soy|sorry)"
# Each group of this matches a name.
_NAMED = re.compile(
    rf"\b(?:(?:{_GREETING}|{_CLOSING}|{_INTRODUCTION})[,\s]{{1,4}}|{_TITLE})({_NAME})"
    r"|(?i:\bmy name is) ([^\W\d_]{2,30}(?: [^\W\d_]{2,30})?)"
    rf"|\b(?i:hi|hello|hey|dear) ([^\W\d_]{{2,30}}),|\A({_NAME}) here\b"
    rf"|(?:\n|[.!?] [-–—])[-–— ]{{0,3}}({_NAME})\s{{0,5}}\Z"  # This is a signature.
    r"|(?:我叫|我是|我姓)([\u4e00-\u9fff]{1,3})(?=[，。,. ]|$)|([\u4e00-\u9fff]{1,2})(?=先生|女士|小姐)"
)
PLACEHOLDER = re.compile(r"\[[a-z -]{2,20}\](?!\()")
_ADDRESSED = rf"(?:{_NAME}|(?:{_TITLE})?\[name\])"
_OPENING = re.compile(rf"\A(?:{_GREETING}(?: there| {_ADDRESSED})?|\[name\])[,!:]\s*(.?)")
_SENTENCE_GAP = re.compile(r"(\n+|(?<=[.!?])(?<!\d\.)(?<!\bM[rs]\.)(?<!\bMrs\.) +|(?<=[。！？]))")
_POLITE_WORDS = re.compile(rf"\b(?:{_GREETING}|{_CLOSING}|(?i:hope))\b")


def names_in(text: str) -> list[str]:
    """List the names with which a text greets someone, introduces its writer or is signed."""
    return [name for groups in _NAMED.findall(text) for name in groups if name]


def without_courtesies(text: str) -> str:
    """Leave out the greeting, and the sentences at either end that say nothing. Returns "" if that leaves nothing."""
    names = names_in(text)
    text = _OPENING.sub(lambda opening: opening[1].upper(), text.strip())
    pieces = _SENTENCE_GAP.split(text)  # Sentences and the gaps between them take turns.
    places = range(0, len(pieces), 2)
    first = next((place for place in places if _says_something(pieces[place], names)), None)
    if first is None:
        return ""
    last = next(place for place in reversed(places) if _says_something(pieces[place], names))
    return "".join(pieces[first : last + 1]).strip()


def _says_something(sentence: str, names: list[str]) -> bool:
    for name in sorted(names, key=len, reverse=True):
        sentence = sentence.replace(name, " ")
    return not is_follow_up(_POLITE_WORDS.sub(" ", PLACEHOLDER.sub(" ", sentence)))
