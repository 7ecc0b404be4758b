"""Checks case notes, the facts about a thread that agents and operators share."""

from collections.abc import Mapping

from deskgraph.core.errors import BadInput, Conflict
from deskgraph.core.step_parts import WrittenNote
from deskgraph.desk.settings import Settings
from deskgraph.graphs.state import CurrentNote

# The notes go into every prompt, so they are few and short.
MAX_NOTES = 30
MAX_KEY_CHARS = 60
MAX_TEXT_CHARS = 500


def next_version(key: str, text: str, seen_version: int, author: str, settings: Settings) -> WrittenNote:
    """Make the version of a note that follows the one which its author saw. Raises `BadInput` if it is too long."""
    key = settings.masking(" ".join(key.split()))
    text = settings.masking(" ".join(text.split()))
    if not 0 < len(key) <= MAX_KEY_CHARS or len(text) > MAX_TEXT_CHARS:
        raise BadInput(f"A note has a key of 1 to {MAX_KEY_CHARS} characters, and a text of up to {MAX_TEXT_CHARS}.")
    return WrittenNote(key=key, text=text, author=author, version=seen_version + 1)


def check_version(note: WrittenNote, notes: Mapping[str, CurrentNote]) -> None:
    """Raise `Conflict` unless the note follows the current version, so that nobody overwrites what they never saw."""
    current = notes.get(note["key"])
    if not current and len(notes) >= MAX_NOTES:
        raise BadInput(f"A thread has at most {MAX_NOTES} notes. Write over one that is no longer needed.")
    if not current and note["version"] != 1:
        raise Conflict(f'There is no note "{note["key"]}" yet. Write it with version 0.')
    if current and note["version"] != current["version"] + 1:
        now = f'version {current["version"]}, by {current["author"]}: "{current["text"]}"'
        raise Conflict(f'The note "{note["key"]}" is now at {now}. Write again with that version.')
