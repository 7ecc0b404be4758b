"""A chat endpoint on loopback that plays a script, and refuses what the strictest providers refuse."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from itertools import pairwise

from support.loopback import LoopbackServer

TOKENS = {"prompt_tokens": 50, "completion_tokens": 5}
DONE = "[DONE]"  # among a stream's chunks, it closes the stream


@dataclass
class Line:
    """What the model does next."""

    text: str | None = None
    calls: tuple = ()  # of (name, arguments), the arguments as a dict or as raw text
    fields: dict = field(default_factory=dict)  # more of the message
    finish: str | None = "stop"
    status: int = 200
    body: object = None  # sent as it is; for a stream, a list of chunks
    headers: dict = field(default_factory=dict)
    wait: float | threading.Event = 0  # before answering


def says(text, **options):
    return Line(text, **options)


def calls(name, arguments=None, **options):
    return Line(calls=((name, arguments or {}),), **options)


def fails(status, error="boom", **options):
    return Line(status=status, body={"error": {"code": error, "message": error}}, **options)


class Seen(dict):
    """A request, as the model got it."""

    @property
    def text(self):
        return json.dumps(self["messages"], ensure_ascii=False)

    @property
    def agent(self):
        named = re.search(r'You are the agent "([\w-]+)"', self["messages"][0]["content"])
        return named and named[1]

    @property
    def tools(self):
        return {tool["function"]["name"]: tool["function"]["parameters"] for tool in self.get("tools", [])}

    @property
    def last(self):
        return self["messages"][-1]["content"]

    @property
    def results(self):
        return [message["content"] for message in self["messages"] if message["role"] == "tool"]


def malformed(messages):
    """The first rule that a history breaks, or None."""
    roles = "".join(message["role"][0] for message in messages)
    if not re.fullmatch(r"su(a(u|t+(?=a|$)))*", roles):
        return f"roles in the order {roles}"
    asked = [call for message in messages for call in message.get("tool_calls", [])]
    ids = [call["id"] for call in asked]
    if ids != [message["tool_call_id"] for message in messages if message["role"] == "tool"]:
        return "calls and results that do not pair up"
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[A-Za-z0-9]{9}", call_id) for call_id in ids):
        return "a call id that is repeated, or not nine letters and digits"
    if not all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in asked):
        return "arguments that are not an object"
    if any("name" in message or not (message["content"] or message.get("tool_calls")) for message in messages):
        return "a message that is empty, or has a name"
    if any(bool(a.get("tool_calls")) != (b["role"] == "tool") for a, b in pairwise(messages) if a["role"] != "tool"):
        return "a call that is not answered at once"
    return None


class ScriptedModel(LoopbackServer):
    request_queue_size = 2048

    def __init__(self):
        super().__init__(_Handler)
        self.url += "/v1"
        self.lines, self.seen, self.refused = [], [], []
        self.is_strict = True
        self.then = lambda request: says("Is there more?")  # once the script has run out

    def script(self, *lines):
        self.lines += lines

    def next_line(self, request):
        if self.is_strict and (problem := malformed(request["messages"])):
            self.refused.append(problem)
            return fails(400, problem)
        self.seen.append(request)
        return self.lines.pop(0) if self.lines else self.then(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = Seen(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        request.key = self.headers["Authorization"]
        line = self.server.next_line(request)
        line.wait.wait(30) if isinstance(line.wait, threading.Event) else time.sleep(line.wait)
        streams = request.get("stream") and line.status == 200 and not isinstance(line.body, dict)
        if streams:
            content = "".join(f"data: {_as_data(chunk)}\n\n" for chunk in line.body or _chunks(line))
        else:
            whole = {"choices": [{"message": _message(line), "finish_reason": line.finish}], "usage": TOKENS}
            content = json.dumps(whole if line.body is None else line.body)
        self.send_response(line.status)
        kind = "text/event-stream" if streams else "application/json"
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **line.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *args):
        pass


def _as_data(chunk):
    return DONE if chunk == DONE else json.dumps(chunk)


def _message(line):
    tool_calls = [
        {
            "index": index,
            "id": "x",
            "function": {"name": name, "arguments": raw if isinstance(raw, str) else json.dumps(raw)},
        }
        for index, (name, raw) in enumerate(line.calls)
    ]
    return {"role": "assistant", "content": line.text, "tool_calls": tool_calls, **line.fields}


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def _chunks(line):
    words = [chunk(content=word) for word in re.findall(r"\s*\S+", line.text or "")]
    return [*words, chunk(line.finish, **_message(line) | {"content": None}), {"choices": [], "usage": TOKENS}]
