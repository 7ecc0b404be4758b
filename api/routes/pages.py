"""Serves the chat page, the console, the widget and the API's reference, and puts security headers on every answer."""

import asyncio
import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as ASGIMessage

STATIC = Path(__file__).parent.parent / "static"
_WIDGETS_FOLDERS = ("chat", "common")

_OWN_FILES_ONLY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_EVERY_ANSWER = {
    # With trusted types required and none allowed, the browser itself refuses to turn a string into markup.
    "Content-Security-Policy": (
        f"{_OWN_FILES_ONLY}; img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Files are checked at each use, so that an upgrade never mixes modules. Another site can import one only under CORS.
_PUBLIC_FILE = {"Cache-Control": "no-cache", "Access-Control-Allow-Origin": "*"}
_SWAGGER = {"Content-Security-Policy": f"{_OWN_FILES_ONLY}; img-src 'self' data:"}


def add_to(app: FastAPI) -> None:
    """Add the pages and the security headers. Call this last, so that other middleware's refusals get them too."""
    # Windows may call a script text/plain, and no browser runs that as a module.
    mimetypes.add_type("text/javascript", ".js")
    for path, name, headers in (
        ("/", "chat/index.html", {}),
        ("/console", "console/index.html", {}),
        ("/docs", "reference/index.html", _SWAGGER),
        ("/widget.js", "widget.js", _PUBLIC_FILE),
    ):
        app.add_api_route(path, _file(name, headers), methods=["GET", "HEAD"], include_in_schema=False)
    files = _Files(directory=STATIC, packages=[("fastapi_swagger", "resources")])
    app.mount("/static", DefaultHeaders(GZipMiddleware(files, compresslevel=6), _PUBLIC_FILE))
    app.add_middleware(DefaultHeaders, headers=_EVERY_ANSWER)


def _file(name: str, headers: dict[str, str]) -> Callable[[], Awaitable[FileResponse]]:
    async def send() -> FileResponse:
        return FileResponse(STATIC / name, headers=headers)

    return send


class _Files(StaticFiles):
    """Serves the pages' files. Those that the widget loads go without their comments and spacing, to keep it small."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if not (isinstance(response, FileResponse) and Path(path).parts[0] in _WIDGETS_FOLDERS):
            return response
        content = await asyncio.to_thread(_minified, Path(response.path))
        return Response(content, media_type=response.media_type, headers={"ETag": response.headers["etag"]})


def _minified(file: Path) -> str:
    from rcssmin import cssmin
    from rjsmin import jsmin

    text = file.read_text(encoding="utf-8")
    return str({".js": jsmin, ".css": cssmin}.get(file.suffix, str)(text))


class DefaultHeaders:
    """Middleware that adds headers to every answer that has not set them itself."""

    def __init__(self, app: ASGIApp, headers: dict[str, str]) -> None:
        self._app = app
        self._headers = headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: ASGIMessage) -> None:
            if message["type"] == "http.response.start":
                sent = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    sent.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, with_headers)
