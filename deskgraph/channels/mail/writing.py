"""Writes the mail that carries one turn's messages to the customer."""

import html
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime

from pydantic import BaseModel

from deskgraph.checkpoints import journal, mails
from deskgraph.checkpoints.attachments import StoredFile
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import AddressStep, MessageStep, Step
from deskgraph.core.text import shorten, with_paths_escaped

_MOST_REFERENCES = 20


class OutgoingMail(BaseModel):
    """What is needed to write a mail, with no database at hand."""

    message_id: str
    to: str
    subject: str
    references: list[str]  # The thread's earlier mails, oldest first.
    in_reply_to: str | None
    automatic: str | None  # The Auto-Submitted header, if no person wrote it.
    plain_parts: list[str]
    html_parts: list[str]
    at: float


def is_mailed(step: Step) -> bool:
    """Say whether a step is a message that the customer gets by mail. Some notices make sense only in a chat."""
    return (
        isinstance(step, MessageStep)
        and step.role != "customer"
        and not (step.reminder or step.closing or step.divider)
    )


def messages_of_turn(tx: Tx, thread_id: str, turn: int) -> list[MessageStep]:
    """Read the messages of a turn that go into its mail."""
    steps = journal.of_turn(tx, thread_id, turn, [MessageStep])
    return [step for step in steps if isinstance(step, MessageStep) and is_mailed(step)]


def gather(tx: Tx, thread: Thread, message_id: str, messages: Sequence[MessageStep]) -> OutgoingMail:
    """Read what a mail with these messages needs from its thread."""
    address = next(journal.backwards(tx, thread.id, AddressStep))
    earlier = [mail for mail in mails.of_thread(tx, thread.id, messages[0].turn) if mail.message_id != message_id]
    theirs = [mail.message_id for mail in earlier if not mail.is_ours]
    references = [mail.message_id for mail in earlier]
    subject = address.subject or shorten(thread.subject, 70)
    is_reply = bool(earlier) and not re.match(r"re\s*:", subject, re.IGNORECASE)
    automatic = "auto-generated" if messages[0].outbound else "auto-replied"
    return OutgoingMail(
        message_id=message_id,
        to=address.email,
        subject=f"Re: {subject}" if is_reply else subject,
        references=references[:1] + references[1:][-_MOST_REFERENCES:],
        in_reply_to=next(reversed(theirs or references), None),
        automatic=None if messages[0].role == "operator" else automatic,
        plain_parts=[_as_plain_text(message) for message in messages],
        html_parts=[_as_html(message) for message in messages],
        at=messages[-1].at,
    )


def with_ascii_domain(address: str) -> str:
    """Spell an address's domain in ASCII, which every server takes."""
    name, _, domain = address.rpartition("@")
    return f"{name}@{domain.encode('idna').decode()}"


def compose(outgoing: OutgoingMail, files: Sequence[StoredFile], desk_name: str, address: str) -> bytes:
    """Write a mail. Every attempt gives one with the same Message-ID, so a mailbox that gets it twice can tell."""
    # Python would encode an id that is longer than a line, and mail programs could then not thread the reply.
    mail = EmailMessage(policy.SMTP.clone(utf8=not f"{outgoing.to}{address}".isascii(), refold_source="none"))
    for name, ids in {
        "Message-ID": [outgoing.message_id],
        "In-Reply-To": [outgoing.in_reply_to] if outgoing.in_reply_to else [],
        "References": outgoing.references,
    }.items():
        if ids:
            mail.set_raw(name, "\n ".join(ids))
    headers = {
        "From": Address(shorten(desk_name, 100), addr_spec=address),
        "To": outgoing.to,
        "Subject": shorten(outgoing.subject.replace("=?", "= ?"), 300),  # Python would decode what looks encoded.
        "Date": format_datetime(datetime.fromtimestamp(outgoing.at, UTC)),
        "Auto-Submitted": outgoing.automatic,
        "X-Auto-Response-Suppress": "OOF, AutoReply",  # Exchange reads this in place of Auto-Submitted.
    }
    for name, value in headers.items():
        if value:
            mail[name] = value
    mail.set_content("\n\n".join(outgoing.plain_parts), cte="quoted-printable")
    mail.add_alternative("".join(outgoing.html_parts), subtype="html", cte="quoted-printable")
    for file in files:
        kind, _, subtype = file.type.partition("/")
        mail.add_attachment(file.data, kind, subtype, filename=file.name.replace("=?", "= ?"))
    return mail.as_bytes()


def _as_plain_text(message: MessageStep) -> str:
    links = [f"{source['title']}: {source['url']}" for source in message.sources if source.get("url")]
    signature = [message.author] if message.role == "operator" else []
    return "\n\n".join(filter(None, [message.text, "\n".join(links), *signature]))


def _as_html(message: MessageStep) -> str:
    if message.role == "notice":  # Markdown could hide a part of what the customer agrees to.
        return "<p>" + html.escape(message.text).replace("\n", "<br>") + "</p>"
    from markdown_it import MarkdownIt

    # HTML in a reply stays text, and a picture from elsewhere is not loaded.
    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table").disable("image")
    return str(markdown.render(with_paths_escaped(_as_plain_text(message))))
