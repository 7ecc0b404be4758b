"""Hides what must be neither stored nor shown to a model: card numbers, and whatever a desk's patterns match."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from deskgraph.core.cards import without_cards
from deskgraph.core.text import clean

_JSON_STRING_OR_NUMBER = re.compile(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*')


@dataclass(frozen=True)
class Mask:
    """What one desk hides. Call it on a text, which it also cleans."""

    patterns: Sequence[re.Pattern[str]] = ()
    cards: bool = True

    def __call__(self, text: str) -> str:
        text = clean(text)
        masked = self._hide(text)
        if (masked == text and "\\" not in text) or not _is_json(text):
            return masked
        # JSON is masked value by value, so that it stays JSON. A pattern may still span a key and its value.
        return self._hide(_JSON_STRING_OR_NUMBER.sub(self._hide_in_json, text))

    def inside(self, value: Any) -> Any:
        """Mask every text inside parsed JSON."""
        if isinstance(value, dict):
            return {Mask(cards=self.cards)(key): self.inside(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.inside(item) for item in value]
        return self(value) if isinstance(value, str) else value

    def _hide(self, text: str) -> str:
        if self.cards:
            text = without_cards(text)
        for pattern in self.patterns:
            text = pattern.sub(lambda found: "[masked]" if found[0] else "", text)
        return text

    def _hide_in_json(self, token: re.Match[str]) -> str:
        value = json.loads(token[0]) if token[0].startswith('"') else token[0]
        masked = self._hide(value)
        return token[0] if masked == value else clean(json.dumps(masked, ensure_ascii=False))


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
