"""A2A's two routes. The SDK is imported only once a desk with an `[a2a]` table is called."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from starlette.responses import JSONResponse, Response

from deskgraph.api.access import Bearer, OurService, as_admin, identify
from deskgraph.core.errors import NotFound
from deskgraph.core.vocabulary import A2aCaller
from deskgraph.desk.settings import A2aSettings
from deskgraph.service.front.base import DRAIN_SECONDS
from deskgraph.service.partners import public_address

router = APIRouter(include_in_schema=False)  # The card describes them.
PATH = "/a2a"


async def _table(service: OurService) -> A2aSettings:
    table = service.desk.settings.a2a
    if not table:
        raise NotFound("This desk is not served over A2A, as it has no [a2a] table in its desk.toml.")
    return table


Table = Annotated[A2aSettings, Depends(_table)]


async def _caller(table: Table, request: Request, bearer: Bearer, service: OurService) -> A2aCaller:
    """Refuse all but the partner's key and the API key, and hold the partner to its rate."""
    secret = bearer.credentials if bearer else ""
    if service.access.is_partners_key(secret):
        await service.access.count_partners_request(table)
        return "partner"
    await as_admin(await identify(request, secret))
    return "admin"


@router.get("/.well-known/agent-card.json")
async def card(table: Table, request: Request, service: OurService) -> Response:
    """Say what the desk can help with, and how to reach it. This needs no key."""
    from deskgraph.api.protocols.a2a.card import card_of

    mounted_at = str(request.base_url.replace(path=request.scope.get("root_path", "")))
    address = public_address(table) or mounted_at
    return JSONResponse(card_of(service.desk, address.rstrip("/") + PATH))


@router.post(PATH)
async def call(caller: Annotated[A2aCaller, Depends(_caller)], request: Request, service: OurService) -> Response:
    """Answer one JSON-RPC request, in version 1.0 or 0.3 of the protocol."""
    from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher

    from deskgraph.api.protocols.a2a.handler import Handler

    # With no grace period, the SDK would cut each stream off at the signal to stop, while its turn still runs.
    dispatcher = JsonRpcDispatcher(
        Handler(service, caller), enable_v0_3_compat=True, shutdown_grace_period=DRAIN_SECONDS
    )
    return await dispatcher.handle_requests(request)
