"""Prints to the terminal. Customers' and models' words stay text there, with no markup and no escape codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

# These characters can move the cursor, change colours, or reverse the direction of text.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# Into a pipe, lines are not wrapped, so that they can be searched.
out = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 10_000)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def safe(text: object) -> str:
    """Replace the characters that a terminal would take for commands."""
    return _CONTROLS.sub("\ufffd", str(text).replace("\r\n", "\n"))


def print_json(value: object) -> None:
    """Print a value as one line of JSON, with the characters that a terminal would obey written as escapes."""
    line = json.dumps(value, ensure_ascii=False)
    print(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", line))


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, numbers_from: int | None = None, console: Console = out
) -> None:
    """Print a table. The columns from position `numbers_from` on are aligned to the right."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, column in enumerate(columns):
        numeric = numbers_from is not None and position >= numbers_from
        table.add_column(Text(safe(column)), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(safe("" if cell is None else cell)) for cell in row))
    if console.is_terminal:
        console.print(table)
    else:
        for line in out.render_lines(table, pad=False):
            print("".join(segment.text for segment in line).rstrip(), file=console.file)


def local_time(seconds: float) -> str:
    """Write a time, given in seconds since 1970, to the minute and in this machine's zone."""
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def plural(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 thread" or "1,200 threads"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"
