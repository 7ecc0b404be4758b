"""The addresses to which other services post their events: one for each kind of channel that takes posts."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request
from starlette.responses import JSONResponse

from deskgraph.api.access import OurService
from deskgraph.core.errors import Unavailable
from deskgraph.service.channel import channel_types
from deskgraph.service.service import Service


def make_router() -> APIRouter:
    """Make the routes. A channel checks its own signature, so they need no key."""
    router = APIRouter(prefix="/v1/channels", tags=["Channels"])
    for name, channel in channel_types().items():
        if channel.takes_posts:
            router.post(f"/{name}", name=name, description=channel.__doc__)(_receiver(name, channel.retry_status))
    return router


def _receiver(name: str, retry_status: int) -> Callable[[Request, Service], Awaitable[JSONResponse]]:
    async def receive(request: Request, service: OurService) -> JSONResponse:
        try:
            is_stored = await service.receive(name, request.headers, await request.body())
        except Unavailable as error:
            return JSONResponse({"detail": str(error)}, retry_status)
        return JSONResponse({"status": "accepted" if is_stored else "ignored"})

    return receive
