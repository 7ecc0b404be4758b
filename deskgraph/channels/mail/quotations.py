"""Cuts the earlier mail that a reply quotes. When in doubt it keeps the words, since a lost question is the worse."""

import re
from itertools import groupby

import quotequail

_LINES_SEARCHED = 400  # The library slows down sharply on long input, and a quotation starts early.
_LINES_ABOVE = 5
_ATTRIBUTION_CHARS = 250
_BOLD_LABEL = re.compile(r"^\*\*([^*\n]{1,20}:) ?\*\*", re.MULTILINE)  # As in the "From:" of a quotation in HTML.
# In any language, the line above a quotation has a date, and a time or an address.
_DATE = re.compile(r"(?<!\d)20\d\d(?!\d)|\d[./]\d\d?[./]\d\d")
_TIME_OR_ADDRESS = re.compile(r"\d:\d\d|\w@\w")


def own_passages(text: str, *, is_reply: bool) -> list[str]:
    """Return what the sender wrote above, between and under the quotations.

    A mail that answers none of ours has fewer cut, since what it shows of another mail is news to the desk.
    """
    lines = _BOLD_LABEL.sub(r"\1", text.replace("\xa0", " ")).split("\n")
    if is_reply:
        lines = _above_unmarked_quotation(lines)
    passages: list[list[str]] = [[]]
    runs = [list(run) for _, run in groupby("\n".join(lines).rstrip().split("\n"), lambda line: line.startswith(">"))]
    is_quoting = False
    for run in runs:
        above = passages[-1]
        if not run[0].startswith(">"):
            above += run
            continue
        words_above = [line for line in above[-_LINES_ABOVE:] if line.strip()] or [""]
        length = _length_of_attribution(words_above)
        # Customers also put ">" before what they paste, such as an error. That follows a line of their own.
        ends_reply = is_reply and run is runs[-1] and not words_above[-1].rstrip().endswith(":")
        is_quoting = is_quoting or bool(length) or ends_reply or _is_attribution(run[0].lstrip("> "))
        if is_quoting:
            passages[-1:] = [_without_last_words(above, length), []]
        else:
            above += run
    return [words for passage in passages if (words := "\n".join(passage).strip())]


def _without_last_words(lines: list[str], count: int) -> list[str]:
    """Drop this many of the last lines that are not blank."""
    places = [place for place, line in enumerate(lines) if line.strip()]
    return lines[: places[-count]] if count else lines


def _length_of_attribution(lines: list[str]) -> int:
    """Count the last lines that say who wrote a quotation, and when. A long one is wrapped onto a second."""
    if _is_attribution(lines[-1]):
        return 1
    return 2 if len(lines) > 1 and _is_attribution(" ".join(lines[-2:])) else 0


def _is_attribution(line: str) -> bool:
    line = line.strip()
    if len(line) > _ATTRIBUTION_CHARS or not line.endswith((":", "：")):
        return False
    is_dated = _DATE.search(line) and _TIME_OR_ADDRESS.search(line)
    return bool(is_dated or quotequail.unwrap(f"{line}\n> Words"))


def _above_unmarked_quotation(lines: list[str]) -> list[str]:
    """Cut a quotation that has no ">" before its lines, as Outlook writes one under a block of headers."""
    head = lines[:_LINES_SEARCHED]
    first_marked = next((place for place, line in enumerate(head) if line.startswith(">")), len(head))
    parts = quotequail.unwrap("\n".join(map(str.strip, head[:first_marked]))) or {}
    is_mail = ("from" in parts and "subject" in parts) or _DATE.search(parts.get("date", ""))
    if not (is_mail and parts.get("text")):
        return lines
    return str(parts.get("text_top", "")).rstrip("-_\n ").split("\n")
