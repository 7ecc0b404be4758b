"""What every request passes before any route: its host and origin, its size, and its JSON's depth."""

import ipaddress
import re
from collections.abc import Sequence
from itertools import accumulate
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1024 * 1024
MAX_JSON_DEPTH = 32
_NOT_A_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^\[\]{}"]++', re.DOTALL)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_own_origin(headers: Headers) -> bool:
    """Also true when there is none: a browser names the origin of every request that another site makes it send."""
    origin = headers.get("origin")
    return origin is None or origin.partition("://")[2].lower() == headers.get("host", "").lower()


class Guards:
    def __init__(self, app: ASGIApp, keyless: bool, origins: Sequence[str]) -> None:
        self.app, self.keyless, self.origins = app, keyless, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, body = Headers(scope=scope), bytearray()
        refusal = self._stranger(scope, headers) if self.keyless else None
        declared = headers.get("content-length", "")
        too_large = declared.isdecimal() and int(declared[:20]) > 8 * MAX_BODY_BYTES
        # A body a little too large is read to its end, or the client would see a reset in place of the answer.
        more = not (refusal or too_large)
        while more and len(body) <= 8 * MAX_BODY_BYTES:
            if (message := await receive())["type"] != "http.request":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
        if too_large or len(body) > MAX_BODY_BYTES:
            refusal = 413, "The body is larger than the limit of 1 MiB."
        elif _too_deep(body):
            refusal = 422, f"The body nests more than {MAX_JSON_DEPTH} levels deep."
        if refusal:
            return await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send)

        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, again, send)

    def _stranger(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        """With no key, a web page must not reach the desk through its visitor's browser, by any name."""
        try:
            host = urlsplit(f"//{headers.get('host', '')}").hostname
        except ValueError:
            host = None
        client = (scope.get("client") or ["localhost"])[0]
        if not (is_loopback(host) and is_loopback(client)):
            return 403, "With no DESKGRAPH_API_KEY, the desk answers only on this machine, as localhost."
        if not is_own_origin(headers) and headers["origin"].lower() not in self.origins:
            return 403, "With no DESKGRAPH_API_KEY, the desk answers no other site's pages."
        return None


def _too_deep(body: bytearray) -> bool:
    if body.count(b"[") + body.count(b"{") <= MAX_JSON_DEPTH:
        return False
    levels = accumulate(1 if bracket in b"[{" else -1 for bracket in _NOT_A_BRACKET.sub(b"", body))
    return any(level > MAX_JSON_DEPTH for level in levels)
