"""Splits an article by heading into sections short enough to quote, and a section into snippets to match."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from deskgraph.search.articles import plain

MAX_SECTION_CHARS = 1500
_SNIPPET_CHARS = 300
_MAX_HEADING_CHARS = 200

_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=[。\uff01\uff1f])")
_WORD_END = re.compile(r"(?<= )")
_CHARACTER_END = re.compile(r"(?<=.)")
# This matches a blank line, or the line break before an item of a list or a row of a table.
_PARAGRAPH_BREAK = re.compile(r"\n\n|\n(?=[ \t]*(?:[-*+|]|\d+\.) )")
# This matches a fenced block of code. One that is never closed runs to the end of the text.
_CODE_BLOCK = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE)
_OPENING_FENCE = re.compile(r"(`{3,9}|~{3,9}).{0,100}\n")
_TABLE_HEADER = re.compile(r".{1,3000}+\n[-|: ]{3,3000}+\n")
_LABEL = re.compile(r"\*\*[^*\n]{1,200}\*\*")  # A tab or an accordion has become a bold line, and ends at a rule.
_RULE = "---"


@dataclass(frozen=True)
class Section:
    """The text under a heading, or as much of it as is short enough to quote."""

    heading: str  # It is empty above the first heading.
    text: str
    summary: str = ""  # An article's first section has the front matter's. It is matched, but never quoted.


class _UnderHeading(NamedTuple):
    """A heading, and the paragraphs, lists, tables and blocks of code that follow it."""

    heading: str
    blocks: list[str]


def sections(markdown: str) -> list[Section]:
    """Split an article by heading. What is too long comes in several sections, cut between paragraphs if possible."""
    found = []
    for heading, blocks in _group_by_heading(markdown):
        found += [Section(heading, text) for text in _pack(_labelled_pieces(blocks), "\n\n", MAX_SECTION_CHARS)]
    return found


def _labelled_pieces(blocks: list[str]) -> Iterator[str]:
    """Yield pieces that fit a section. What stands under a label is in one piece, or else each piece repeats it."""
    groups = [_UnderHeading("", [])]
    for block in blocks:
        if _LABEL.fullmatch(block):
            groups.append(_UnderHeading(block, []))
        elif block == _RULE:
            groups.append(_UnderHeading("", []))
        else:
            groups[-1].blocks.append(block)
    for label, content in groups:
        room = MAX_SECTION_CHARS - len(f"{label}\n\n" if label else "")
        pieces = [piece for block in content for piece in _split_to_fit(block, room)]
        if label:
            pieces = [f"{label}\n\n{text}" for text in _pack(pieces, "\n\n", room)] or [label]
        yield from pieces


def snippets(text: str) -> list[str]:
    """Split a section's prose into a few sentences at a time, because one vector cannot stand for many facts."""
    prose = _CODE_BLOCK.sub("", text)
    sentences = []
    for paragraph in _PARAGRAPH_BREAK.split(prose):
        sentences += [sentence.strip() for sentence in _SENTENCE_END.split(plain(paragraph))]
    return list(_pack(sentences, " ", _SNIPPET_CHARS))


def _group_by_heading(markdown: str) -> list[_UnderHeading]:
    from markdown_it import MarkdownIt  # It is imported late, since only a changed article needs it.

    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline").parse(markdown)
    lines = markdown.split("\n")
    # Each top-level block runs from its own first line to the first line of the next.
    first_lines = {place: token.map[0] for place, token in enumerate(tokens) if token.level == 0 and token.map}
    line_ranges = pairwise([*first_lines.values(), len(lines)])
    groups = [_UnderHeading("", [])]
    for place, (start, end) in zip(first_lines, line_ranges, strict=True):
        if tokens[place].type == "heading_open":
            heading = plain(tokens[place + 1].content)
            groups.append(_UnderHeading(heading[:_MAX_HEADING_CHARS], []))
        elif tokens[place].type == "hr":
            groups[-1].blocks.append(_RULE)
        else:
            groups[-1].blocks.append("\n".join(lines[start:end]).strip("\n"))
    return groups


def _split_to_fit(block: str, limit: int) -> list[str]:
    """Split a block into pieces within the limit. Each piece repeats a code block's fences, or a table's header."""
    if len(block) <= limit:
        return [block]
    top = ""
    bottom = ""
    if fence := _OPENING_FENCE.match(block):
        top = fence[0]
        bottom = f"\n{fence[1]}"
    elif header := _TABLE_HEADER.match(block):
        top = header[0]
    room = max(limit - len(top) - len(bottom), limit // 2)  # Only a very wide table's header takes a piece over.
    pieces = block.removeprefix(top).removesuffix(bottom).splitlines(keepends=True)
    for boundary in (_SENTENCE_END, _WORD_END, _CHARACTER_END):
        pieces = _split_long_pieces(pieces, boundary, room)
    return [f"{top}{text.rstrip()}{bottom}" for text in _pack(pieces, "", room)]


def _split_long_pieces(pieces: Iterable[str], boundary: re.Pattern[str], limit: int) -> list[str]:
    shorter: list[str] = []
    for piece in pieces:
        shorter += boundary.split(piece) if len(piece) > limit else [piece]
    return shorter


def _pack(pieces: Iterable[str], separator: str, limit: int) -> Iterator[str]:
    """Join pieces in order, starting a new text whenever the next piece would take one past `limit`."""
    text = ""
    for piece in filter(None, pieces):
        if text and len(text) + len(separator) + len(piece) > limit:
            yield text
            text = ""
        text = f"{text}{separator}{piece}" if text else piece
    if text.strip():
        yield text
