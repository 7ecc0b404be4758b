"""Case notes: facts on a thread that agents and operators share. A write names the version that it replaces."""

from collections.abc import Mapping

from deskgraph.core.errors import BadInput, Conflict
from deskgraph.core.steps import Json
from deskgraph.core.text import mask
from deskgraph.desk.settings import Settings

# They go into every prompt.
MAX_NOTES, MAX_KEY_CHARS, MAX_TEXT_CHARS = 30, 60, 500


def written(asked: Json, author: str, settings: Settings) -> Json:
    """The fields of a `note` step, from a `key`, a `text` and the `version` that the author saw."""
    key, text = (mask(" ".join(asked[name].split()), settings.mask) for name in ("key", "text"))
    if not 0 < len(key) <= MAX_KEY_CHARS or len(text) > MAX_TEXT_CHARS:
        raise BadInput(f"A note has a key of 1 to {MAX_KEY_CHARS} characters, and a text of up to {MAX_TEXT_CHARS}.")
    return {"key": key, "text": text, "author": author, "version": asked["version"] + 1}


def check_version(note: Json, notes: Mapping[str, Json]) -> None:
    current = notes.get(note["key"])
    if not current and len(notes) >= MAX_NOTES:
        raise BadInput(f"A thread has at most {MAX_NOTES} notes. Write over one that is no longer needed.")
    if not current and note["version"] != 1:
        raise Conflict(f'There is no note "{note["key"]}" yet. Write it with version 0.')
    if current and note["version"] != current["version"] + 1:
        now = f'version {current["version"]}, by {current["author"]}: "{current["text"]}"'
        raise Conflict(f'The note "{note["key"]}" is now at {now}. Write again with that version.')
