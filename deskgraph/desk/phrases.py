"""Reads the built-in engine's fixed lines, and checks the `[phrases]` table in which a desk rewords them."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from deskgraph.core.errors import suggest

# A place in a line that the engine fills in, such as {article}.
SLOT = re.compile(r"\{(\w+)\}")

# Lines by their key. Those of another language are in a table under its code, such as `zh`.
PhraseTable = Mapping[str, Any]


@cache
def packaged_phrases() -> dict[str, Any]:
    """Return the lines that come with deskgraph."""
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def checked_phrases(given: PhraseTable, known: PhraseTable | None = None) -> dict[str, Any]:
    """Return a desk's `[phrases]` with its keys in lower case. Raises `ValueError(problem, key)`."""
    known = known or packaged_phrases()
    lines: dict[str, Any] = {}
    for spelt, line in given.items():
        key = spelt.strip().lower()
        if key not in known:
            raise ValueError(f'unknown key "{spelt}".{suggest(key, known)}', spelt)
        if not isinstance(known[key], dict):
            lines[key] = _checked_line(spelt, line, known[key])
        elif isinstance(line, dict):
            lines[key] = checked_phrases(line, known[key])
        else:
            raise ValueError(f'"{spelt}" must be a table of lines: [phrases.{key}].', spelt)
    return lines


def _checked_line(spelt: str, line: Any, packaged_line: str) -> str:
    if not isinstance(line, str) or not SLOT.sub("", line).strip():
        raise ValueError(f'"{spelt}" must be a line of text.', spelt)
    slots = {*SLOT.findall(packaged_line), "desk"}
    for slot in SLOT.findall(line):
        if slot not in slots:
            raise ValueError(f'"{spelt}" has no {{{slot}}} to fill.{suggest(slot, slots)}', spelt)
    if spelt.strip().lower() in ("ask", "ask_to_act") and "{what}" not in line:
        raise ValueError(f'"{spelt}" must hold {{what}}, the thing that it asks for.', spelt)
    return line.strip()
