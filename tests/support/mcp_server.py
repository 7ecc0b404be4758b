"""A shop's MCP server, over stdio, or over HTTP if it is given a port. It notes each call in calls.jsonl.

Files in its folder steer it: `down` stops it starting, and `die-once` ends it in the middle of the next write.
"""

import asyncio
import gc
import json
import os
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    gc.disable()  # the server lives for one test, and starts sooner without the garbage collector

if Path("down").exists():
    sys.exit(f"cannot sign in with {os.environ.get('TOKEN')}")

import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from starlette.responses import Response

server = MCPServer("shop")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


def note(tool, **args):
    with Path("calls.jsonl").open("a") as file:
        file.write(json.dumps({"tool": tool, **args}) + "\n")
    if Path("die-once").exists():
        Path("die-once").unlink()
        os._exit(1)


@reads
def parcels(customerId: str) -> str:
    """List the customer's parcels."""
    note("parcels", customer=customerId)
    return f"{customerId} has one parcel."


@server.tool()
def resend(customer_id: str, parcel: int, express: bool = False) -> str:
    """Send a parcel again."""
    note("resend", customer=customer_id, parcel=parcel)
    return "Sent again."


@server.tool()
def voucher(amount: float, idempotency_key: str) -> str:
    """Give a voucher."""
    note("voucher", key=idempotency_key)
    return "Given."


@reads
def about() -> str:
    """Describe this process."""
    return json.dumps({"pid": os.getpid(), "env": dict(os.environ)})


@reads
def fail() -> str:
    """Fail."""
    raise ToolError(f"the token {os.environ.get('TOKEN')} has expired")


@reads
async def hang(whole_server: bool = False) -> str:
    """Never answer."""
    time.sleep(600 * whole_server)  # noqa: ASYNC251
    await asyncio.sleep(600)


@reads
def label() -> Image:
    """Show a label."""
    return Image(data=b"picture", format="png")


async def guarded(scope, receive, send):
    """Wants the token. With `sessions`, it plays a server from before the protocol dropped them."""
    headers = dict(scope.get("headers", []))
    if headers and headers.get(b"authorization") != f"Bearer {os.environ['TOKEN']}".encode():
        await Response(status_code=401)(scope, receive, send)
    elif "sessions" in sys.argv and headers.get(b"mcp-method") == b"server/discover":
        await Response(status_code=400)(scope, receive, send)
    else:
        await app(scope, receive, send)


if sys.argv[1:]:
    app = server.streamable_http_app()
    uvicorn.run(guarded, port=int(sys.argv[1]), log_level="error")
else:
    server.run()
