"""Reads a help article, in Markdown, MDX, HTML or text, as Markdown that is fit to show to a customer."""

import html
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

import yaml

from deskgraph.search.html import html_to_markdown

SUFFIXES = {".md", ".markdown", ".mdx", ".html", ".htm", ".txt"}

# This matches YAML between lines of ---, or TOML between lines of +++. Group 2 is what lies between them.
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^\1[ \t]*$", re.DOTALL | re.MULTILINE)
# Front matter has a field in it or is empty, which tells it from prose between two rules.
_FIELD_OR_NOTHING = re.compile(r"^\w[\w-]* *[:=]|\A\s*\Z", re.MULTILINE)
# This matches "# Title", or a title that is underlined with equals signs.
_TOP_HEADING = re.compile(r"# +(.+)|(.+)\n=+ *$", re.MULTILINE)
# This matches a short first line that stands alone, and does not end as a sentence does.
_TITLE_LINE = re.compile(r"(.{1,80})(?<![.。,:])\n\n")

_CODE = re.compile(
    r"^[ \t>]*(`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t>]*\1[`~]*[ \t]*$|\Z)"  # A fenced block, which may never be closed.
    r"|``[^\n]+?``|`[^`\n]+`",  # Code within a line.
    re.DOTALL | re.MULTILINE,
)
# This matches what a reader of the published page never sees.
_UNSEEN = re.compile(
    r"<!--.*?(?:-->|\Z)|\{/\*.*?(?:\*/\}|\Z)"  # A comment in HTML or JSX.
    r"|<(head|script|style|svg|video)\b[^<>]*>.{0,50000}?</\1>"  # An element with no prose in it.
    r"""|^import\s+(?:[\w*\s,]{0,200}(?:\{[^{}]*\})?\s*from\s+)?["'][^"'\n]+["'];?[ \t]*$"""  # An import in MDX.
    r"|^[ \t]*\{[\w.]+\([^\n]*\)\}[ \t]*$"  # A call in braces, on a line of its own.
    r"|^export\s+(?:const|default|function)\b.*?(?:\n\n|\Z)",  # An export in MDX.
    re.DOTALL | re.MULTILINE,
)
# This matches an HTML element that Markdown has a form for.
_CONVERTIBLE_ELEMENT = re.compile(r"<(table|ul|ol|h[1-6]|a|code)\b[^<>]*>.{0,20000}?</\1>", re.DOTALL)
# This matches a tag's attributes, whose values may be in quotes or in up to two levels of JSX's braces.
_ATTRIBUTES = r"""(?:\s(?:[^<>"'{}]|"[^"]{0,2000}"|'[^']{0,2000}'|\{(?:[^{}]|\{[^{}]*\})*\})*+)?/?"""
_HTML_TAGS = (
    "a|abbr|aside|audio|b|big|blockquote|button|center|dd|details|div|dl|dt|em|figcaption|figure|font|hr|i"
    "|iframe|img|input|kbd|li|mark|ol|p|picture|section|small|source|span|strong|sub|summary|sup|u|ul|video"
)
# A component's name has a small letter in it, which tells <Tabs> from a placeholder such as <API_KEY>.
_TAG = re.compile(rf"</?(?:{_HTML_TAGS}|[A-Z][A-Z0-9]*[a-z][\w.]*){_ATTRIBUTES}>")

# This matches the "(address)" of a link or an image. The address may have brackets of its own.
_TARGET = r"\(((?:[^()\n]|\([^()\n]*\)){0,2000})\)"
_LINK = re.compile(rf"\[([^\[\]]*)\]{_TARGET}")
_IMAGE_OR_DIRECTIVE = re.compile(
    rf"!\[[^\[\]]*\]{_TARGET}"
    r"|\{#[\w.-]+\}"  # A heading's {#anchor}.
    r"|\{%[^{}]*%\}|\{\{<[^{}]*>\}\}"  # A site builder's {% tag %} or {{< shortcode >}}.
)
# This matches a line that opens or closes a call-out, such as ":::tip Title". Group 1 is the title.
_CALL_OUT = re.compile(r"^[ \t]*:{3,}\w*[ \[]*(.*?)\]?$", re.MULTILINE)
# This matches the marks of lists, headings, code, emphasis, tables and rules.
_MARKUP = re.compile(r"^[ \t>]*(?:[-*+]|\d+\.|#+) |```\w*|[*`|]+|-{3,}| #+$", re.MULTILINE)


@dataclass(frozen=True)
class Article:
    """A help article, as Markdown that is fit to show to a customer."""

    path: str  # It is relative to help/, and has forward slashes.
    title: str
    text: str


class ParsedArticle(NamedTuple):
    """An article, and the summary that its front matter gives of it."""

    article: Article
    summary: str


def read_article(path: str, source: str) -> ParsedArticle:
    """Parse `source`, which is the text of the file at `path`."""
    file = PurePosixPath(path)
    suffix = file.suffix.lower()
    is_html = suffix in (".html", ".htm")
    source = source.replace("\xa0", " ")  # Pasted from a word processor, this space would hide a heading or a list.

    title = ""
    summary = ""
    if is_html:
        title, source = html_to_markdown(source)
    else:
        front_matter = _FRONT_MATTER.match(source)
        if front_matter and _FIELD_OR_NOTHING.search(front_matter[2]):
            title = _field(front_matter[2], "title")
            summary = _field(front_matter[2], "description")
            source = source[front_matter.end() :]
    text = source.strip() if suffix == ".txt" else _clean(source, is_html)

    # The front matter's title comes before the top heading, but a page's <title> comes after it.
    heading = _TOP_HEADING.match(text)
    if heading:
        if is_html or not title:
            title = plain(heading[1] or heading[2])
    elif suffix == ".txt" and not title:
        first_line = _TITLE_LINE.match(text)
        title = first_line[1].strip() if first_line else ""
    return ParsedArticle(Article(path, title or _title_from_name(file), text), summary)


def plain(markdown: str) -> str:
    """Return the words that a reader sees, on one line."""
    text = _LINK.sub(r"\1", markdown)
    text = _MARKUP.sub(" ", text)
    return " ".join(text.split())


def _title_from_name(file: PurePosixPath) -> str:
    """Make a title of the file's name, or of its folder's name if the file is an index or a README."""
    name = file.stem
    if name.lower() in ("index", "readme") and file.parent.name:
        name = file.parent.name
    return re.sub(r"[-_]+", " ", name).capitalize()


def _field(front_matter: str, name: str) -> str:
    """Read one field on its own, since front matter that a site builder accepts is often not valid YAML as a whole."""
    # The value is the rest of the line, and any indented lines under it.
    field = re.search(rf"^{name} *[:=](.*(?:\n +.*)*)", front_matter, re.IGNORECASE | re.MULTILINE)
    if not field:
        return ""
    written = field[1]
    try:
        parsed = yaml.load(f"value: {written}", yaml.BaseLoader)["value"]
    except (yaml.YAMLError, RecursionError):
        parsed = None
    value = parsed if isinstance(parsed, str) else written
    return " ".join(value.split())


def _clean(source: str, from_html: bool) -> str:
    """Remove what a chat cannot show. Code is set aside meanwhile, so that it stays as it was written."""
    code: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        code.append(found[0])
        return f"\0{len(code) - 1}\0"  # A text file holds no NUL, so nothing else looks like this.

    def put_back(placeholder: re.Match[str]) -> str:
        return code[int(placeholder[1])]

    text = _CODE.sub(set_aside, source)
    if not from_html:
        text = _without_html(text)
    text = _IMAGE_OR_DIRECTIVE.sub("", text)
    text = _LINK.sub(_link_for_chat, text)
    text = _CALL_OUT.sub(_call_out_title, text)
    text = "\n".join(line.rstrip() for line in text.split("\n"))
    text = re.sub(r"\n{3,}", "\n\n", text)
    return re.sub(r"\0(\d+)\0", put_back, text).strip()


def _without_html(markdown: str) -> str:
    """Convert the HTML and JSX in Markdown where that is possible, and drop their other tags."""
    text = _UNSEEN.sub("", markdown)
    text = _CONVERTIBLE_ELEMENT.sub(_as_markdown, text)
    text = re.sub(r"<br\s*/?>", " ", text)
    text = _TAG.sub("", text)
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


def _as_markdown(element: re.Match[str]) -> str:
    text = html_to_markdown(element[0]).text
    is_inline = element[1] in ("a", "code")
    return text if is_inline else f"\n\n{text}\n\n"


def _link_for_chat(link: re.Match[str]) -> str:
    """Keep a link with a full address. One between articles leads nowhere from a chat, so only its words stay."""
    label, address = link.groups()
    if label.strip() and address.startswith(("https://", "http://", "mailto:")):
        return link[0]
    return label


def _call_out_title(call_out: re.Match[str]) -> str:
    title = call_out[1]
    return f"**{title.strip()}**" if title else ""
