"""Turns a saved web page into Markdown, without its scripts, menus and other furniture."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

_HIDDEN = {"script", "style", "nav", "footer", "noscript", "svg", "template", "select", "iframe", "title"}
_BLOCKS = {"p", "div", "section", "article", "table", "blockquote", "details", "summary", "dt", "dd", "hr", "figure"}
_MARKS = {"strong": "**", "b": "**", "em": "*", "i": "*", "code": "`", "kbd": "`"}
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_MAX_LIST_INDENTS = 6


class ConvertedPage(NamedTuple):
    """A web page as Markdown."""

    title: str
    text: str


def html_to_markdown(page: str) -> ConvertedPage:
    """Convert a page's `<title>` and its text. If the page has a `<main>` element, only that is read for the text."""
    title_tag = re.search(r"<title\b[^<>]*>([^<]*)", page, re.IGNORECASE)
    title = _convert(title_tag[1]) if title_tag else ""
    main_start = re.search(r"<main\b", page, re.IGNORECASE)
    main_end = re.search(r"</main\s*>", page, re.IGNORECASE)
    if main_start and main_end:
        page = page[main_start.start() : main_end.end()]
    return ConvertedPage(title, _convert(page))


def _convert(page: str) -> str:
    writer = _MarkdownWriter()
    writer.feed(page)
    writer.close()
    return "".join(writer.pieces).strip()


class _MarkdownWriter(HTMLParser):
    """Adds a piece of Markdown to `pieces` for each tag and each run of text that it is fed."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden_depth = 0
        self._in_pre = False
        self._href = ""
        self._list_numbers: list[int] = []  # Each open list has its next number here, or 0 if it has bullets.
        self._in_item = False  # An item of a list, or a row of a table, must stay on its line.
        self._rows_in_table = 0
        self._cells_in_row = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _HIDDEN:
            self._hidden_depth += 1
        if self._hidden_depth:
            return
        if tag == "a":
            self._href = dict(attrs).get("href") or ""
        self.pieces.append(self._open(tag))

    def handle_endtag(self, tag: str) -> None:
        if not self._hidden_depth:
            self.pieces.append(self._close(tag))
        elif tag in _HIDDEN:
            self._hidden_depth -= 1

    def handle_data(self, data: str) -> None:
        if self._hidden_depth:
            return
        if not self._in_pre:
            data = re.sub(r"\s+", " ", data)
            if self._is_after_space():
                data = data.lstrip()
        self.pieces.append(data)

    def _is_after_space(self) -> bool:
        """Say whether what has been written is empty, or ends in white space."""
        for piece in reversed(self.pieces):
            if piece:
                return piece[-1].isspace()
        return True

    def _open(self, tag: str) -> str:
        """Note that an element has started, and return the Markdown for its start."""
        match tag:
            case "pre":
                self._in_pre = True
                return "\n\n```\n"
            case "br":
                return "\n"
            case "a" if self._href and not self._in_pre:
                return "["
            case "ul" | "ol":
                self._list_numbers.append(1 if tag == "ol" else 0)
                return "\n" if len(self._list_numbers) == 1 else ""
            case "li":
                return self._open_list_item()
            case "table":
                self._rows_in_table = 0
            case "tr":
                return self._open_row()
            case "td" | "th":
                self._cells_in_row += 1
                return "| "
        if tag in _HEADINGS:
            return f"\n\n{_HEADINGS[tag]} "
        return self._either_end(tag)

    def _open_list_item(self) -> str:
        self._in_item = True
        indent = "   " * min(len(self._list_numbers) - 1, _MAX_LIST_INDENTS)
        number = self._list_numbers[-1] if self._list_numbers else 0
        if not number:
            return f"\n{indent}- "
        self._list_numbers[-1] += 1
        return f"\n{indent}{number}. "

    def _open_row(self) -> str:
        rule = ""
        if self._rows_in_table == 1:  # Markdown needs a rule under the first row.
            rule = "\n|" + " --- |" * self._cells_in_row
        self._in_item = True
        self._rows_in_table += 1
        self._cells_in_row = 0
        return f"{rule}\n"

    def _close(self, tag: str) -> str:
        """Note that an element has ended, and return the Markdown for its end."""
        match tag:
            case "pre":
                self._in_pre = False
                return "\n```\n\n"
            case "a" if self._href and not self._in_pre:
                return f"]({self._href})"
            case "ul" | "ol" | "table":
                if tag != "table" and self._list_numbers:
                    self._list_numbers.pop()
                self._in_item = bool(self._list_numbers)
                return "" if self._in_item else "\n\n"
            case "td" | "th":
                return " "
            case "tr":
                return "|"
        if tag in _HEADINGS:
            return "\n\n"
        return self._either_end(tag)

    def _either_end(self, tag: str) -> str:
        """Return the Markdown for an element whose start and end are written alike."""
        if tag not in _BLOCKS:
            return "" if self._in_pre else _MARKS.get(tag, "")
        if not self._in_item:
            return "\n\n"
        return "" if self._is_after_space() else " "
