"""Turns a saved web page into Markdown, without its scripts, menus and other furniture."""

import re
from html.parser import HTMLParser

_HIDDEN = {"script", "style", "nav", "footer", "noscript", "svg", "template", "select", "iframe", "title"}
_BLOCKS = {"p", "div", "section", "article", "table", "blockquote", "details", "summary", "dt", "dd", "hr", "figure"}
_MARKS = {"strong": "**", "b": "**", "em": "*", "i": "*", "code": "`", "kbd": "`"}
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}


def html_to_markdown(page: str) -> tuple[str, str]:
    """The page's `<title>`, and its text."""
    title = re.search(r"<title\b[^<>]*>([^<]*)", page, re.IGNORECASE)
    start, end = re.search(r"<main\b", page, re.IGNORECASE), re.search(r"</main\s*>", page, re.IGNORECASE)
    return _convert(title[1]) if title else "", _convert(page[start.start() : end.end()] if start and end else page)


def _convert(page: str) -> str:
    writer = _Writer()
    writer.feed(page)
    writer.close()
    return "".join(writer.pieces).strip()


class _Writer(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = 0
        self._in_pre = False
        self._link = ""
        self._lists: list[int] = []  # the next number of each open list; 0 for bullets
        self._in_item = False  # a list item or a table row, which must stay on its line
        self._rows = self._cells = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._hidden += tag in _HIDDEN
        if self._hidden:
            return
        if tag == "a":
            self._link = dict(attrs).get("href") or ""
        self.pieces.append(self._opening(tag))

    def handle_endtag(self, tag: str) -> None:
        if self._hidden:
            self._hidden -= tag in _HIDDEN
        else:
            self.pieces.append(self._closing(tag))

    def handle_data(self, data: str) -> None:
        if self._hidden:
            return
        if not self._in_pre:
            data = re.sub(r"\s+", " ", data)
            data = data.lstrip() if self._after_space() else data
        self.pieces.append(data)

    def _after_space(self) -> bool:
        return next((piece for piece in reversed(self.pieces) if piece), "\n")[-1].isspace()

    def _opening(self, tag: str) -> str:
        match tag:
            case "pre":
                self._in_pre = True
                return "\n\n```\n"
            case "br":
                return "\n"
            case "a" if self._link and not self._in_pre:
                return "["
            case "ul" | "ol":
                self._lists.append(int(tag == "ol"))
                return "\n" if len(self._lists) == 1 else ""
            case "li":
                self._in_item, number = True, self._lists[-1] if self._lists else 0
                if number:
                    self._lists[-1] += 1
                return "\n" + "   " * min(len(self._lists) - 1, 6) + (f"{number}. " if number else "- ")
            case "table":
                self._rows = 0
            case "tr":
                rule = "\n|" + " --- |" * self._cells if self._rows == 1 else ""
                self._in_item, self._rows, self._cells = True, self._rows + 1, 0
                return f"{rule}\n"
            case "td" | "th":
                self._cells += 1
                return "| "
        return f"\n\n{_HEADINGS[tag]} " if tag in _HEADINGS else self._either_end(tag)

    def _closing(self, tag: str) -> str:
        match tag:
            case "pre":
                self._in_pre = False
                return "\n```\n\n"
            case "a" if self._link and not self._in_pre:
                return f"]({self._link})"
            case "ul" | "ol" | "table":
                if tag != "table":
                    del self._lists[-1:]
                self._in_item = bool(self._lists)
                return "" if self._lists else "\n\n"
            case "td" | "th":
                return " "
            case "tr":
                return "|"
        return "\n\n" if tag in _HEADINGS else self._either_end(tag)

    def _either_end(self, tag: str) -> str:
        if tag in _BLOCKS:
            return "\n\n" if not self._in_item else "" if self._after_space() else " "
        return "" if self._in_pre else _MARKS.get(tag, "")
