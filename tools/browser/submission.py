"""What a page tried to send, and how it is put to the operator who must approve it."""

import email.policy
import hashlib
import json
import re
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from deskgraph.core.text import mask
from deskgraph.core.vocabulary import Json
from deskgraph.tools.browser.requests import Paused
from deskgraph.tools.tool import ToolError

MAX_SHOWN_CHARS = 6_000
CONCEALED = "(not shown)"
_SECRET_NAME = re.compile(r"csrf|xsrf|token|secret|passw|session|nonce", re.IGNORECASE)
_CODE = re.compile(r"[\w.@:/+-]{0,40}", re.ASCII)
_NAME = re.compile(r"[\w.$:\[\]-]{1,80}", re.ASCII)


@dataclass(frozen=True)
class Submission:
    """Equal for two requests that say the same to the same address."""

    method: str
    url: str
    fields: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, request: Paused) -> Self:
        if request.method == "GET":
            fields = parse_qsl(urlsplit(request.url).query, keep_blank_values=True, errors="backslashreplace")
        else:
            fields = _fields(request.headers.get("content-type", ""), request.body)
        return cls(request.method, request.url, tuple(fields))

    def for_approval(self, seen: Collection[str], passwords: Collection[str], masks: Sequence[re.Pattern[str]]) -> Json:
        """The arguments of `submit_form`. The model reads them too, so prose that the page hid is not among them."""
        visible, fields = {_one_line(value) for value in seen}, []
        for name, value in self.fields:
            is_secret = value in passwords or _SECRET_NAME.search(name)
            shown = not is_secret and (_one_line(value) in visible or _is_code(value))
            label = name if _NAME.fullmatch(name) else CONCEALED
            fields.append(mask(f"{label}: {_one_line(value) if shown else CONCEALED}".strip(), masks))
        to = mask(f"{self.method} {self.url.partition('?')[0] if self.method == 'GET' else self.url}", masks)
        if len(to) + sum(map(len, fields)) > MAX_SHOWN_CHARS:
            raise ToolError(f"Nothing was sent: the form holds over {MAX_SHOWN_CHARS:,} characters. Ask a person.")
        return {"to": to, "fields": fields, "ticket": _ticket(f"t{secrets.token_hex(4)}", to, fields)}


def is_true_copy(args: Json) -> bool:
    """From the arguments alone, so that a replay agrees, and no operator is asked about a garbled copy."""
    return bool(args["ticket"] == _ticket(args["ticket"].partition("x")[0], args["to"], args["fields"]))


def _ticket(serial: str, to: str, fields: list[str]) -> str:
    return f"{serial}x{hashlib.sha256(json.dumps([serial, to, fields]).encode()).hexdigest()[:8]}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _is_code(value: str) -> bool:
    """An id, an amount or a choice: too short to be an instruction."""
    words = [word for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", value) if word.lower().strip("abcdef")]
    return bool(_CODE.fullmatch(value)) and len(words) <= 4


def _fields(content_type: str, body: bytes) -> list[tuple[str, str]]:
    text = body.decode(errors="backslashreplace")
    if "x-www-form-urlencoded" in content_type:
        return parse_qsl(text, keep_blank_values=True, errors="backslashreplace")
    if "multipart/form-data" in content_type:
        head = f"Content-Type: {content_type}\r\n\r\n".encode()
        parts: Any = email.message_from_bytes(head + body, policy=email.policy.HTTP).iter_parts()
        named = [(part.get_param("name", "", "content-disposition"), part.get_payload(decode=True)) for part in parts]
        return [(str(name), (value or b"").decode(errors="backslashreplace")) for name, value in named]
    with suppress(ValueError, RecursionError):
        return list(_leaves("", json.loads(text)))
    return [("body", text)] if text else []


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}.{key}" if path else str(key), item)
    else:
        yield path or "body", value if isinstance(value, str) else json.dumps(value)
