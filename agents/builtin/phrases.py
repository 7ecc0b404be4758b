"""The engine's fixed lines, in the customer's language and with the desk's own wording in their place."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from deskgraph.core.errors import suggest

CHINESE = "zh"
_SLOT = re.compile(r"\{(\w+)\}")

Overrides = Mapping[str, Any]  # lines by key, and a table of them under `zh`


@cache
def _packaged() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def checked(given: Overrides, known: Overrides | None = None) -> dict[str, Any]:
    """A desk's `[phrases]`, with keys in lower case. Raises `ValueError(problem, key)`."""
    known, lines = known or _packaged(), dict[str, Any]()
    for spelt, line in given.items():
        if (key := spelt.strip().lower()) not in known:
            raise ValueError(f'unknown key "{spelt}".{suggest(key, known)}', spelt)
        if isinstance(known[key], dict):
            if not isinstance(line, dict):
                raise ValueError(f'"{spelt}" must be a table of lines: [phrases.{key}].', spelt)
            lines[key] = checked(line, known[key])
            continue
        if not isinstance(line, str) or not _SLOT.sub("", line).strip():
            raise ValueError(f'"{spelt}" must be a line of text.', spelt)
        slots = set(_SLOT.findall(known[key]))
        for slot in set(_SLOT.findall(line)) - slots - {"desk"}:
            raise ValueError(f'"{spelt}" has no {{{slot}}} to fill.{suggest(slot, {*slots, "desk"})}', spelt)
        if key == "ask" and "{what}" not in line:
            raise ValueError(f'"{spelt}" must hold {{what}}, the thing that it asks for.', spelt)
        lines[key] = line.strip()
    return lines


class Phrases:
    def __init__(self, desk_name: str, overrides: Overrides, *, chinese: bool) -> None:
        self._desk_name = desk_name
        self._languages = [_packaged() | dict(overrides), _packaged()[CHINESE] | overrides.get(CHINESE, {})]
        self._lines = self._languages[chinese]

    def say(self, key: str, **slots: object) -> str:
        filled = {"desk": self._desk_name, **slots}
        return _SLOT.sub(lambda slot: str(filled[slot[1]]), self._lines[key])

    def spellings(self, key: str) -> list[str]:
        """The line in each language."""
        return [lines[key] for lines in self._languages]

    def said(self, key: str, text: str) -> re.Match[str] | None:
        """The line in `text`, in any language, with its slots as named groups. The engine has no other memory."""
        for line in self.spellings(key):
            pieces, pattern = _SLOT.split(line.replace("{desk}", self._desk_name)), ""
            for words, slot in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
                pattern += re.escape(words)
                if slot:
                    pattern += f"(?P={slot})" if f"(?P<{slot}>" in pattern else f"(?P<{slot}>.{{1,300}}?)"
            if found := re.search(rf"(?<!\S){pattern}(?!\S)", text):
                return found
        return None
