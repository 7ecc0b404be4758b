"""Lets a reply out sentence by sentence while the model writes it, each only once it has been checked."""

import re
from collections.abc import Callable

from deskgraph.agents.models.reply_text import has_call_as_text, visible
from deskgraph.core.text import clean

# This matches everything up to the end of the last whole sentence or line.
_WHOLE_SENTENCES = re.compile(r".*(?:[.!?](?=\s)|[。！？]|\S(?=[ \t]*\n))", re.DOTALL)
# This matches what may turn out to be a call written as text, thinking, or the desk's own note.
_SUSPECT = re.compile(
    r"\A[\[{`<]"  # The reply starts with JSON, code or a tag.
    r"|\{\s*(?:[\"']|\Z)"  # A JSON object opens.
    r"|<[a-z|｜/]"  # A tag or a model's special token opens.
    r"|\[desk",
    re.IGNORECASE,
)
# All the text is checked again for each sentence, so the rest of a longer reply comes in one piece.
_MAX_STREAMED_CHARS = 20_000


class Gate:
    """Passes the finished sentences of a reply to `show`, unless they look suspect or have an `unfounded` figure."""

    def __init__(self, unfounded: Callable[[str], list[str]], show: Callable[[str], None]) -> None:
        self._unfounded = unfounded
        self._show = show
        self._checked = ""

    def __call__(self, written: str) -> None:
        """Take all the text so far, and show what is safe. That extends what was shown before, or takes it back."""
        if len(written) > _MAX_STREAMED_CHARS:
            return
        text = _finished_sentences(written)
        if text == self._checked:
            return
        self._checked = text
        if not (_SUSPECT.search(text) or has_call_as_text(text) or self._unfounded(text)):
            self._show(text)


def _finished_sentences(written: str) -> str:
    # The "x" keeps `visible` from stripping the space at the end, which is what shows that a sentence is over.
    text = visible(written + "x")[:-1]
    sentences = _WHOLE_SENTENCES.match(text)
    return clean(sentences[0]) if sentences else ""
