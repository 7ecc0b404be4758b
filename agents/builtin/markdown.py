"""Shows a tool's result as Markdown: a table for records, and a list for the rest. Values stay text."""

import re
from typing import Any

from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.core.text import shorten

MAX_ROWS = 15
MAX_COLUMNS = 8
MAX_DEPTH = 2
_CELL_CHARS = 300
# An underscore inside a word is no markup, and ERR_NO_DISK is better left as it can be searched for.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#=+-](?!\d)|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )"
)
_ACRONYMS = re.compile(r"\b(?:id|url|sku|vat|eta|api)\b")


def escape(value: object, limit: int = _CELL_CHARS) -> str:
    """On one line."""
    return _MARKUP.sub(r"\\\g<0>", shorten(str(value), limit))


def spaced(name: str) -> str:
    """`invoice_id` and `invoiceId` are both "invoice id"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().split())


def label(name: str) -> str:
    return _ACRONYMS.sub(lambda word: word[0].upper(), spaced(name))


def is_empty(value: Any) -> bool:
    return value in (None, "", "(no output)", [], {})


def show(value: Any, phrases: Phrases, depth: int = 0) -> str:
    if isinstance(value, dict):
        return _record(value, phrases, depth)
    if not isinstance(value, list):
        lines = [line for line in (value if isinstance(value, str) else _inline(value)).splitlines() if line.strip()]
        if len(lines) < 2:
            return escape("".join(lines), 5 * _CELL_CHARS)
        value = [re.sub(r"^\s*[-*] ", "", line) for line in lines]
    rows = value[:MAX_ROWS]
    is_table = all(isinstance(row, dict) and _fields(row) for row in rows)
    shown = _table(rows) if is_table else "\n".join(f"- {escape(_inline(row))}" for row in rows)
    return f"{shown}\n\n{phrases.say('more', count=len(value) - MAX_ROWS)}" if value[MAX_ROWS:] else shown


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if not (name.startswith("_") or is_empty(value))}


def _record(record: dict[str, Any], phrases: Phrases, depth: int) -> str:
    lines, blocks = [], []
    fields = list(_fields(record).items())
    for name, value in fields[: 2 * MAX_ROWS]:
        holds_records = isinstance(value, dict) or (isinstance(value, list) and isinstance(value[0], dict))
        if holds_records and depth < MAX_DEPTH:
            blocks += [f"**{_heading(name)}**", show(value, phrases, depth + 1)]
        else:
            lines.append(f"- **{_heading(name)}:** {escape(_inline(value))}")
    more = phrases.say("more", count=len(fields) - 2 * MAX_ROWS) if fields[2 * MAX_ROWS :] else ""
    return "\n\n".join(filter(None, ["\n".join(lines), *blocks, more]))


def _table(records: list[dict[str, Any]]) -> str:
    columns = list(dict.fromkeys(name for record in records for name in _fields(record)))
    if len(columns) > MAX_COLUMNS:  # too wide for a chat, and no column may be lost
        return "\n".join(f"- {escape(_inline(record), 2 * _CELL_CHARS)}" for record in records)
    rows = [[escape(_inline(record.get(name))) for name in columns] for record in records]
    return "\n".join(f"| {' | '.join(row)} |" for row in [map(_heading, columns), ["---"] * len(columns), *rows])


def _heading(name: str) -> str:
    text = label(name) if name.isidentifier() and not name.isupper() else name
    return escape(text[:1].upper() + text[1:]) or "?"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{label(name)}: {_inline(item)}" for name, item in _fields(value).items())
    if isinstance(value, list):
        return ", ".join(map(_inline, value))
    if isinstance(value, bool):
        return "✓" if value else "✗"
    if isinstance(value, float) and round(value, 1) == value:  # most are money, and 49.9 reads badly
        return f"{value:.2f}"
    return "" if value is None else str(value)
