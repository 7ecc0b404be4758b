"""Checks the ids, names and texts that callers send. Each function returns its input as it is to be stored."""

import re

from deskgraph.core.errors import BadInput
from deskgraph.desk.definition import Desk

MAX_TEXT_CHARS = 32_000
MAX_NAME_CHARS = 256
_EMAIL = re.compile(r'(?!.*=\?)[^\s@<>()\[\],;:"\\]+@[\w-]+(\.[\w-]+)*')


def checked_id(thread_id: str) -> str:
    """Check a thread's id."""
    if not is_name(thread_id):
        raise BadInput(f"A thread_id is 1 to {MAX_NAME_CHARS} printable characters, and {thread_id[:140]!a} is not.")
    return thread_id


def checked_new_id(thread_id: str) -> str:
    """Check the id of a thread that may have to be created."""
    if thread_id in (".", ".."):
        raise BadInput(f'A thread_id cannot be "{thread_id}", because no address can hold that. Choose another.')
    return checked_id(thread_id)


def is_name(value: str) -> bool:
    """Say whether this can be an operator's name, or the id of a thread, a customer or a message."""
    return bool(value.strip()) and len(value) <= MAX_NAME_CHARS and value.isprintable()


def checked_name(field: str, value: str) -> str:
    """Check a value with `is_name`. The error calls it `field`."""
    if not is_name(value):
        raise BadInput(f"{field} must be 1 to {MAX_NAME_CHARS} printable characters, and not blank.")
    return value


def checked_message_id(message_id: str | None) -> str | None:
    """Check the id that a caller has given a message, if they have."""
    return None if message_id is None else checked_name("message_id", message_id)


def checked_email(address: str) -> str:
    """Check a bare e-mail address."""
    if not is_email(address.strip()):
        raise BadInput(f"{address[:80]!a} is not one e-mail address, such as kim@example.org.")
    return address.strip()


def is_email(address: str) -> bool:
    """Say whether this is one address, with no name and nothing that a header would take for more."""
    return is_name(address) and _EMAIL.fullmatch(address) is not None


def cut_to_limit(text: str, remark: str) -> str:
    """Fit a text from a channel, which cannot be refused, into one message. If it is cut, it ends with the remark."""
    return text if len(text) <= MAX_TEXT_CHARS else text[: MAX_TEXT_CHARS - len(remark)] + remark


def checked_text(text: str, desk: Desk, *, has_files: bool = False) -> str:
    """Check a message's text, which may be blank with files. It masks what must be neither stored nor shown."""
    if len(text) > MAX_TEXT_CHARS:
        raise BadInput(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}. Send it in parts.")
    if not (text.strip() or has_files):
        raise BadInput("The text is blank.")
    return desk.settings.masking(text)
