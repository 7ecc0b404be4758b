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

from bs4 import UnicodeDammit

from deskgraph.channels.mail import robots
from deskgraph.channels.mail.mailbox import Fetched
from deskgraph.channels.mail.quotations import own_passages
from deskgraph.channels.mail.robots import header
from deskgraph.channels.mail.signatures import SEPARATOR, without_signature
from deskgraph.checkpoints.attachments import StoredFile
from deskgraph.core.errors import DeskgraphError
from deskgraph.core.masking import Mask
from deskgraph.core.text import clean, shorten
from deskgraph.search.reading.html import html_to_markdown
from deskgraph.service.inputs import is_email
from deskgraph.service.uploads import MAX_FILES, read_upload

_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_MOST_REFERENCES = 50
_MOST_CHARS_READ = 1_000_000
# Mail programs give these names to wider character sets.
_WIDER_CHARSETS = {
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "iso-8859-8-i": "cp1255",
}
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
    passages: list[str] = field(default_factory=list)  # The parts of it that are not quoted.
    left_out: list[str] = field(default_factory=list)  # A line for each file that is past the limits.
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


def trimmed(letter: Letter, *, is_reply: bool) -> Letter:
    """Cut a letter's quotations and signature. It blocks. `is_reply` says that it answers a mail that the desk has."""
    if letter.needs_person or len(letter.whole) > _MOST_CHARS_READ:
        return letter
    try:
        passages = own_passages(letter.whole, is_reply=is_reply)
        # A signature stands either above the quotation or at the very end.
        signed = "\n\n".join([*map(without_signature, passages[:1]), *passages[1:]])
        text = without_signature(signed) or ("" if letter.files else letter.whole)
    except Exception as error:  # A text that trips a library must not hold up the mailbox.
        log.warning("An e-mail's quotation could not be cut.", extra={"error": type(error).__name__})
        passages, text = [letter.whole], letter.whole
    return replace(letter, text="\n".join([text, *letter.left_out]).strip(), passages=[*passages, *letter.left_out])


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
    parts = _parts(mail)
    files: list[StoredFile] = []
    left_out: list[str] = []
    # What is attached comes first, so that a signature's pictures do not crowd it out.
    for part in sorted((part for part in parts if not _is_body(part)), key=lambda part: not part.is_attachment()):
        name = part.get_filename() or f"attachment{mimetypes.guess_extension(part.get_content_type()) or ''}"
        data = part.get_content().as_bytes() if part.is_multipart() else part.get_payload(decode=True)
        try:
            if len(files) == MAX_FILES:
                raise DeskgraphError(f'"{shorten(mask(name), 120)}" is past the limit of {MAX_FILES} files.')
            if isinstance(data, bytes) and data:
                files.append(read_upload(name.replace("/", "-"), data, mask))
        except DeskgraphError as error:
            left_out.append(f"[{error} It is only in the mailbox.]")

    whole = clean("\n\n".join(_body_text(part) for part in parts if _is_body(part))).strip()
    return replace(letter, text=whole, whole=whole, left_out=left_out[:MAX_FILES], files=files, needs_person=False)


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
    text = _text_of(part).replace("\r\n", "\n")
    if part.get_content_subtype() == "html":
        lines = html_to_markdown(text[:_MOST_CHARS_READ]).text.split("\n")
        return "\n".join(line.rstrip() for line in lines)
    if str(part.get_param("format")).lower() == "flowed":  # A line that ends in a space goes on (RFC 3676).
        return _unwrapped(text, drops_spaces=str(part.get_param("delsp")).lower() == "yes")
    return text


def _unwrapped(text: str, *, drops_spaces: bool) -> str:
    pieces: list[str] = []
    goes_on = False
    for line in text.split("\n"):
        is_own_words = line != SEPARATOR and not line.startswith(">")
        if goes_on and is_own_words:
            pieces[-1] = pieces[-1][:-1] if drops_spaces else pieces[-1]
        else:
            pieces.append("\n")
        pieces.append(line)
        goes_on = is_own_words and line.endswith(" ")
    return "".join(pieces)[1:]


def _text_of(part: MIMEPart) -> str:
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    charset = part.get_content_charset() or "utf-8"
    return UnicodeDammit(data, [_WIDER_CHARSETS.get(charset, charset), "utf-8"]).unicode_markup or ""
