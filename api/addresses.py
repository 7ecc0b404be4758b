"""Handles what a request's address can hold: a slash in an id, a slash at the end, and unknown parameters."""

import re
from urllib.parse import parse_qsl, quote, unquote

from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as ASGIMessage

# The server decodes %2F before routing, where it would end an id. So this stands in for it until the id has
# been read. It is half of a surrogate pair, which decoding an address never gives.
_SLASH_IN_ID = "\udc2f"
_ENCODED_ID = re.compile(r"(/(?:v1|langgraph)/(?:threads|customers)/)([^/]+)")
_MAX_IGNORED_CHARS = 500


def with_slashes(given_id: str) -> str:
    """Restore the slashes in the id of a thread or a customer that was read from a path."""
    return given_id.replace(_SLASH_IN_ID, "/")


class Addresses:
    """Middleware that prepares a request's path for routing, and names the query parameters that nothing read."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        encoded_path = (scope.get("raw_path") or b"").decode("latin-1")
        found = _ENCODED_ID.search(encoded_path)
        if found and "%2f" in found[2].lower():
            route, given_id = found[1], unquote(found[2])
            scope["path"] = scope["path"].replace(route + given_id, route + given_id.replace("/", _SLASH_IN_ID), 1)

        async def naming_the_ignored(message: ASGIMessage) -> None:
            if message["type"] == "http.response.start":
                ignored = _ignored_parameters(scope)
                if ignored:
                    MutableHeaders(scope=message)["X-Ignored-Parameters"] = ", ".join(ignored)[:_MAX_IGNORED_CHARS]
            await send(message)

        respond = _redirect_from_last_slash(scope) or self._app
        await respond(scope, receive, naming_the_ignored if scope["query_string"] else send)


def _redirect_from_last_slash(scope: Scope) -> RedirectResponse | None:
    """Redirect `/console/` to `../console`. A full address would lose a proxy's host and prefix."""
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    bare = path.rstrip("/")
    if not bare or bare == path:
        return None
    levels_up = "../" * (len(path) - len(bare))
    last_part = quote(with_slashes(bare.rpartition("/")[2]), safe="")
    query = scope["query_string"].decode("latin-1")
    return RedirectResponse(f"{levels_up}{last_part}?{query}" if query else f"{levels_up}{last_part}")


def _ignored_parameters(scope: Scope) -> list[str]:
    """List the query parameters that the request's route does not take, encoded so that a header can hold them."""
    route = scope.get("route")
    if not isinstance(route, APIRoute):
        return []
    taken = {field.alias for field in get_flat_params(route.dependant) if isinstance(field.field_info, Query)}
    given = dict(parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True))
    return [quote(name, safe="") for name in given if name not in taken]
