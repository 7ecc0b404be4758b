"""Lets a reply out sentence by sentence while the model writes it, each only once it has been checked."""

import re
from collections.abc import Callable

from deskgraph.agents.models.replies import has_call_as_text, visible
from deskgraph.core.text import clean

_SENTENCES = re.compile(r".*(?:[.!?](?=\s)|[。！？]|\S(?=[ \t]*\n))", re.DOTALL)
# What may turn out to be a call written as text, thinking, or the desk's own note.
_SUSPECT = re.compile(r"\A[\[{`<]|\{\s*(?:[\"']|\Z)|<[a-z|｜/]|\[desk", re.IGNORECASE)
_LONGEST = 20_000  # all the text is checked for each sentence, so the rest of a longer reply comes in one piece


class Gate:
    def __init__(self, unfounded: Callable[[str], list[str]], show: Callable[[str], None]) -> None:
        self._unfounded, self._show = unfounded, show
        self._checked = ""

    def __call__(self, written: str) -> None:
        """Given all the text so far. What is shown always starts with what was shown before, or takes it back."""
        if len(written) > _LONGEST:
            return
        found = _SENTENCES.match(visible(written + "x")[:-1])
        text = clean(found[0]) if found else ""
        if text != self._checked:
            self._checked = text
            if not (_SUSPECT.search(text) or has_call_as_text(text) or self._unfounded(text)):
                self._show(text)
