"""Outgoing webhooks: events signed as Standard Webhooks specifies, or the same events as Slack messages.

The specification is spec/standard-webhooks.md in github.com/standard-webhooks/standard-webhooks.
"""

import base64
import hashlib
import hmac
import html
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput
from deskgraph.core.steps import Json, Step, written_call
from deskgraph.desk.channel_settings import EVENT_TYPES, EventType, WebhookSettings
from deskgraph.service.channel import Post, address, filled

MIN_KEY_BYTES = 24
SLACK_SECTION_CHARS = 3000
_NEEDS_A_PERSON: tuple[EventType, ...] = ("thread.escalated", "approval.requested")


@dataclass(frozen=True)
class Event:
    type: EventType
    fields: Json


class Webhook:
    def __init__(self, name: str, settings: WebhookSettings, desk_name: str) -> None:
        self.name, self.longest_wait = f"webhooks.{name}", 3600.0
        self._desk_name, self._slack = desk_name, settings.format == "slack"
        self.refusals: tuple[int, ...] = (400, 410) if self._slack else (410,)
        usual = _NEEDS_A_PERSON if self._slack else EVENT_TYPES
        self._events = usual if settings.events is None else settings.events
        self._url = address(self.name, settings.url)
        self._keys = _keys(self.name, settings.secret) if settings.secret else []

    def payloads(self, tx: Tx, thread: Thread, step: Step) -> list[Json]:
        if not (event := _event(tx, thread, step)) or event.type not in self._events:
            return []
        if self._slack:  # after a takeover, nobody is waiting
            return [] if step.get("reason") == "takeover" else [_for_slack(self._desk_name, thread, event)]
        data = {"thread_id": thread.id, "customer_id": thread.customer_id, "seq": step.seq, **event.fields}
        timestamp = datetime.fromtimestamp(step.at, UTC).isoformat(timespec="milliseconds")
        return [{"type": event.type, "timestamp": timestamp, "data": data}]

    def post(self, parcel: Parcel) -> Post:
        if not self._keys:
            return Post(self._url, {})
        # A payload names its thread, step and time, so its hash is an id that every attempt shares.
        event_id, now = f"msg_{hashlib.sha256(parcel.payload.encode()).hexdigest()[:32]}", str(int(time.time()))
        digests = [hmac.digest(key, f"{event_id}.{now}.{parcel.payload}".encode(), "sha256") for key in self._keys]
        signatures = " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests)
        return Post(self._url, {"webhook-id": event_id, "webhook-timestamp": now, "webhook-signature": signatures})


def _keys(table: str, secret: str) -> list[bytes]:
    """Several while a secret is being replaced."""
    with suppress(ValueError):
        encoded = [word.removeprefix("whsec_").rstrip("=") for word in filled(table, secret).split()]
        keys = [base64.b64decode(word + "=" * (-len(word) % 4), validate=True) for word in encoded]
        if all(len(key) >= MIN_KEY_BYTES for key in keys):
            return keys
    make = 'echo "whsec_$(openssl rand -base64 32)"'
    raise BadInput(f"{secret[2:-1]} must be whsec_ and {MIN_KEY_BYTES} or more bytes in base64. Make one with: {make}")


def _event(tx: Tx, thread: Thread, step: Step) -> Event | None:
    match step.kind:
        case "escalation":
            return Event("thread.escalated", {"reason": step["reason"], "brief": step["brief"]})
        case "pause" if approval := approval_at(tx, thread, step):
            return Event("approval.requested", {"approval": approval})
        case "message" if not step.from_customer:
            said = {name: step[name] for name in ("role", "author", "text")}
            return Event("reply.sent", said | {"sources": step.get("sources", [])})
        case "close":
            return Event("thread.closed", {"operator": step["operator"]})
    return None


def approval_at(tx: Tx, thread: Thread, pause: Step) -> Json | None:
    """The call that this pause waited for. It cannot be decided sooner, and may have been decided since."""
    steps = journal.read(tx, thread.id, kinds=["approval", "decision", "escalation", "close"])
    then = reduce(Thread.after, [step for step in steps if step.seq < pause.seq], Thread(thread.id))
    return then.after(pause).approval


def _for_slack(desk_name: str, thread: Thread, event: Event) -> Json:
    """Whatever a customer can influence, the thread's id included, stands only in `plain_text` blocks."""
    match event.type:
        case "thread.escalated":
            news, detail = "a customer is waiting for a person", event.fields["brief"]
        case "approval.requested":
            call = event.fields["approval"]
            news, detail = "a customer is waiting for an approval", written_call(call["tool"], call["args"])
        case "reply.sent":
            news, detail = "a reply was sent", f"{event.fields['author']}: {event.fields['text']}"
        case "thread.closed":
            news, detail = "a thread was closed", f"Closed by {event.fields['operator']}."
    headline = f"{desk_name}: {news}"
    texts = [{"type": "plain_text", "text": _escaped(text), "emoji": False} for text in (headline, detail, thread.id)]
    blocks = [*({"type": "section", "text": text} for text in texts[:2]), {"type": "context", "elements": texts[2:]}]
    return {"text": _escaped(headline), "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _escaped(text: str) -> str:
    """Slack reads & < > as markup, and refuses a whole message over one long section."""
    text = html.escape(text, quote=False)
    return text if len(text) <= SLACK_SECTION_CHARS else re.sub(r"&\w*$", "", text[: SLACK_SECTION_CHARS - 1]) + "…"
