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
# Each check reads all the text. So a long reply is looked at again only once it has grown by a fifth, which keeps the
# whole work in proportion to its length.
_LONG_REPLY_CHARS = 1000
_GROWTH = 1.2


class Gate:
    """Passes the finished sentences of a reply to `show`, unless they look suspect or have an `unfounded` figure."""

    def __init__(self, unfounded: Callable[[str], list[str]], show: Callable[[str], None]) -> None:
        self._unfounded = unfounded
        self._show = show
        self._checked = ""
        self._chars_seen = 0

    def __call__(self, written: str) -> None:
        """Take all the text so far, and show what is safe. That extends what was shown before, or takes it back."""
        if _LONG_REPLY_CHARS < self._chars_seen <= len(written) < self._chars_seen * _GROWTH:
            return
        self._chars_seen = len(written)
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
