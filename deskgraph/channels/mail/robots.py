"""Tells the mail that no person wrote, which is never answered. RFC 3834 has the rules, and practice adds to them."""

import re
from email.message import Message

_BULK = ("bulk", "junk", "list", "auto_reply")
_ROBOTS_HEADERS = ("List-Id", "List-Unsubscribe", "List-Post", "X-Autoreply", "X-Autorespond", "X-Failed-Recipients")
_ROBOTS_NAME = re.compile(
    r"(mailer-daemon|postmaster|(do[-_.]?not|no)[-_.]?reply)([-+._].*)?|bounces?([-+].*)?", re.IGNORECASE
)


def header(mail: Message, name: str) -> str:
    """Return a header's value as it was sent, on one line. Unlike Python's own reading, this never fails."""
    values = (value for key, value in mail.raw_items() if key.lower() == name.lower())
    return " ".join(str(next(values, "")).split())


def is_automatic(mail: Message, reply_address: str) -> bool:
    """Say whether a mail is an auto-reply, a report such as a bounce, or from a list."""
    submitted = header(mail, "Auto-Submitted").partition(";")[0].strip().lower()
    return (
        submitted not in ("", "no")
        or header(mail, "Precedence").lower() in _BULK
        or any(name in mail for name in _ROBOTS_HEADERS)
        or header(mail, "Return-Path") == "<>"
        or header(mail, "Content-Type").lower().startswith("multipart/report")
        or _ROBOTS_NAME.fullmatch(reply_address.rpartition("@")[0]) is not None
    )


def is_bounce(mail: Message) -> bool:
    """Say whether a mail reports that another could not be delivered, and not only that it is delayed (RFC 3464)."""
    actions = (str(part.get("Action", "")).strip().lower() for part in mail.walk())
    return "X-Failed-Recipients" in mail or "failed" in actions
