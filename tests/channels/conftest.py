"""The services at the other end of the channels, as stand-ins on loopback."""

import hmac
import itertools
import json
import os
import re
import time
from contextlib import ExitStack
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

import pytest

from deskgraph.service import courier

from support.loopback import LoopbackServer
from support.running import serving


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_WAIT", 0.02)


@dataclass
class Posted:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(LoopbackServer):
    """Keeps what is posted to it. `answer` gives the status, or the status and headers."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(_Handler)
        self.tried, self.taken = [], []
        self.answer = lambda posted: 200


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        posted = Posted(self.path, headers, self.rfile.read(int(headers["content-length"])))
        self.server.tried.append(posted)
        answer = self.server.answer(posted)
        status, more = answer if isinstance(answer, tuple) else (answer, {})
        if status == 200:
            self.server.taken.append(posted)
        self.send_response(status)
        for name, value in {"Content-Length": "0", **more}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def listen():
    with ExitStack() as stack:

        def start():
            receiver = Receiver()
            stack.callback(receiver.stop)
            return receiver

        yield start


class Chatwoot:
    """One conversation of a Chatwoot with an agent bot, after its source at github.com/chatwoot/chatwoot.

    Signing: lib/webhooks/trigger.rb. Events: app/listeners/agent_bot_listener.rb. Payloads: app/models/message.rb and
    app/presenters/conversations/event_data_presenter.rb. The API: app/controllers/api/v1/accounts/.
    """

    TOKEN, SECRET, THREAD = "the-bots-token", "the-bots-secret", "chatwoot:3:41"

    def __init__(self, receiver):
        self.receiver, receiver.answer = receiver, self._api
        self.desk = None  # a client of the bot's address
        self.status, self.updated_at = "pending", time.time() - 86_400  # its clock is its own
        self.meta = {"sender": {"id": 9, "identifier": None, "type": "contact"}, "hmac_verified": False}
        self.written = []  # by the bot: ("reply" | "note" | "status", text)
        self.fails = lambda body: None  # the status with which to refuse a call
        self.tells = True  # whether events about the bot's own calls arrive
        self._ids = itertools.count(100)

    def _api(self, posted):
        route = re.fullmatch(r"/api/v1/accounts/3/conversations/41/(messages|toggle_status)", posted.path)
        if posted.headers.get("api_access_token") != self.TOKEN:
            return 401
        if status := self.fails(body := posted.json) if route else 404:
            return status
        if route[1] == "toggle_status":
            events = self._change(body["status"])
            done = "status", body["status"]
        else:
            events = [self.message(body["content"], "outgoing", {"type": "agent_bot"}, private=body["private"])]
            done = "note" if body["private"] else "reply", body["content"]
        for event in events if self.tells else []:
            self.post(event)
        self.written.append(done)
        return 200

    def _conversation(self):
        self.updated_at += 0.25
        last = {"id": 1, "account_id": 3, "message_type": 0}
        return {"id": 41, "status": self.status, "meta": self.meta, "messages": [last], "updated_at": self.updated_at}

    def message(self, content, kind="incoming", sender=None, **more):
        if kind == "incoming" and self.status == "resolved":
            self.status = "pending"
        fields = {"id": next(self._ids), "content": content, "message_type": kind, "private": False}
        places = {"account": {"id": 3, "name": "Kettles"}, "inbox": {"id": 1}, "conversation": self._conversation()}
        return {
            "event": "message_created",
            "sender": sender or {"id": 9, "name": "Visitor"},
            **fields,
            **places,
            **more,
        }

    def _change(self, status):
        self.status = status
        named = {"open": ["conversation_opened"], "resolved": ["conversation_resolved"]}.get(status, [])
        conversation = self._conversation()
        return [conversation | {"event": event} for event in [*named, "conversation_status_changed"]]

    def post(self, event, secret=SECRET, age=0):
        body, timestamp = event if isinstance(event, bytes) else json.dumps(event).encode(), int(time.time() - age)
        digest = hmac.new(secret.encode(), b"%d.%s" % (timestamp, body), "sha256").hexdigest()
        headers = {"X-Chatwoot-Timestamp": str(timestamp), "X-Chatwoot-Signature": f"sha256={digest}"}
        headers |= {"Content-Type": "application/json", "Authorization": ""}
        return self.desk.post("/v1/channels/chatwoot", content=body, headers=headers)

    def customer_says(self, content, **more):
        self.post(self.message(content, **more)).raise_for_status()

    def operator_says(self, content, **more):
        self.customer_says(
            content, kind="outgoing", sender={"id": 2, "name": "Sample Operator", "type": "user"}, **more
        )

    def operator_sets(self, status):
        for event in self._change(status):
            self.post(event).raise_for_status()

    def thread(self, part=""):
        return self.desk.get(f"/v1/threads/{self.THREAD}{part}").json()


@pytest.fixture
def chatwoot(desk, model, database, listen):
    stand_in = Chatwoot(listen())
    os.environ.update(CHATWOOT_BOT_TOKEN=Chatwoot.TOKEN, CHATWOOT_BOT_SECRET=Chatwoot.SECRET)
    desk.set("idle_operator_after = 0.5", f'[chatwoot]\nurl = "{stand_in.receiver.url}/"\nidentify = true')
    with serving() as stand_in.desk:
        yield stand_in
