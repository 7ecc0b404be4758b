"""Tells the separate questions of a message apart, and a follow-up from a new request."""

import re
from itertools import pairwise

from deskgraph.search.words import without_addresses, words

_ASKS = r"(?:how|what|when|where|why|who|which|(?:can|could|do|does|is|are|will|would) (?:i|we|you|there|my|the))\b"
_STOP = r"[.!?;。\uff01\uff1f\uff1b\n]"
_COMMA = r"[,\uff0c]"
_ASIDE = r"(?:also|and also|plus|separately|by the way|btw|additionally|secondly|oh and|(?:one more|another|second) "
_ASIDE += r"(?:thing|question|issue|problem))\b|另外|此外|还有(?![多几没效])|顺便|再问|对了"
_NEW_QUESTION = re.compile(
    rf"(?<=\?)\s+|(?<=\uff1f)|(?<=[\u4e00-\u9fff]\?)|(?:(?<={_STOP})|(?<={_COMMA}))\s?(?={_ASIDE}|(?:i|we) also\b)"
    rf"|\s(?=and also\b)|\s(?=and {_ASKS})|\n(?=\s?(?:\d[.)]|[-*•])\s)",
    re.IGNORECASE,
)
_NEW_CLAUSE = re.compile(rf"{_STOP}(?![a-z0-9])|{_COMMA}|\s(?:and|but|also|plus)\s|而且|并且|但是", re.IGNORECASE)
_REFERS_BACK = re.compile(r"\b(?:it|that|them|those|this one)\W*$|^\W*(?:if (?:so|not)|or)\b", re.IGNORECASE)
_REPLIES = frozenset(
    words(
        """yes yeah yep yup no nope nah ok okay sure fine great good perfect cool nice right correct exactly wrong
        go ahead proceed continue confirm agreed done first second third fourth fifth last latest other previous next
        earlier later former latter both neither either none same two three four five option number choose pick take
        mean meant sounds looks work worked help helped helpful try tried already maybe think guess understand see
        more else nothing sorry wait moment bye goodbye cheers thx morning afternoon evening name email id oh ah hmm
        question quick ideas advice possible"""
    )
)
_CHINESE_REPLIES = re.compile(
    "第?[一二两三四五]|最后|[上下前后]面|另外|确[认定]|继续|明白|知道|没[有错]|谢谢|再见|邮箱|还是|[好对是不行要用嗯哦都就个笔张条项]"
)


def parts(text: str) -> list[str]:
    """The separate questions of a message, in order. A sentence that only sets the scene stays with its question."""
    cuts = [(0, 0), *(cut.span() for cut in _NEW_QUESTION.finditer(text)), (len(text), len(text))]
    spans: list[tuple[int, int]] = []
    for (_, start), (end, after) in pairwise(cuts):
        piece = text[start:end].strip()
        if not spans and after < len(text) and (is_follow_up(piece) or piece.endswith((":", "\uff1a"))):
            continue  # a greeting, or the line above a list, goes with what follows it
        if spans and (is_follow_up(piece) or _REFERS_BACK.search(piece)):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start if spans else 0, end))
    return [part for start, end in spans if (part := text[start:end].strip())]


def clauses(text: str) -> list[str]:
    """Every stretch that might be a request of its own: finer than `parts`, and often not a whole question."""
    return [clause for part in parts(text) for clause in _NEW_CLAUSE.split(part) if not is_follow_up(clause)]


def is_follow_up(text: str) -> bool:
    """Whether the text names no subject: "yes", "the second one", an address or a record's id."""
    text = re.sub(r"(?a)(?<![\w-])(?=[\w-]*\d)(?![\w-]*_|2[Ff][Aa])[\w-]+", " ", without_addresses(text))
    return _REPLIES.issuperset(words(_CHINESE_REPLIES.sub(" ", text)))
