"""Writes server-sent events."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from pydantic import BaseModel
from starlette.responses import StreamingResponse

from deskgraph.core.errors import DeskgraphError

KEEP_ALIVE = ": \n\n"  # This is a comment, which clients ignore.
# This tells OpenAPI that a route can answer with a stream.
AS_EVENTS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}}


def event(name: str, data: BaseModel | dict[str, Any] | list[Any], event_id: int | None = None) -> str:
    """Write one event, with its data as JSON."""
    fields = data.model_dump(mode="json") if isinstance(data, BaseModel) else data
    text = json.dumps(fields)  # It is kept to ASCII, since some clients take U+2028 for the end of a line.
    id_line = "" if event_id is None else f"id: {event_id}\n"
    return f"{id_line}event: {name}\ndata: {text}\n\n"


def respond(lines: AsyncGenerator[str]) -> StreamingResponse:
    """Answer with a stream of events. An error on the way becomes a last `error` event."""

    async def body() -> AsyncGenerator[str]:
        try:
            async with aclosing(lines):
                async for line in lines:
                    yield line
        except DeskgraphError as error:
            yield event("error", {"detail": str(error), "status": error.status})

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # The second keeps nginx from buffering.
    return StreamingResponse(body(), media_type="text/event-stream", headers=headers)
