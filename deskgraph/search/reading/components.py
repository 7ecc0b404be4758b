"""Rewrites the HTML and the JSX components inside Markdown, as plain Markdown that says what the page shows."""

import html
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from deskgraph.search.reading.hiding import is_hidden
from deskgraph.search.reading.icons import CROSS, TICK, icon_text

_HTML_TAGS = (
    "a|abbr|article|aside|audio|b|big|blockquote|br|button|caption|center|code|dd|del|details|div|dl|dt|em|figcaption"
    "|figure|font|h[1-6]|head|hr|i|iframe|img|input|kbd|label|li|mark|noscript|ol|p|picture|pre|s|script|section"
    "|select|small|source|span|strike|strong|style|sub|summary|sup|svg|table|tbody|td|template|tfoot|th|thead|tr|u|ul|video"
)
_EMPTY_TAGS = ("br", "hr", "img", "input", "source")
# Markdown has a form for each of these elements.
_INLINE_IN_MARKDOWN = ("a", "code", "del", "s", "strike")
_BLOCKS_IN_MARKDOWN = ("table", "ul", "ol", "pre", "summary", "h1", "h2", "h3", "h4", "h5", "h6")
# This matches JSX's braces, with up to five more levels inside them.
_BRACES = r"\{(?:[^{}]++|" * 5 + r"\{[^{}]*+\}" + r")*+\}" * 5
_VALUE = rf"""(?:"[^"]{{0,2000}}+"|'[^']{{0,2000}}+'|{_BRACES})"""
# A component's name has a small letter in it, or its tag closes itself.
# That tells <Tabs> from a placeholder such as <API_KEY>.
_NAME = rf"{_HTML_TAGS}|[A-Z][A-Z0-9]*+[a-z][\w.]*+|[A-Z]++(?=[^<>]{{0,300}}/>)"
TAG = re.compile(rf"""<(?P<end>/?)(?P<name>{_NAME})(?P<attributes>\s(?:[^<>"'{{}}]|{_VALUE})*+|/?)>""")
_ATTRIBUTE = re.compile(rf"""([\w:-]++)(?:\s*+=\s*+({_VALUE}|[^\s"'{{]++))?""")
_QUOTED = re.compile(r"""(?:\{\s*+)?(["'])(.*)\1(?:\s*+\})?""", re.DOTALL)
# A component shows the first of these attributes that it has, above its content.
_LABELS = ("title", "label", "header", "heading", "summary", "question", "name", "path", "query", "body")
_FOR_SEARCH_ENGINES = re.compile("Seo|SEO|Meta$|^Head$|^Helmet$")
_FIRST_LINES_INDENT = re.compile(r"[ \t]*+\n(?:[ \t]*+\n)*+([ \t]*+)")
_TOP_CHARS = 2000
_MAX_DEPTH = 50
_TABLE_ROW_START = re.compile(r"[ \t>]*+\|")


@dataclass
class _Element:
    """An element, or the text of a whole article, with what has been written of its content so far."""

    name: str = ""
    opening: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    is_in_table: bool = False
    indent: int = 0  # How far its content is indented.
    pieces: list[str] = field(default_factory=list)

    @property
    def content(self) -> str:
        return "".join(self.pieces)


def attributes_of(tag: re.Match[str]) -> dict[str, str]:
    """Return a tag's attributes by their names in lower case, without their values' quotes and braces."""
    attributes = {}
    for name, value in _ATTRIBUTE.findall(tag["attributes"]):
        quoted = _QUOTED.fullmatch(value)
        attributes[name.lower()] = quoted[2] if quoted else value.removeprefix("{").removesuffix("}").strip()
    return attributes


def description_in(markdown: str) -> str:
    """Return the description that a component gives to search engines, as front matter does on other sites."""
    tags = (tag for tag in TAG.finditer(markdown[:_TOP_CHARS]) if _FOR_SEARCH_ENGINES.search(tag["name"]))
    return next((attributes_of(tag).get("description", "") for tag in tags), "")


def without_components(markdown: str) -> str:
    """Write what an article's components and HTML show as Markdown, and drop the rest."""
    if "<" in markdown:
        markdown = _rewrite(_rewrite(markdown, _as_shown), _as_markdown)
    return re.sub(r"&#?\w++;", lambda entity: html.unescape(entity[0]), markdown)


_Writer = Callable[[_Element, list[_Element]], str]


def _rewrite(text: str, write: _Writer) -> str:
    """Replace each element, the innermost first, with what `write` makes of it and of the elements around it."""
    tags = list(TAG.finditer(text))
    closings = _closings(tags)
    around = [_Element()]
    ends: list[int] = []  # Where each open element closes.
    position = 0
    is_in_row = bool(_TABLE_ROW_START.match(text))
    for tag in tags:
        between = text[position : tag.start()]
        if "\n" in between:
            is_in_row = bool(_TABLE_ROW_START.match(between.rpartition("\n")[2]))
        around[-1].pieces.append(_unindented(between, around[-1].indent))
        position = tag.end()
        if ends and ends[-1] == tag.start():
            ends.pop()
            element = around.pop()
            around[-1].pieces.append(write(element, around))
        elif not tag["end"]:
            parent = around[-1]
            element = _Element(tag["name"], tag[0], attributes_of(tag), is_in_row or parent.is_in_table, parent.indent)
            element.is_in_table |= element.name == "table"
            end = closings.get(tag.start())
            if end is None or (ends and end > ends[-1]) or len(ends) > _MAX_DEPTH:
                parent.pieces.append(write(element, around))
                continue
            if first_line := _FIRST_LINES_INDENT.match(text, tag.end()):
                element.indent = len(first_line[1])
            around.append(element)
            ends.append(end)
    return around[0].content + text[position:]


def _closings(tags: list[re.Match[str]]) -> dict[int, int]:
    """Return where each element that has a closing tag ends, by where it starts."""
    closings = {}
    unclosed: dict[str, list[int]] = defaultdict(list)
    for tag in tags:
        if tag["end"] and unclosed[tag["name"]]:
            closings[unclosed[tag["name"]].pop()] = tag.start()
        elif not (tag["end"] or tag["attributes"].endswith("/") or tag["name"] in _EMPTY_TAGS):
            unclosed[tag["name"]].append(tag.start())
    return closings


def _unindented(text: str, indent: int) -> str:
    """Take a component's indentation off its content, which Markdown would otherwise read as code."""
    return re.sub(rf"\n[ \t]{{1,{indent}}}", "\n", text) if indent else text


def _as_shown(element: _Element, around: list[_Element]) -> str:
    """Write what a reader sees of a component. HTML that is in sight stays as it is."""
    name, attributes, content = element.name, element.attributes, element.content
    is_for_machines = _FOR_SEARCH_ENGINES.search(name) or attributes.get("for") == "agents"
    if is_for_machines or is_hidden(name, attributes):
        return ""
    is_picture = name in ("img", "svg", "i", "span") or name[0].isupper()
    if is_picture and (name == "svg" or not content):
        text = icon_text(name, attributes)
        if element.is_in_table:
            return text or attributes.get("text", "")
        if "Icon" in name:
            return text if text in (TICK, CROSS) else ""
    if name == "svg":
        return ""
    if name[0].islower():
        return f"{element.opening}{content}</{name}>" if content or name in ("td", "th") else element.opening

    label = _label(element, around[-1])
    if not label:
        return content
    is_titled = "label" in attributes or "title" in attributes
    if element.is_in_table or (content and "\n" not in content and not is_titled):
        return f"{label} {content}"
    # The rule shows where the label stops applying.
    return f"\n\n**{label}**\n\n{attributes.get('description', '')}\n\n{content.strip()}\n\n---\n\n"


def _label(element: _Element, parent: _Element) -> str:
    """Return a component's label. A tab in Docusaurus may have only a value, whose label its parent lists."""
    label = next(filter(None, map(element.attributes.get, _LABELS)), "")
    value = element.attributes.get("value")
    if value and not label and "Tab" in element.name:
        listed = (entry for entry in parent.attributes.get("values", "").split("}") if value in _strings(entry))
        labels = re.findall(r"""label:\s*+(["'])(.*?)\1""", next(listed, ""))
        label = labels[0][1] if labels else value
    return " ".join(re.sub(r"<[^<>]*+>", "", label).split())


def _strings(code: str) -> list[str]:
    return re.findall(r"""["']([^"']*+)["']""", code)


def _as_markdown(element: _Element, around: list[_Element]) -> str:
    """Convert an HTML element that Markdown has a form for, and keep only the content of any other."""
    from deskgraph.search.reading.html import html_to_markdown  # It is slow to import, and few articles need it.

    name, content = element.name, element.content
    whole = element.opening if name in _EMPTY_TAGS else f"{element.opening}{content}</{name}>"
    if any(outer.name in _BLOCKS_IN_MARKDOWN + _INLINE_IN_MARKDOWN for outer in around):
        is_never_closed = not content and name in ("li", "p", "td", "th", "tr")
        return element.opening if is_never_closed else whole  # The outer element converts it.
    if name in _INLINE_IN_MARKDOWN:
        return html_to_markdown(whole).text
    if name == "summary" and content.lstrip().startswith("#"):
        return f"\n\n{content.strip()}\n\n"
    if name in _BLOCKS_IN_MARKDOWN:
        return f"\n\n{html_to_markdown(whole).text}\n\n"
    if name == "details":
        return f"{content}\n\n---\n\n"
    return " " if name == "br" else content
