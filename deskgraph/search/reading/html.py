"""Turns a web page into Markdown, without its scripts, its menus and what it hides."""

import re
import warnings
from typing import NamedTuple
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from markdownify import MarkdownConverter

from deskgraph.core.errors import BadInput
from deskgraph.search.reading.hiding import HIDING_STYLE, is_hidden
from deskgraph.search.reading.icons import CROSS, TICK, icon_text
from deskgraph.search.reading.tables import table_as_markdown

_MAX_DEPTH = 150
_FURNITURE = ("nav", "footer", "title")
_PICTURES = ("img", "svg", "i", "span", "input")
_LINKS_TO_HEADINGS = {"headerlink", "hash-link", "anchor-heading", "header-anchor"}
_CSS_COMMENT_OR_CONDITION = re.compile(r"/\*.*?(?:\*/|\Z)|@[^{};@]*+\{(?:[^{}]++|\{[^{}]*+\})*+\}", re.DOTALL)

warnings.filterwarnings("ignore", category=UnusualUsageWarning)  # XHTML, or a page that is only an address, is fine.


class ConvertedPage(NamedTuple):
    """A web page as Markdown."""

    title: str
    text: str


class _Converter(MarkdownConverter):
    """Writes Markdown as a chat shows it."""

    def __init__(self) -> None:
        super().__init__(
            heading_style="atx",
            bullets="-",
            autolinks=False,
            escape_asterisks=False,
            escape_underscores=False,
            wrap=True,  # With no width, this only joins the lines of a paragraph.
            wrap_width=None,
        )

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        if node.name != "table":
            return str(super().process_tag(node, parent_tags))  # type: ignore[misc]
        caption = node.find("caption", recursive=False)
        return f"\n\n{caption.get_text() if caption else ''}\n\n{table_as_markdown(node, self._cell)}\n\n"

    def _cell(self, cell: Tag) -> str:
        return "".join(self.process_element(part, {"td", "_inline"}) for part in cell.children)  # type: ignore[attr-defined]

    def convert_summary(self, _: Tag, text: str, parent_tags: set[str]) -> str:
        """Write an accordion's label in bold, unless it is a heading."""
        label = text.strip().strip("*")
        if not label or label.startswith("#"):
            return f"\n\n{label}\n\n"
        return f"\n\n**{label}**\n\n"


def html_to_markdown(page: str, address: str = "") -> ConvertedPage:
    """Convert a page's `<title>` and its text, which is that of its `<main>` if it has one.

    Links are completed with the page's `address`. Raises `BadInput` with the end of a sentence.
    """
    # Code that was set aside is marked with NULs, which the parser would drop. So a noncharacter stands in for them.
    soup = BeautifulSoup(page.replace("\0", "\ufdd0"), "lxml", multi_valued_attributes=None, huge_tree=True)
    _refuse_deep_nesting(soup)
    title = " ".join(soup.title.get_text().split()) if soup.title else ""
    hiding_selectors = _hiding_selectors(soup)
    content = soup.find("main") or soup.find(role="main") or soup
    articles = content.find_all("article")
    if len(articles) == 1 and articles[0].find("h1"):
        content = articles[0]
    _label_tabs(content)
    _remove_hidden(content, hiding_selectors)
    _write_icons(content)
    for link in content.find_all("a", href=True):
        link.attrs = {"href": _completed(str(link["href"]), address)}
    text = _Converter().process_tag(content)
    return ConvertedPage(title, text.replace("\ufdd0", "\0").strip())


def _refuse_deep_nesting(soup: BeautifulSoup) -> None:
    """Refuse a page early if its depth would make the work on it slow, and would overflow the converter's stack."""
    level: list[Tag] = [soup]
    for _ in range(_MAX_DEPTH):
        level = [child for element in level for child in element.children if isinstance(child, Tag)]
    if level:
        raise BadInput(f"its elements are nested too deeply: the limit is {_MAX_DEPTH} levels")


def _attributes(element: Tag) -> dict[str, str]:
    return {name: str(value) for name, value in element.attrs.items()}


def _hiding_selectors(soup: BeautifulSoup) -> set[str]:
    """Return the selectors that the page's own styles always hide."""
    selectors: set[str] = set()
    for style in soup.find_all("style"):
        for rule in _CSS_COMMENT_OR_CONDITION.sub("", style.string or "").split("}"):
            chosen, _, declarations = rule.partition("{")
            if HIDING_STYLE.search(declarations):
                selectors.update(selector.strip() for selector in chosen.split(","))
    return selectors


def _label_tabs(content: Tag) -> None:
    """Move each tab's label to the top of its panel. They are found by their roles, or by MkDocs' classes."""
    labels = content.select("[role=tab], .tabbed-labels > label")
    panels = content.select("[role=tabpanel], .tabbed-block")
    if len(labels) == len(panels):
        for label, panel in zip(labels, panels, strict=True):
            summary = Tag(name="summary")
            summary.string = label.extract().get_text(" ", strip=True)
            panel.insert(0, summary)
            panel.append(Tag(name="hr"))


def _remove_hidden(content: Tag, hiding_selectors: set[str]) -> None:
    """Remove the page's furniture, and what it hides. A panel that a button opens, as in an accordion, stays."""
    openable = {str(button["aria-controls"]) for button in content.select("[aria-controls]")}
    for element in content.find_all():
        if element.decomposed:
            continue
        attributes = _attributes(element)
        classes = attributes.get("class", "").split()
        selectors = [f"#{attributes.get('id')}"]
        selectors += [f"{tag}.{name}" for name in classes for tag in ("", element.name)]
        is_out_of_sight = is_hidden(element.name, attributes) or not hiding_selectors.isdisjoint(selectors)
        is_furniture = element.name in _FURNITURE or not _LINKS_TO_HEADINGS.isdisjoint(classes)
        if element.name == "title" and element.parent and element.parent.name == "svg":
            element.parent["title"] = element.get_text()
        if is_furniture or (is_out_of_sight and attributes.get("id") not in openable):
            element.decompose()


def _write_icons(content: Tag) -> None:
    """Write the icons in tables and lists as text, and remove all other pictures."""
    for picture in content.find_all(_PICTURES):
        if picture.decomposed or (picture.name != "svg" and (picture.get_text(strip=True) or picture.find(_PICTURES))):
            continue
        attributes = _attributes(picture)
        if symbol := picture.find("use"):
            attributes["href"] = str(symbol.get("href") or symbol.get("xlink:href"))
        text = icon_text(picture.name, attributes)
        if attributes.get("type") == "checkbox":
            text = TICK if "checked" in attributes else CROSS
        holder = picture.find_parent(["td", "th", "li"])
        is_meant = holder and (holder.name != "li" or (text in (TICK, CROSS) and picture.name != "img"))
        if is_meant and text:
            picture.insert_before(f" {text} ")
        if picture.name in ("img", "svg"):
            picture.decompose()


def _completed(link: str, address: str) -> str:
    try:
        return urljoin(address, link)
    except ValueError:
        return ""
