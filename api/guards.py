"""Checks every request before any route sees it: its host and origin, its size, and its JSON's depth."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as ASGIMessage

from deskgraph.core.hosts import is_loopback

Origins = Callable[[], Sequence[str]]  # It returns the sites that may embed the widget just now.

MAX_BODY_BYTES = 1024 * 1024
MAX_JSON_DEPTH = 32
# A body that is a little too large is read to its end, or the client would see a reset in place of the answer.
_MAX_READ_BYTES = 8 * MAX_BODY_BYTES
_UPLOAD_PATH = re.compile(rb"/v1/threads/[^/]+/attachments$")
# This matches a JSON string, or a run of anything else that is not a bracket.
_NOT_A_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^\[\]{}"]++', re.DOTALL)


def is_own_origin(headers: Headers) -> bool:
    """Say whether a request comes from the desk's own pages, or from no page at all.

    A browser names the origin of every request that another site makes it send.
    """
    origin = headers.get("origin")
    if origin is None:
        return True
    origin_host = origin.partition("://")[2]
    return origin_host.lower() == headers.get("host", "").lower()


def is_allowed_origin(headers: Headers, origins: Sequence[str]) -> bool:
    """Say whether a request is from the desk's own origin, or from one of the sites that may embed the widget."""
    return is_own_origin(headers) or headers["origin"].lower() in origins


def is_own_origin_behind_proxy(headers: Headers) -> bool:
    """Say whether a request comes from the desk's own pages, by way of a proxy that has changed its Host header.

    No other site's page can set these headers. A desk with no key does not ask this, as it must not be published.
    """
    if headers.get("sec-fetch-site") == "same-origin":
        return True
    origin_host = headers.get("origin", "").partition("://")[2]
    first_host = headers.get("x-forwarded-host", "").partition(",")[0].strip()
    return bool(first_host) and origin_host.lower() == first_host.lower()


class WidgetCors:
    """Middleware that lets the sites which may embed the widget read the desk's answers."""

    def __init__(self, app: ASGIApp, origins: Origins) -> None:
        self._app = app
        self._origins = origins
        self._allowed: Sequence[str] = ()
        self._with_cors = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origins = self._origins()
        if origins != self._allowed:
            self._allowed = origins
            self._with_cors = CORSMiddleware(
                self._app,
                allow_origins=origins,
                allow_methods=["GET", "POST"],
                allow_headers=["Authorization", "Last-Event-ID", "X-Api-Key"],
                expose_headers=["Retry-After"],
            )
        await (self._with_cors if origins else self._app)(scope, receive, send)


class Guards:
    """Middleware that reads each request's body, and refuses the request or passes it on."""

    def __init__(self, app: ASGIApp, keyless: bool, origins: Origins) -> None:
        self._app = app
        self._keyless = keyless
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # An upload may be larger. Its route reads it, and only once it knows who is calling.
        is_upload = scope["method"] == "POST" and _UPLOAD_PATH.search(scope.get("raw_path") or b"")
        refusal = self._check_origin(scope) if is_upload else self._check_headers(scope)
        if refusal is None and not is_upload:
            body = await _read_body(receive)
            if body is None:
                return
            refusal = _check_body(body)
            receive = _with_body_again(body, receive)
        respond = self._app if refusal is None else refusal
        await respond(scope, receive, send)

    def _check_headers(self, scope: Scope) -> JSONResponse | None:
        declared = Headers(scope=scope).get("content-length", "")
        if declared.isdecimal() and int(declared[:20]) > _MAX_READ_BYTES:
            return _too_large()
        return self._check_origin(scope)

    def _check_origin(self, scope: Scope) -> JSONResponse | None:
        if not self._keyless:
            return None
        headers = Headers(scope=scope)
        # With no key, a web page must not reach the desk through its visitor's browser, by any name.
        client_address = scope["client"][0] if scope.get("client") else "localhost"
        if not (is_loopback(_host_name(headers)) and is_loopback(client_address)):
            return _refusal(403, "With no DESKGRAPH_API_KEY, the desk answers only on this machine, as localhost.")
        if not is_allowed_origin(headers, self._origins()):
            return _refusal(403, "With no DESKGRAPH_API_KEY, the desk answers no other site's pages.")
        return None


def _host_name(headers: Headers) -> str | None:
    try:
        return urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        return None


async def _read_body(receive: Receive) -> bytes | None:
    """Read a request's body, and stop early if it is far too large. Returns None if the client has gone."""
    body = bytearray()
    while len(body) <= _MAX_READ_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            return None
        body += message.get("body", b"")
        if not message.get("more_body"):
            break
    return bytes(body)


def _with_body_again(body: bytes, receive: Receive) -> Receive:
    """Make a `receive` that first gives the body that was read, and then whatever the client does next."""
    unread: list[ASGIMessage] = [{"type": "http.request", "body": body}]

    async def receive_again() -> ASGIMessage:
        return unread.pop() if unread else await receive()

    return receive_again


def _check_body(body: bytes) -> JSONResponse | None:
    if len(body) > MAX_BODY_BYTES:
        return _too_large()
    if _is_too_deep(body):
        return _refusal(422, f"The body nests more than {MAX_JSON_DEPTH} levels deep.")
    return None


def _is_too_deep(body: bytes) -> bool:
    if body.count(b"[") + body.count(b"{") <= MAX_JSON_DEPTH:
        return False
    brackets = _NOT_A_BRACKET.sub(b"", body)
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    return any(depth > MAX_JSON_DEPTH for depth in depths)


def _too_large() -> JSONResponse:
    return _refusal(413, "The body is larger than the limit of 1 MiB.")


def _refusal(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail}, status)
