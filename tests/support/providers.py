"""A server on loopback that plays one script in each provider's own protocol, whole or streamed.

Every reply comes with sealed reasoning, where the protocol has any, and reports 50 tokens read, 20 of them cached.
"""

import base64
import json
import struct
import zlib
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from support.loopback import LoopbackServer

SEAL = base64.b64encode(b"sealed reasoning!!").decode()
THOUGHT = "A private thought."


@dataclass
class Reply:
    text: str = ""
    tool: str = ""
    arguments: str = "{}"
    is_cut: bool = False  # It ran out of tokens.
    breaks_off: bool = False  # Its stream ends before the provider says why.
    status: int = 200


def _events(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def _whole_arguments(reply):
    """A provider that parses the arguments itself closes those that were cut off."""
    return json.loads(reply.arguments + "}" * (not reply.arguments.endswith("}")))


def _responses(reply, streams):
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SEAL}]
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    if reply.tool:
        call = {"id": "fc_1", "call_id": "theirs", "name": reply.tool, "arguments": reply.arguments}
        output.append({"type": "function_call", **call})
    usage = {"input_tokens": 50, "output_tokens": 5, "total_tokens": 55, "input_tokens_details": {"cached_tokens": 20}}
    whole = {"id": "resp_1", "created_at": 1, "model": "m", "status": "completed", "output": output, "usage": usage}
    if reply.is_cut:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    if not streams:
        return whole
    events = []
    for index, item in enumerate(output):
        events.append({"type": "response.output_item.added", "output_index": index, "item": item})
        if item["type"] == "message":
            place = {"output_index": index, "content_index": 0, "item_id": item["id"]}
            events.append({"type": "response.output_text.delta", "delta": reply.text, **place})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    end = [] if reply.breaks_off else [{"type": f"response.{whole['status']}", "response": whole}]
    return _events(events + end)


def _anthropic(reply, streams):
    thinking = {"type": "thinking", "thinking": THOUGHT, "signature": SEAL}
    call = {"type": "tool_use", "id": "theirs", "name": reply.tool}
    stop = {"stop_reason": "max_tokens" if reply.is_cut else "tool_use" if reply.tool else "end_turn"}
    usage = {"input_tokens": 30, "cache_read_input_tokens": 20, "output_tokens": 5}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    if not streams:
        said = call | {"input": _whole_arguments(reply)} if reply.tool else {"type": "text", "text": reply.text}
        return message | stop | {"content": [thinking, said]}
    start = call | {"input": {}} if reply.tool else {"type": "text", "text": ""}
    more = {"type": "input_json_delta", "partial_json": reply.arguments}
    events = [
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": thinking},
        {"type": "content_block_start", "index": 1, "content_block": start},
        {
            "type": "content_block_delta",
            "index": 1,
            "delta": more if reply.tool else {"type": "text_delta", "text": reply.text},
        },
    ]
    end = [] if reply.breaks_off else [{"type": "message_delta", "delta": stop, "usage": usage}]
    return _events(events + end)


def _gemini(reply, streams):
    call = {"functionCall": {"name": reply.tool, "args": _whole_arguments(reply)}}
    part = (call if reply.tool else {"text": reply.text}) | {"thoughtSignature": SEAL}
    candidate = {"content": {"role": "model", "parts": [{"text": THOUGHT, "thought": True}, part]}}
    if not reply.breaks_off:
        candidate["finishReason"] = "MAX_TOKENS" if reply.is_cut else "STOP"
    usage = {"promptTokenCount": 50, "cachedContentTokenCount": 20, "candidatesTokenCount": 2, "thoughtsTokenCount": 3}
    whole = {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": 55}}
    return f"data: {json.dumps(whole)}\n\n".encode() if streams else whole


def _aws_frame(kind, payload):
    """One message of AWS's binary event stream: two lengths, the headers and the payload, with two checksums."""
    headers = b""
    for name, value in {":event-type": kind, ":message-type": "event"}.items():
        headers += bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def _bedrock(reply, streams):
    reasoning = {"reasoningContent": {"redactedContent": SEAL}}
    call = {"toolUseId": "theirs", "name": reply.tool}
    stop = {"stopReason": "max_tokens" if reply.is_cut else "tool_use" if reply.tool else "end_turn"}
    usage = {"usage": {"inputTokens": 30, "cacheReadInputTokens": 20, "outputTokens": 5, "totalTokens": 55}}
    if not streams:
        said = {"toolUse": call | {"input": _whole_arguments(reply)}} if reply.tool else {"text": reply.text}
        return {"output": {"message": {"role": "assistant", "content": [reasoning, said]}}, **stop, **usage}
    events = [("messageStart", {"role": "assistant"})]
    events.append(("contentBlockDelta", {"contentBlockIndex": 0, "delta": reasoning}))
    if reply.tool:
        events.append(("contentBlockStart", {"contentBlockIndex": 1, "start": {"toolUse": call}}))
    delta = {"toolUse": {"input": reply.arguments}} if reply.tool else {"text": reply.text}
    events.append(("contentBlockDelta", {"contentBlockIndex": 1, "delta": delta}))
    end = [] if reply.breaks_off else [("messageStop", stop), ("metadata", usage)]
    return b"".join(_aws_frame(*event) for event in events + end)


def _ollama(reply, streams):
    calls = [{"function": {"name": reply.tool, "arguments": _whole_arguments(reply)}}] if reply.tool else []
    message = {"role": "assistant", "content": reply.text, "thinking": THOUGHT, "tool_calls": calls}
    end = {"done_reason": "length" if reply.is_cut else "stop", "prompt_eval_count": 50, "eval_count": 5}
    return {"model": "m", "message": message, "done": not reply.breaks_off} | ({} if reply.breaks_off else end)


# Each protocol, by a part of its routes.
_PROTOCOLS = {"/responses": _responses, "/messages": _anthropic, "ontent": _gemini, "/converse": _bedrock}


@dataclass
class Heard:
    path: str
    headers: str
    text: str

    @property
    def body(self):
        return json.loads(self.text)


class ProviderServer(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.replies = []
        self.heard = []

    def script(self, *replies):
        self.replies += replies


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        heard = Heard(self.path, str(self.headers), self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.heard.append(heard)
        reply = self.server.replies.pop(0) if self.server.replies else Reply("Is there more?")
        protocol = next((write for route, write in _PROTOCOLS.items() if route in self.path), _ollama)
        if reply.status == 200:
            answer = protocol(reply, heard.body.get("stream") or "stream" in self.path)
        elif protocol is _ollama:
            answer = {"error": reply.text}
        else:
            error = {"message": reply.text, "code": reply.status}
            answer = error if protocol is _bedrock else {"error": error}
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/event-stream" if isinstance(answer, bytes) else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass
