"""Server-sent events."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from pydantic import BaseModel
from starlette.responses import StreamingResponse

from deskgraph.core.errors import DeskgraphError

KEEP_ALIVE = ": \n\n"
AS_EVENTS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}}


def event(name: str, data: BaseModel | dict[str, Any], event_id: int | None = None) -> str:
    # ASCII, since some clients take U+2028 for the end of a line.
    text = json.dumps(data.model_dump(mode="json") if isinstance(data, BaseModel) else data)
    first = "" if event_id is None else f"id: {event_id}\n"
    return f"{first}event: {name}\ndata: {text}\n\n"


def respond(lines: AsyncGenerator[str]) -> StreamingResponse:
    async def body() -> AsyncGenerator[str]:
        try:
            async with aclosing(lines):
                async for line in lines:
                    yield line
        except DeskgraphError as error:
            yield event("error", {"detail": str(error), "status": error.status})

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # the second is for nginx
    return StreamingResponse(body(), media_type="text/event-stream", headers=headers)
