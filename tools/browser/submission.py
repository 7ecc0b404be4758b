"""What a page tried to send, and how it is put to the operator who must approve it."""

import email.policy
import hashlib
import json
import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit

from deskgraph.core.masking import Mask
from deskgraph.core.vocabulary import Json
from deskgraph.tools.browser.requests import PausedRequest
from deskgraph.tools.tool import ToolError

MAX_SHOWN_CHARS = 6_000
CONCEALED = "(not shown)"
_SECRET_NAME = re.compile(r"csrf|xsrf|token|secret|passw|session|nonce", re.IGNORECASE)
# This matches a short value with no spaces, such as `ORD-1001` or `19.90`.
_CODE = re.compile(r"[\w.@:/+-]{0,40}", re.ASCII)
# This matches a field's name as programs write it, such as `items[0].sku`.
_PLAIN_NAME = re.compile(r"[\w.$:\[\]-]{1,80}", re.ASCII)
# This matches each word of a code, even where only a capital parts them, as in `refundAll`.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


class FormField(NamedTuple):
    """One value that a request sends, and its name."""

    name: str
    value: str


@dataclass(frozen=True)
class Submission:
    """What a request says, and to which address. Two requests that agree in both make equal submissions."""

    method: str
    url: str
    fields: tuple[FormField, ...]

    @classmethod
    def of(cls, request: PausedRequest) -> Self:
        """Read a request's fields from its query if it is a GET, and otherwise from its body."""
        if request.method == "GET":
            fields = _query_fields(urlsplit(request.url).query)
        else:
            fields = _body_fields(request.headers.get("content-type", ""), request.body)
        return cls(request.method, request.url, tuple(fields))

    def for_approval(self, seen: Collection[str], passwords: Collection[str], mask: Mask) -> Json:
        """Return the arguments of `submit_form`, given the values that can be `seen` on the page.

        The model reads them too, so they leave out secrets and any prose that the page hid. Raises `ToolError` if the
        form is too long to show.
        """
        visible = {_one_line(value) for value in seen}
        fields = [mask(_describe(field, visible, passwords)) for field in self.fields]
        # A GET's query is left out, since it is among the fields.
        address = self.url.partition("?")[0] if self.method == "GET" else self.url
        to = mask(f"{self.method} {address}")
        if len(to) + sum(map(len, fields)) > MAX_SHOWN_CHARS:
            raise ToolError(f"Nothing was sent: the form holds over {MAX_SHOWN_CHARS:,} characters. Ask a person.")
        serial = f"t{secrets.token_hex(4)}"
        return {"to": to, "fields": fields, "ticket": _ticket(serial, to, fields)}


def is_true_copy(args: Json) -> bool:
    """Say whether the arguments of `submit_form` were copied exactly, so that no operator is asked about garbled ones.

    It goes by the arguments alone, so that a replay agrees.
    """
    ticket: str = args["ticket"]
    serial = ticket.partition("x")[0]
    return ticket == _ticket(serial, args["to"], args["fields"])


def _ticket(serial: str, to: str, fields: list[str]) -> str:
    """Make a ticket: the serial number, an "x", and a checksum of all the arguments."""
    checksum = hashlib.sha256(json.dumps([serial, to, fields]).encode()).hexdigest()[:8]
    return f"{serial}x{checksum}"


def _describe(field: FormField, visible: Collection[str], passwords: Collection[str]) -> str:
    """Write a field as `name: value`, concealing either part if it is not safe to show."""
    line = _one_line(field.value)
    is_secret = field.value in passwords or _SECRET_NAME.search(field.name)
    may_show_value = not is_secret and (line in visible or _is_code(field.value))
    name = field.name if _PLAIN_NAME.fullmatch(field.name) else CONCEALED
    value = line if may_show_value else CONCEALED
    return f"{name}: {value}".strip()


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _is_code(value: str) -> bool:
    """Say whether a value is an id, an amount or a choice, and so too short to be an instruction."""
    # Letters that could all be hexadecimal digits, as in a UUID, do not count as a word.
    words = [word for word in _WORD.findall(value) if word.lower().strip("abcdef")]
    return bool(_CODE.fullmatch(value)) and len(words) <= 4


def _body_fields(content_type: str, body: bytes) -> list[FormField]:
    """Read a body as a form or as JSON. Any other body is a single field."""
    text = body.decode(errors="backslashreplace")
    if "x-www-form-urlencoded" in content_type:
        return _query_fields(text)
    if "multipart/form-data" in content_type:
        return _multipart_fields(content_type, body)
    with suppress(ValueError, RecursionError):
        return list(_json_fields("", json.loads(text)))
    return [FormField("body", text)] if text else []


def _query_fields(query: str) -> list[FormField]:
    pairs = parse_qsl(query, keep_blank_values=True, errors="backslashreplace")
    return [FormField(name, value) for name, value in pairs]


def _multipart_fields(content_type: str, body: bytes) -> list[FormField]:
    # With its header in front, the body is a MIME document, which the e-mail parser can read.
    header = f"Content-Type: {content_type}\r\n\r\n".encode()
    document: Any = email.message_from_bytes(header + body, policy=email.policy.HTTP)
    fields = []
    for part in document.iter_parts():
        name = part.get_param("name", "", "content-disposition")
        value = part.get_payload(decode=True) or b""
        fields.append(FormField(str(name), value.decode(errors="backslashreplace")))
    return fields


def _json_fields(path: str, value: Any) -> Iterator[FormField]:
    """Yield a field for each innermost value of some JSON, named by its path, as in `items.0.sku`."""
    if value and isinstance(value, dict | list):
        children = value.items() if isinstance(value, dict) else enumerate(value)
        for key, child in children:
            child_path = f"{path}.{key}" if path else str(key)
            yield from _json_fields(child_path, child)
    else:
        text = value if isinstance(value, str) else json.dumps(value)
        yield FormField(path or "body", text)
