"""Reads a help article, in any of the kinds of file, as Markdown that is fit to show to a customer."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from deskgraph.core.errors import BadInput
from deskgraph.search.reading import generators
from deskgraph.search.reading.code import outside_code
from deskgraph.search.reading.components import description_in, without_components
from deskgraph.search.reading.documents import document_text
from deskgraph.search.reading.folder import HTML_SUFFIXES, MARKDOWN_SUFFIXES, MAX_ARTICLE_CHARS
from deskgraph.search.reading.front_matter import divide
from deskgraph.search.reading.links import LINK, links_for_chat

# This matches "# Title", or a title that is underlined with equals signs.
_TOP_HEADING = re.compile(r"# ++(.++)|(.++)\n=++ *+$", re.MULTILINE)
# This matches a short first line that stands alone, and does not end as a sentence does.
_TITLE_LINE = re.compile(r"(.{1,80})(?<![.。,:])\n\n")
# This matches the marks of lists, headings, code, emphasis, tables and rules.
_MARKUP = re.compile(r"^[ \t>]*+(?:[-*+]|\d++\.|#++) |```\w*+|[*`|]++|-{3,}+| #++$", re.MULTILINE)
# This matches a rule that has nothing to divide, since a label, a heading, another rule or the end follows it.
_NEEDLESS_RULE = re.compile(r"\n\n---(?=\n\n(?:\*\*[^\n]*\*\*\n|#|---\n)|\s*+\Z)")
_PADDED_ROW = re.compile(r"^\|.*+", re.MULTILINE)


@dataclass(frozen=True)
class Article:
    """A help article, as Markdown that is fit to show to a customer."""

    path: str  # It is relative to help/, and has forward slashes.
    title: str
    text: str
    url: str = ""  # Where it is published, if its front matter says so.
    archived: bool = False


class ParsedArticle(NamedTuple):
    """An article, and the summary that its front matter gives of it."""

    article: Article
    summary: str


def read_article(path: str, content: str | bytes) -> ParsedArticle:
    """Parse the file at `path`. Only a document comes as bytes. Raises `BadInput` with the end of a sentence."""
    file = PurePosixPath(path)
    suffix = file.suffix.lower()
    source = document_text(path, content) if isinstance(content, bytes) else content
    if len(source) > MAX_ARTICLE_CHARS:
        raise BadInput(f"it has more than {MAX_ARTICLE_CHARS:,} characters. Split it")
    # Pasted from a word processor, a no-break space would hide a heading or a list.
    front_matter, text = divide(source.replace("\xa0", " "))

    summary = f"{front_matter.summary} {description_in(text)}".strip()
    page_title = ""
    if suffix in HTML_SUFFIXES:
        from deskgraph.search.reading.html import html_to_markdown  # It is slow to import, and few articles need it.

        page_title, text = html_to_markdown(generators.without_template_comments(text))
        text = outside_code(text, lambda prose: _tidied(generators.without_template_tags(prose)))
    elif suffix in MARKDOWN_SUFFIXES:
        text = outside_code(generators.with_fenced_code(text), _as_plain_markdown)
    elif suffix == ".docx":
        text = _tidied(text)
    text = text.strip()

    title = front_matter.field("title") or _title_in(text, suffix) or page_title or _title_from_name(file)
    url = front_matter.field("url")
    url = url if url.startswith(("https://", "http://")) else ""
    article = Article(path, title, text, url, front_matter.is_archived)
    return ParsedArticle(article, summary)


def plain(markdown: str) -> str:
    """Return the words that a reader sees, on one line."""
    text = LINK.sub(r"\1", markdown)
    text = _MARKUP.sub(" ", text)
    return " ".join(text.split())


def _as_plain_markdown(source: str) -> str:
    text = generators.without_unseen(source)
    text = without_components(text)
    return _tidied(generators.without_generators_markup(text))


def _tidied(markdown: str) -> str:
    """Remove what a chat cannot show, and the spaces and rules that show nothing."""
    text = "\n".join(line.rstrip() for line in links_for_chat(markdown).split("\n"))
    text = _PADDED_ROW.sub(lambda row: re.sub(r"-{4,}", "---", " ".join(row[0].split())), text)
    return _NEEDLESS_RULE.sub("", re.sub(r"\n{3,}", "\n\n", text))


def _title_in(text: str, suffix: str) -> str:
    heading = _TOP_HEADING.match(text)
    if heading:
        return plain(heading[1] or heading[2])
    first_line = _TITLE_LINE.match(text) if suffix == ".txt" else None
    return first_line[1].strip() if first_line else ""


def _title_from_name(file: PurePosixPath) -> str:
    """Make a title of the file's name, or of its folder's name if the file is an index or a README."""
    name = file.stem
    if name.lower() in ("index", "_index", "readme") and file.parent.name:
        name = file.parent.name
    return re.sub(r"[-_]+", " ", name).capitalize()
