"""Reads a help article, in Markdown, MDX, HTML or text, as Markdown that is fit to show to a customer."""

import html
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import yaml

from deskgraph.search.html import html_to_markdown

SUFFIXES = {".md", ".markdown", ".mdx", ".html", ".htm", ".txt"}

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^\1[ \t]*$", re.DOTALL | re.MULTILINE)
_CODE = re.compile(r"^[ \t>]*(`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t>]*\1[`~]*[ \t]*$|\Z)|``[^\n]+?``|`[^`\n]+`", re.S | re.M)
_ATTRIBUTES = r"""(?:\s(?:[^<>"'{}]|"[^"]{0,2000}"|'[^']{0,2000}'|\{(?:[^{}]|\{[^{}]*\})*\})*+)?/?"""
_HTML_TAGS = "a|abbr|aside|audio|b|big|blockquote|button|center|dd|details|div|dl|dt|em|figcaption|figure|font|hr|i"
_HTML_TAGS += "|iframe|img|input|kbd|li|mark|ol|p|picture|section|small|source|span|strong|sub|summary|sup|u|ul|video"
_UNSEEN = re.compile(
    r"<!--.*?(?:-->|\Z)|\{/\*.*?(?:\*/\}|\Z)|<(head|script|style|svg|video)\b[^<>]*>.{0,50000}?</\1>"
    r"""|^import\s+(?:[\w*\s,]{0,200}(?:\{[^{}]*\})?\s*from\s+)?["'][^"'\n]+["'];?[ \t]*$"""
    r"|^[ \t]*\{[\w.]+\([^\n]*\)\}[ \t]*$"
    r"|^export\s+(?:const|default|function)\b.*?(?:\n\n|\Z)",
    re.DOTALL | re.MULTILINE,
)
_HTML_BLOCK = re.compile(r"<(table|ul|ol|h[1-6]|a|code)\b[^<>]*>.{0,20000}?</\1>", re.DOTALL)
# A component's name has a small letter in it, which tells <Tabs> from a placeholder such as <API_KEY>.
_TAG = re.compile(rf"</?(?:{_HTML_TAGS}|[A-Z][A-Z0-9]*[a-z][\w.]*){_ATTRIBUTES}>")
_TARGET = r"\(((?:[^()\n]|\([^()\n]*\)){0,2000})\)"


@dataclass(frozen=True)
class Article:
    path: str  # relative to help/, with forward slashes
    title: str
    text: str


def read_article(path: str, source: str) -> tuple[Article, str]:
    """The article in the file `path`, and the summary that its front matter gives of it."""
    file = PurePosixPath(path)
    title = summary = ""
    source = source.replace("\xa0", " ")  # pasted from a word processor, it would hide a heading or a list
    if file.suffix.lower() in (".html", ".htm"):
        title, source = html_to_markdown(source)
    elif (front := _FRONT_MATTER.match(source)) and re.search(r"^\w[\w-]* *[:=]|\A\s*\Z", front[2], re.MULTILINE):
        title, summary, source = _field(front[2], "title"), _field(front[2], "description"), source[front.end() :]
    text = source.strip() if file.suffix.lower() == ".txt" else _clean(source, file.suffix.lower().startswith(".htm"))
    if top := re.match(r"# +(.+)|(.+)\n=+ *$", text, re.MULTILINE):
        title = plain(top[1] or top[2]) if not title or file.suffix.lower().startswith(".htm") else title
    elif file.suffix.lower() == ".txt" and (top := re.match(r"(.{1,80})(?<![.。,:])\n\n", text)):
        title = title or top[1].strip()
    name = file.parent.name if file.stem.lower() in ("index", "readme") and file.parent.name else file.stem
    return Article(path, title or re.sub(r"[-_]+", " ", name).capitalize(), text), summary


def plain(markdown: str) -> str:
    """The words that a reader sees, on one line."""
    text = re.sub(rf"\[([^\[\]]*)\]{_TARGET}", r"\1", markdown)
    text = re.sub(r"^[ \t>]*(?:[-*+]|\d+\.|#+) |```\w*|[*`|]+|-{3,}| #+$", " ", text, flags=re.MULTILINE)
    return " ".join(text.split())


def _field(front: str, name: str) -> str:
    """One field at a time, as front matter that a site builder accepts is often not valid YAML as a whole."""
    if not (found := re.search(rf"^{name} *[:=](.*(?:\n +.*)*)", front, re.IGNORECASE | re.MULTILINE)):
        return ""
    try:
        value = yaml.load(f"value: {found[1]}", yaml.BaseLoader)["value"]
    except (yaml.YAMLError, RecursionError):
        value = None
    return " ".join((value if isinstance(value, str) else found[1]).split())


def _clean(source: str, from_html: bool) -> str:
    code: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        code.append(found[0])
        return f"\0{len(code) - 1}\0"  # a text file holds no NUL

    text = _CODE.sub(set_aside, source)
    if not from_html:
        text = _HTML_BLOCK.sub(_as_markdown, _UNSEEN.sub("", text))
        text = _TAG.sub("", re.sub(r"<br\s*/?>", " ", text))
        text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    text = re.sub(rf"!\[[^\[\]]*\]{_TARGET}|\{{#[\w.-]+\}}|\{{%[^{{}}]*%\}}|\{{\{{<[^{{}}]*>\}}\}}", "", text)
    text = re.sub(rf"\[([^\[\]]*)\]{_TARGET}", _link, text)
    text = re.sub(
        r"^[ \t]*:{3,}\w*[ \[]*(.*?)\]?$", lambda note: note[1] and f"**{note[1].strip()}**", text, flags=re.M
    )
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.split("\n")))
    return re.sub(r"\0(\d+)\0", lambda mark: code[int(mark[1])], text).strip()


def _as_markdown(element: re.Match[str]) -> str:
    text = html_to_markdown(element[0])[1]
    return text if element[1] in ("a", "code") else f"\n\n{text}\n\n"


def _link(link: re.Match[str]) -> str:
    """A link between articles leads nowhere from a chat, so only its words stay."""
    return link[0] if link[1].strip() and link[2].startswith(("https://", "http://", "mailto:")) else link[1]
