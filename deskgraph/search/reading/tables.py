"""Writes an HTML table as Markdown, which has no merged cells and only one row of headers."""

from collections.abc import Callable
from itertools import takewhile

from bs4 import Tag

from deskgraph.core.errors import BadInput

_MAX_COLUMNS = 100
_MAX_CHARS = 2_000_000


def table_as_markdown(table: Tag, text_of: Callable[[Tag], str]) -> str:
    """Write a table, with a merged cell's text in every place that it covers."""
    groups = table.find_all(["tr", "thead", "tbody", "tfoot"], recursive=False)
    rows = [row for group in groups for row in ([group] if group.name == "tr" else group("tr", recursive=False))]
    grid = _spread(rows, text_of)
    width = max(map(len, grid), default=0)
    if not width:
        return ""
    grid = [cells + [""] * (width - len(cells)) for cells in grid]
    header_rows = max(1, min(len(list(takewhile(_is_header, rows))), len(rows) - 1))
    columns = zip(*grid[:header_rows], strict=True)
    header = [" ".join(dict.fromkeys(filter(None, column))) for column in columns]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * width, *grid[header_rows:]])


def _spread(rows: list[Tag], text_of: Callable[[Tag], str]) -> list[list[str]]:
    """Return the text at each place of each row."""
    places: list[dict[int, str]] = [{} for _ in rows]
    size = 0
    for number, row in enumerate(rows):
        column = 0
        for cell in row.find_all(["td", "th"], recursive=False):
            while column in places[number]:
                column += 1
            text = " ".join(text_of(cell).split()).replace("|", "\\|")
            columns = range(column, column + min(_span(cell, "colspan") or 1, _MAX_COLUMNS))
            for covered in places[number : number + (_span(cell, "rowspan") or len(rows))]:
                covered.update(dict.fromkeys(columns, text))
                size += len(columns) * (len(text) + 3)
            if size > _MAX_CHARS:
                raise BadInput(f"it has a table of more than {_MAX_CHARS:,} characters")
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in places]


def _span(cell: Tag, name: str) -> int:
    """Return how many rows or columns a cell covers. In HTML, 0 rows means all that are left."""
    written = str(cell.get(name, "")).strip("{} ")
    return int(written) if written.isdecimal() and len(written) < 6 else 1


def _is_header(row: Tag) -> bool:
    is_in_head = row.parent is not None and row.parent.name == "thead"
    return is_in_head or not any(cell.get_text(strip=True) for cell in row.find_all("td", recursive=False))
