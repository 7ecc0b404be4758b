"""Checks the ids, names and texts that callers send. Each function returns its input as it is to be stored."""

import re

from deskgraph.core.errors import BadInput
from deskgraph.desk.definition import Desk

MAX_TEXT_CHARS = 32_000
MAX_NAME_CHARS = 256
_THREAD_ID = re.compile(r"[A-Za-z0-9._:@-]{1,128}")


def checked_id(thread_id: str) -> str:
    """Check a thread's id."""
    if not _THREAD_ID.fullmatch(thread_id):
        raise BadInput(f"A thread_id is 1 to 128 of A-Z a-z 0-9 . _ : @ -, and {thread_id[:140]!a} is not.")
    return thread_id


def is_name(value: str) -> bool:
    """Say whether this can be an operator's name, or the id of a customer or of a message."""
    return bool(value.strip()) and len(value) <= MAX_NAME_CHARS and value.isprintable()


def checked_name(field: str, value: str) -> str:
    """Check a value with `is_name`. The error calls it `field`."""
    if not is_name(value):
        raise BadInput(f"{field} must be 1 to {MAX_NAME_CHARS} printable characters, and not blank.")
    return value


def checked_text(text: str, desk: Desk) -> str:
    """Check a message's text, and mask what must be neither stored nor shown to a model."""
    if len(text) > MAX_TEXT_CHARS:
        raise BadInput(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}. Send it in parts.")
    if not text.strip():
        raise BadInput("The text is blank.")
    return desk.settings.masking(text)
