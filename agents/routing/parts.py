"""Tells the separate questions of a message apart, and a follow-up from a new request."""

import re

from deskgraph.search.words import without_addresses, words

# These are the pieces of the patterns below. The escapes are the full-width punctuation of Chinese.
_STOP = r"[.!?;。\uff01\uff1f\uff1b\n]"
_COMMA = r"[,\uff0c]"
_QUESTION_OPENING = (
    r"(?:how|what|when|where|why|who|which"
    r"|(?:can|could|do|does|is|are|will|would) (?:i|we|you|there|my|the))\b"
)
_CHANGE_OF_SUBJECT = (
    r"(?:also|and also|plus|separately|by the way|btw|additionally|secondly|oh and"
    r"|(?:one more|another|second) (?:thing|question|issue|problem))\b"
    r"|另外|此外|还有(?![多几没效])|顺便|再问|对了"
)

# This matches the gap between one question and the next, which is:
_NEW_QUESTION = re.compile(
    r"(?<=\?)\s+|(?<=\uff1f)|(?<=[\u4e00-\u9fff]\?)"  # after a question mark,
    rf"|(?:(?<={_STOP})|(?<={_COMMA}))\s?(?={_CHANGE_OF_SUBJECT}|(?:i|we) also\b)"  # in ". By the way",
    rf"|\s(?=and also\b)|\s(?=and {_QUESTION_OPENING})"  # before "and also" or "and how",
    r"|\n(?=\s?(?:\d[.)]|[-*•])\s)",  # or before an item of a list.
    re.IGNORECASE,
)
# This matches a stop that is not inside a word or a number, a comma, or a conjunction.
_NEW_CLAUSE = re.compile(rf"{_STOP}(?![a-z0-9])|{_COMMA}|\s(?:and|but|also|plus)\s|而且|并且|但是", re.IGNORECASE)
# This matches a question that leans on the one before it, such as "Can you fix it?" or "If not, why?"
_REFERS_BACK = re.compile(r"\b(?:it|that|them|those|this one)\W*$|^\W*(?:if (?:so|not)|or)\b", re.IGNORECASE)
# This matches a word with a digit in it, except ERR_500 and 2FA and their like, which do name a subject.
_ID_OR_NUMBER = re.compile(r"(?a)(?<![\w-])(?=[\w-]*\d)(?![\w-]*_|2[Ff][Aa])[\w-]+")

# A reply can be made of these words without naming any subject.
_REPLY_WORDS = frozenset(
    words(
        """yes yeah yep yup no nope nah ok okay sure fine great good perfect cool nice right correct exactly wrong
        go ahead proceed continue confirm agreed done first second third fourth fifth last latest other previous next
        earlier later former latter both neither either none same two three four five option number choose pick take
        mean meant sounds looks work worked help helped helpful try tried already maybe think guess understand see
        more else nothing sorry wait moment bye goodbye cheers thx morning afternoon evening name email id oh ah hmm
        question quick ideas advice possible"""
    )
)
_CHINESE_REPLY_WORDS = re.compile(
    "第?[一二两三四五]|最后|[上下前后]面|另外|确[认定]|继续|明白|知道|没[有错]|谢谢|再见|邮箱|还是|[好对是不行要用嗯哦都就个笔张条项]"
)


def parts(text: str) -> list[str]:
    """Split a message into its separate questions. A sentence that only sets the scene stays with its question."""
    gaps = list(_NEW_QUESTION.finditer(text))
    starts = [0, *(gap.end() for gap in gaps)]
    ends = [*(gap.start() for gap in gaps), len(text)]
    next_starts = [*starts[1:], len(text)]
    spans: list[slice] = []
    for start, end, next_start in zip(starts, ends, next_starts, strict=True):
        piece = text[start:end].strip()
        if not spans:
            # A greeting, or the line above a list, goes with what follows it.
            is_last = next_start == len(text)
            if is_last or not _is_preamble(piece):
                spans.append(slice(0, end))
        elif is_follow_up(piece) or _REFERS_BACK.search(piece):
            spans[-1] = slice(spans[-1].start, end)
        else:
            spans.append(slice(start, end))
    questions = [text[span].strip() for span in spans]
    return [question for question in questions if question]


def clauses(text: str) -> list[str]:
    """Split a message into every stretch that might be a request of its own.

    These are finer than `parts`, and are often not whole questions.
    """
    pieces = [clause for part in parts(text) for clause in _NEW_CLAUSE.split(part)]
    return [clause for clause in pieces if not is_follow_up(clause)]


def is_follow_up(text: str) -> bool:
    """Say whether the text names no subject, as with "yes", "the second one", an address or a record's id."""
    text = _ID_OR_NUMBER.sub(" ", without_addresses(text))
    text = _CHINESE_REPLY_WORDS.sub(" ", text)
    return _REPLY_WORDS.issuperset(words(text))


def _is_preamble(piece: str) -> bool:
    return is_follow_up(piece) or piece.endswith((":", "\uff1a"))
