"""Outgoing webhooks: events that are signed as Standard Webhooks specifies, or the same events as Slack messages.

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
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, model_validator

from deskgraph.channels.approvals import approval_at, approval_in_words
from deskgraph.channels.posting import Post, PostingChannel
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.checkpoints.threads import Thread
from deskgraph.core import env
from deskgraph.core.errors import BadInput, suggest
from deskgraph.core.step_parts import Placement
from deskgraph.core.steps import CloseStep, EscalationStep, MessageStep, OverdueStep, PauseStep, ReopenStep, Step
from deskgraph.core.vocabulary import GENERAL, Json, without_empty
from deskgraph.desk.definition import Desk
from deskgraph.desk.schema import Table
from deskgraph.desk.secrets import Address, Secret, read_address, read_secret
from deskgraph.service.answers import Message

EventType = Literal["thread.escalated", "approval.requested", "thread.overdue", "reply.sent", "thread.closed"]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)
MIN_KEY_BYTES = 24
SLACK_SECTION_CHARS = 3000
_NEEDS_A_PERSON: tuple[EventType, ...] = ("thread.escalated", "approval.requested", "thread.overdue")


def _event_names(given: Any) -> list[str]:
    listed = given if isinstance(given, list | tuple) else [given]
    names = [str(name).strip().lower() for name in listed]
    for name in names:
        if name not in EVENT_TYPES:
            raise ValueError(f'there is no event "{name}".{suggest(name, EVENT_TYPES)}')
    return names


class WebhookSettings(Table):
    """One `[webhooks.NAME]` table."""

    url: Address
    secret: Secret | None = None
    format: Literal["standard", "slack"] = "standard"
    events: Annotated[tuple[EventType, ...], BeforeValidator(_event_names)] | None = None

    @model_validator(mode="after")
    def _can_be_signed(self) -> Self:
        if self.format == "standard" and not self.secret:
            raise ValueError('it needs a secret to sign with, such as secret = "${CRM_SECRET}".')
        return self


@dataclass(frozen=True)
class _WebhookEvent:
    type: EventType
    fields: Json  # What a standard webhook carries.
    headline: str  # What a Slack message says, with the detail below it.
    detail: str


class Webhook(PostingChannel):
    """One address that is told of events."""

    table_type = dict[str, WebhookSettings]

    def __init__(self, name: str, settings: WebhookSettings, desk_name: str) -> None:
        self.name = f"webhooks.{name}"
        self._settings = settings
        self._desk_name = desk_name
        self._is_slack = settings.format == "slack"
        self.refusals = (400, 410) if self._is_slack else (410,)
        usual_events = _NEEDS_A_PERSON if self._is_slack else EVENT_TYPES
        self._events = usual_events if settings.events is None else settings.events

    @classmethod
    def from_table(cls, table: dict[str, WebhookSettings], desk: Desk) -> list[Self]:
        return [cls(name, settings, desk.settings.name) for name, settings in table.items()]

    def check_secrets(self) -> None:
        _ = self._url, self._keys

    def payloads(self, tx: Tx, thread: Thread, step: Step) -> list[Json]:
        event = _event_of(tx, thread, step)
        if not event or event.type not in self._events:
            return []
        if self._is_slack:
            is_takeover = event.fields.get("reason") == "takeover"  # Then nobody is waiting.
            return [] if is_takeover else [_slack_message(self._desk_name, thread.id, event)]
        data = {"thread_id": thread.id, "customer_id": thread.customer_id, "seq": step.seq, **event.fields}
        timestamp = datetime.fromtimestamp(step.at, UTC).isoformat(timespec="milliseconds")
        return [{"type": event.type, "timestamp": timestamp, "data": data}]

    def post_for(self, parcel: Parcel) -> Post:
        if not self._keys:
            return Post(self._url, {})
        # A payload names its thread, step and time, so its hash is an id that every attempt shares.
        event_id = f"msg_{hashlib.sha256(parcel.payload.encode()).hexdigest()[:32]}"
        now = str(int(time.time()))
        signed = f"{event_id}.{now}.{parcel.payload}".encode()
        digests = [base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in self._keys]
        signatures = " ".join(f"v1,{digest}" for digest in digests)
        return Post(self._url, {"webhook-id": event_id, "webhook-timestamp": now, "webhook-signature": signatures})

    @cached_property
    def _url(self) -> str:
        return read_address(self._settings.url, self.name)

    @cached_property
    def _keys(self) -> list[bytes]:
        """Decode the keys to sign with. There are several while a secret is being replaced."""
        secret = self._settings.secret
        if not secret:
            return []
        with suppress(ValueError):
            encoded = [word.removeprefix("whsec_").rstrip("=") for word in read_secret(secret, self.name).split()]
            keys = [base64.b64decode(word + "=" * (-len(word) % 4), validate=True) for word in encoded]
            if all(len(key) >= MIN_KEY_BYTES for key in keys):
                return keys
        (variable,) = env.referenced_variables(secret, self.name)
        command = 'echo "whsec_$(openssl rand -base64 32)"'
        raise BadInput(
            f"{variable} must be whsec_ and {MIN_KEY_BYTES} or more bytes in base64. Make one with: {command}"
        )


def _event_of(tx: Tx, thread: Thread, step: Step) -> _WebhookEvent | None:
    fields: Json
    match step:
        case EscalationStep() | ReopenStep():
            fields = {"reason": step.reason, "brief": step.brief, **_place_of(step)}
            return _WebhookEvent("thread.escalated", fields, "a customer is waiting for a person", step.brief)
        case PauseStep() if call := approval_at(tx, thread.id, step):
            detail = approval_in_words(call)
            fields = {"approval": call, **_place_of(step)}
            return _WebhookEvent("approval.requested", fields, "a customer is waiting for an approval", detail)
        case OverdueStep():
            return _WebhookEvent("thread.overdue", _place_of(step), "a first reply is overdue", thread.subject or "…")
        case MessageStep() if step.role != "customer":
            fields = {"role": step.role, "author": step.author, "text": step.text, "sources": step.sources}
            fields |= without_empty({"confirmation": step.confirmation})
            fields |= without_empty({"attachments": [file.model_dump() for file in Message.of(step).attachments]})
            return _WebhookEvent("reply.sent", fields, "a reply was sent", f"{step.author}: {step.text}")
        case CloseStep():
            fields = {"operator": step.operator}
            return _WebhookEvent("thread.closed", fields, "a thread was closed", f"Closed by {step.operator}.")
    return None


def _place_of(step: Placement) -> Json:
    return {"queue": step.queue, "due_at": step.due_at}


def _slack_message(desk_name: str, thread_id: str, event: _WebhookEvent) -> Json:
    """Write an event for Slack. Whatever a customer can influence, even the thread's id, is in `plain_text` blocks."""
    queue = event.fields.get("queue", GENERAL)
    headline = f"{desk_name}: {event.headline}" + ("" if queue == GENERAL else f" in {queue}")
    blocks = [
        {"type": "section", "text": _plain_text(headline)},
        {"type": "section", "text": _plain_text(event.detail)},
        {"type": "context", "elements": [_plain_text(thread_id)]},
    ]
    return {"text": _escaped(headline), "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _plain_text(text: str) -> Json:
    return {"type": "plain_text", "text": _escaped(text), "emoji": False}


def _escaped(text: str) -> str:
    """Escape & < >, which Slack reads as markup, and cut a text that is so long that it would refuse the message."""
    text = html.escape(text, quote=False)
    if len(text) <= SLACK_SECTION_CHARS:
        return text
    return re.sub(r"&\w*$", "", text[: SLACK_SECTION_CHARS - 1]) + "…"
