"""Knows how people greet, introduce themselves and sign off, which says who they are and nothing about the subject."""

import re

from deskgraph.agents.routing.parts import is_follow_up

CAPITALISED = r"[^\W\d_a-zß-ÿа-я\u2e80-\ud7ff][^\W\d_]{1,30}(?:['’-][^\W\d_]{2,30})?"
_TITLE = r"(?i:mrs?|ms|miss|dr|herr|frau|monsieur|madame)\.? "
_NAME = rf"(?:{_TITLE})?{CAPITALISED}(?: (?:(?:van|von|de|del|da|di|bin|al) )?{CAPITALISED}){{0,2}}"
_GREETING = (
    r"(?i:hi|hello|hey|dear|good (?:morning|afternoon|evening)"
    r"|hallo|lieber?|guten tag|sehr geehrter?|bonjour|hola|estimad[oa]|olá|ciao)"
)
_FORMAL_CLOSING = (
    r"(?i:(?:kind |best |warm )?regards|best wishes|(?:yours )?sincerely"
    r"|mit freundlichen grüßen|(?:viele |beste )?grüße|cordialement|un saludo|saludos)"
)
_CLOSING = rf"(?:{_FORMAL_CLOSING}|(?i:thanks|thank you|cheers|best))"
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
_OPENING = re.compile(rf"\A(?:{_GREETING}(?: there| team| {_ADDRESSED})?|\[name\])[,!:]\s*(.?)")
_SENTENCE_GAP = re.compile(r"(\n+|(?<=[.!?])(?<!\d\.)(?<!\bM[rs]\.)(?<!\bMrs\.) +|(?<=[。！？]))")
# This is where a signature begins. Unlike in a mail that an agent reads, it is better to cut too much than too little.
_SIGNATURE = re.compile(
    rf"(?:\n|[.!?] ) {{0,3}}({_FORMAL_CLOSING}(?:,|\s{{0,3}}\n)|{_CLOSING}[,!.]?\s{{1,4}}{_NAME} {{0,3}}(?:\n|\Z)"
    r"|-- ?\n|Sent from my \w+\W{0,3}\Z)"
)
_PROMISE = re.compile(
    r"\b(?:let me (?:check|look|ask|see|find out)|(?:['’]ll|will) (?:get back|check|look into|update you|let you know)"
    r"|looking into|bear with|(?:one|a) moment|for (?:waiting|the wait|your patience|getting in touch|reaching out))\b",
    re.IGNORECASE,
)
_POLITE_WORDS = re.compile(rf"\b(?:{_GREETING}|{_CLOSING}|(?i:hope))\b")


def names_in(text: str) -> list[str]:
    """List the names with which a text greets someone, introduces its writer or is signed."""
    return [name for groups in _NAMED.findall(text) for name in groups if name]


def without_courtesies(text: str, *, is_answer: bool = False) -> str:
    """Leave out the greeting, the signature, and the sentences at either end that say nothing. It may leave "".

    In an answer, a plain "Yes." or "We do not." stays beside the rest.
    """
    names = sorted(names_in(text), key=len, reverse=True)
    text = _OPENING.sub(lambda opening: opening[1].upper(), text.strip())
    ends = (signature.start(1) for signature in _SIGNATURE.finditer(text))
    text = text[: next((end for end in ends if _names_a_subject(text[:end], names)), len(text))]
    pieces = _SENTENCE_GAP.split(text)  # Sentences and the gaps between them take turns.
    places = [place for place in range(0, len(pieces), 2) if not (is_answer and _PROMISE.search(pieces[place]))]
    kept = [place for place in places if _names_a_subject(pieces[place], names)]
    if not kept:
        return ""
    if is_answer:
        kept += [place for place in places if _is_plain_statement(pieces[place], names)]
    return "".join(pieces[min(kept) : max(kept) + 1]).strip()


def _names_a_subject(text: str, names: list[str]) -> bool:
    return not is_follow_up(_without_names_and_manners(text, names))


def _is_plain_statement(sentence: str, names: list[str]) -> bool:
    return sentence.strip()[-1:] not in "?？" and _without_names_and_manners(sentence, names) == sentence


def _without_names_and_manners(text: str, names: list[str]) -> str:
    for name in names:
        text = text.replace(name, " ")
    return _POLITE_WORDS.sub(" ", PLACEHOLDER.sub(" ", text))
