"""Reads a mail into what the desk needs of it: who wrote, what it answers, its words and its files."""

import hashlib
import logging
import mimetypes
import re
from dataclasses import dataclass, field, replace
from email import message_from_bytes, policy
from email.message import EmailMessage, Message, MIMEPart
from email.parser import BytesHeaderParser
from email.utils import getaddresses

from deskgraph.channels.mail import robots
from deskgraph.channels.mail.mailbox import Fetched
from deskgraph.channels.mail.robots import header
from deskgraph.channels.mail.trimming import without_quotation, without_signature
from deskgraph.checkpoints.attachments import StoredFile
from deskgraph.core.errors import DeskgraphError
from deskgraph.core.files import encoding_of
from deskgraph.core.masking import Mask
from deskgraph.core.text import clean, shorten
from deskgraph.search.reading.html import html_to_markdown
from deskgraph.service.inputs import is_email
from deskgraph.service.uploads import MAX_FILES, read_upload

_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_MOST_REFERENCES = 50
_MAX_HTML_CHARS = 1_000_000
_FORWARDED = re.compile(r"(fwd?|wg|tr|rv|enc|doorst|转发|転送)\s*[:：]", re.IGNORECASE)
_UNREADABLE = "[This e-mail is too large or too damaged to be read here. It is in the mailbox.]"
log = logging.getLogger("deskgraph")


@dataclass(frozen=True)
class Letter:
    """A mail that has been read."""

    message_id: str
    sender: str  # It is empty if the mail names no address.
    reply_to: str  # Where an answer should go. A contact form names its visitor here.
    references: list[str]  # The ids of the mails that it answers, the nearest first.
    is_automatic: bool
    language: str = ""
    subject: str = ""
    is_bounce: bool = False
    text: str = _UNREADABLE
    whole: str = ""  # The text before its quotation and signature were cut.
    files: list[StoredFile] = field(default_factory=list)
    needs_person: bool = True  # A part of it could not be read.


def read_letter(fetched: Fetched, mask: Mask) -> Letter:
    """Read a mail. It blocks. One that cannot be read whole still gives a letter, which is left to a person."""
    headers = BytesHeaderParser().parsebytes(fetched.raw)
    letter = _from_headers(headers, fetched.raw)
    try:
        mail = message_from_bytes(fetched.raw, policy=policy.default)
        letter = replace(letter, subject=shorten(mask(str(mail.get("Subject", ""))), 300))
        if letter.is_automatic:
            returned = [found for part in mail.walk() for found in _ids_of_returned_mail(part)]
            references = [*letter.references, *returned][:_MOST_REFERENCES]
            return replace(letter, is_bounce=robots.is_bounce(mail), references=references)
        return _with_content(letter, mail, mask) if fetched.is_whole else letter
    except Exception as error:  # A damaged mail fails in many ways.
        log.warning("An e-mail could not be read whole.", extra={"error": type(error).__name__})
        return letter


def _from_headers(headers: Message, raw: bytes) -> Letter:
    sender = _first_address(header(headers, "From"))
    reply_to = _first_address(header(headers, "Reply-To")) or sender
    own_ids = _MESSAGE_ID.findall(header(headers, "Message-ID"))
    answered = _MESSAGE_ID.findall(f"{header(headers, 'References')} {header(headers, 'In-Reply-To')}")
    return Letter(
        message_id=own_ids[0] if own_ids else f"<{hashlib.sha256(raw).hexdigest()[:32]}@deskgraph.invalid>",
        sender=sender,
        reply_to=reply_to,
        references=list(dict.fromkeys(reversed(answered)))[:_MOST_REFERENCES],
        is_automatic=robots.is_automatic(headers, reply_to),
        language=clean(header(headers, "Content-Language").partition(",")[0][:35]),
    )


def _first_address(value: str) -> str:
    as_sent = value[:2000].encode(errors="surrogateescape").decode(errors="replace")
    return next((address for _, address in getaddresses([as_sent]) if is_email(address)), "")


def _ids_of_returned_mail(part: MIMEPart) -> list[str]:
    """Return the id of the mail that a report sends back, whether whole or as its headers alone."""
    if part.get_content_type() == "text/rfc822-headers":
        return _MESSAGE_ID.findall(_text_of(part))
    return _MESSAGE_ID.findall(str(part.get("Message-ID", "")))


def _with_content(letter: Letter, mail: EmailMessage, mask: Mask) -> Letter:
    bodies: list[str] = []
    files: list[StoredFile] = []
    left_out: list[str] = []
    for part in _parts(mail):
        if _is_body(part):
            bodies.append(_body_text(part))
            continue
        name = part.get_filename() or f"attachment{mimetypes.guess_extension(part.get_content_type()) or ''}"
        data = part.get_content().as_bytes() if part.is_multipart() else part.get_payload(decode=True)
        try:
            if len(files) == MAX_FILES:
                raise DeskgraphError(f'"{shorten(mask(name), 120)}" is past the limit of {MAX_FILES} files.')
            if isinstance(data, bytes) and data:
                files.append(read_upload(name, data, mask))
        except DeskgraphError as error:
            left_out.append(f"[{error} It is only in the mailbox.]")

    whole = clean("\n\n".join(bodies)).replace("\r\n", "\n").strip()
    # What a customer forwards, such as a receipt, is what they want us to read.
    is_forward = _FORWARDED.match(letter.subject)
    text = whole if is_forward else without_signature(without_quotation(whole))
    text = "\n".join([text or ("" if files else whole), *left_out[:MAX_FILES]]).strip()
    return replace(letter, text=text, whole=whole, files=files, needs_person=False)


def _parts(part: MIMEPart) -> list[MIMEPart]:
    """List a mail's texts and files in order. Of several forms of one text, the plainest that has words is kept."""
    if part.get_content_maintype() != "multipart":
        return [] if part.get_content_subtype().endswith("-signature") else [part]
    groups = [_parts(child) for child in part.iter_parts()]
    leaves = [leaf for group in groups for leaf in group]
    if part.get_content_subtype() != "alternative":
        return leaves
    texts = ([leaf for leaf in group if _is_body(leaf) and _text_of(leaf).strip()] for group in groups)
    return [*next(filter(None, texts), []), *(leaf for leaf in leaves if not _is_body(leaf))]


def _is_body(part: MIMEPart) -> bool:
    is_text = part.get_content_type() in ("text/plain", "text/html")
    return is_text and not (part.is_attachment() or part.get_filename())


def _body_text(part: MIMEPart) -> str:
    text = _text_of(part)
    if part.get_content_subtype() == "html":
        lines = html_to_markdown(text[:_MAX_HTML_CHARS]).text.split("\n")
        return "\n".join(line.rstrip() for line in lines)
    return text


def _text_of(part: MIMEPart) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    return data.decode(part.get_content_charset() or encoding_of(data), errors="replace") if data else ""
