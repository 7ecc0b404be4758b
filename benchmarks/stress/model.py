"""A chat endpoint that does what the latest "Please TOOL ORDER" asks, and notes every request that is malformed."""

import asyncio
import json
import random
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field

from deskgraph.core.vocabulary import Json


@dataclass
class Model:
    slowest: float  # No reply takes more than this many seconds.
    url: str = ""
    requests: int = 0
    abandoned: int = 0  # The requests whose caller was killed, or whose turn a person took.
    malformed: list[str] = field(default_factory=list)

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                request = json.loads(await reader.readexactly(int(length[1])))
                self.requests += 1
                if fault := _fault(request["messages"]):
                    self.malformed.append(fault)
                await asyncio.sleep(random.uniform(0, self.slowest))
                self.abandoned += reader.at_eof()
                writer.write(_response(_reply(request), request.get("stream", False)))


@asynccontextmanager
async def model(slowest: float) -> AsyncIterator[Model]:
    running = Model(slowest)
    with closing(await asyncio.start_server(running.converse, "127.0.0.1", 0, backlog=1024)) as server:
        running.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        yield running


def _fault(messages: list[Json]) -> str | None:
    """Say what is malformed about a request's messages, if anything is.

    Their order is spelt with each role's first letter, and with c for an assistant's message that has calls.
    """
    order = "".join("c" if message.get("tool_calls") else message["role"][0] for message in messages)
    asked = [call["id"] for message in messages for call in message.get("tool_calls", [])]
    if not re.fullmatch(r"su(ct+|au)*", order):
        return f"messages in the order {order}"
    if len(set(asked)) < len(asked) or asked != [m["tool_call_id"] for m in messages if m["role"] == "tool"]:
        return f"calls and results that do not pair up, in {order}"
    if not all(message["content"] or message.get("tool_calls") for message in messages):
        return f"an empty message, in {order}"
    return None


def _reply(request: Json) -> Json:
    """Answer a request. No write is asked for in a second turn, so an order written twice is deskgraph's doing."""
    messages = request["messages"]
    offered = [tool["function"]["name"] for tool in request["tools"]]
    written = " ".join(message["content"] for message in messages if message["role"] == "user")
    wish, order = re.findall(r"Please (\w+) (t\d+m\d+)", written)[-1]
    wanted = {"name": wish, "arguments": json.dumps({"order": order})}
    called = [call["function"] for message in messages for call in message.get("tool_calls", [])]
    if wish == "greet" or wanted in called:
        return {"content": f"Done: {order}."}
    if wish == "transfer_to_human":
        return _calls({"name": wish, "arguments": "{}"})
    if wish not in offered:
        return _calls({"name": "transfer_to_" + ("shipping" if "credit" in offered else "billing"), "arguments": "{}"})
    return _calls(wanted, wanted) if order.endswith("m2") else _calls(wanted)  # Real models sometimes call twice.


def _calls(*functions: Json) -> Json:
    return {"tool_calls": [{"index": n, "id": f"c{n}", "function": function} for n, function in enumerate(functions)]}


def _response(reply: Json, stream: bool) -> bytes:
    choice = {"delta" if stream else "message": {"role": "assistant", **reply}, "finish_reason": "stop"}
    body = json.dumps({"choices": [choice]})
    kind = "application/json"
    if stream:
        kind = "text/event-stream"
        body = f"data: {body}\n\ndata: [DONE]\n\n"
    return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
