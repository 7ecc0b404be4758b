"""Splits an article by heading into sections short enough to quote, and a section into snippets to match."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from deskgraph.search.articles import plain

MAX_SECTION_CHARS = 1500
_SNIPPET_CHARS = 300
_SENTENCE_END = r"(?<=[.!?] )|(?<=[。\uff01\uff1f])"
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Section:
    heading: str  # "" above the first heading
    text: str
    summary: str = ""  # the front matter's, on an article's first section: matched, but never quoted


def sections(markdown: str) -> list[Section]:
    """A section that is too long comes in several parts, cut between paragraphs where that is possible."""
    from markdown_it import MarkdownIt  # only a changed article needs it

    lines = markdown.split("\n")
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(markdown)
    tops = [(place, token.map) for place, token in enumerate(tokens) if token.level == 0 and token.map]
    groups: list[tuple[str, list[str]]] = [("", [])]
    for number, (place, (start, _)) in enumerate(tops):
        end = tops[number + 1][1][0] if number + 1 < len(tops) else len(lines)
        if tokens[place].type == "heading_open":
            groups.append((plain(tokens[place + 1].content)[:200], []))
        elif tokens[place].type != "hr":
            groups[-1][1].extend(_fitted("\n".join(lines[start:end]).strip("\n")))
    return [Section(heading, text) for heading, blocks in groups for text in _packed(blocks, "\n\n", MAX_SECTION_CHARS)]


def snippets(text: str) -> list[str]:
    """The prose of a section, a few sentences at a time: one vector cannot stand for many facts."""
    paragraphs = re.split(r"\n\n|\n(?=[ \t]*(?:[-*+|]|\d+\.) )", _FENCE.sub("", text))
    sentences = [sentence.strip() for part in paragraphs for sentence in re.split(_SENTENCE_END, plain(part))]
    return list(_packed(sentences, " ", _SNIPPET_CHARS))


def _fitted(block: str) -> list[str]:
    """The block in pieces that fit a section. Each piece of a code block or a table is one too."""
    if len(block) <= MAX_SECTION_CHARS:
        return [block]
    top = bottom = ""
    if fence := re.match(r"(`{3,9}|~{3,9}).{0,100}\n", block):
        top, bottom = fence[0], f"\n{fence[1]}"
    elif header := re.match(r"\|.{0,300}\n[-|: ]{3,300}\n", block):
        top = header[0]
    room = MAX_SECTION_CHARS - len(top) - len(bottom)
    pieces = block.removeprefix(top).removesuffix(bottom).splitlines(keepends=True)
    for cut in (_SENTENCE_END, r"(?<= )", r"(?<=.)"):
        pieces = [bit for piece in pieces for bit in (re.split(cut, piece) if len(piece) > room else [piece])]
    return [f"{top}{text.rstrip()}{bottom}" for text in _packed(pieces, "", room)]


def _packed(pieces: Iterable[str], joint: str, limit: int) -> Iterator[str]:
    text = ""
    for piece in filter(None, pieces):
        if text and len(text) + len(joint) + len(piece) > limit:
            yield text
            text = ""
        text = f"{text}{joint}{piece}" if text else piece
    if text.strip():
        yield text
