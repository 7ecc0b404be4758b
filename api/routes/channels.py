"""The address that a Chatwoot agent bot posts its events to. Paths in comments are in github.com/chatwoot/chatwoot."""

import hmac
import json
import time
from typing import Annotated, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import JSONResponse

from deskgraph.api.access import Desk
from deskgraph.channels.chatwoot import CHATWOOT, News, Said
from deskgraph.core.errors import BadInput, NotFound, Unauthorized, Unavailable
from deskgraph.core.text import clean, shorten
from deskgraph.service.channel import filled
from deskgraph.service.customers import MAX_NAME_CHARS

router = APIRouter(prefix="/v1/channels", tags=["Channels"])
TOLERANCE = 300  # seconds by which an event's timestamp may differ from this clock
# As app/listeners/agent_bot_listener.rb names them. Their payload is the conversation itself.
_CHANGES = ("conversation_opened", "conversation_resolved", "conversation_status_changed", "conversation_updated")
Id = Annotated[int, Field(ge=0, lt=2**63)]


class _Sender(BaseModel):
    type: str | None = None
    name: str | None = None
    identifier: str | None = None


class _Meta(BaseModel):
    sender: _Sender | None = None
    hmac_verified: bool | None = None


class _Account(BaseModel):
    id: Id


class _LastMessage(BaseModel):
    account_id: Id | None = None


class _Conversation(BaseModel):
    """app/presenters/conversations/event_data_presenter.rb"""

    id: Id
    status: Literal["pending", "open", "snoozed", "resolved"]
    updated_at: float = Field(0, allow_inf_nan=False)
    meta: _Meta = _Meta()
    account: _Account | None = None  # some versions name it only in the last message
    messages: list[_LastMessage] = []


class _Attachment(BaseModel):
    file_type: str | None = None


class _Message(BaseModel):
    """`webhook_data` in app/models/message.rb"""

    id: Id
    message_type: str
    content: str | None = None
    private: bool = False
    attachments: list[_Attachment] | None = None
    sender: _Sender | None = None
    account: _Account
    conversation: _Conversation


@router.post("/chatwoot")
async def chatwoot(request: Request, service: Desk) -> JSONResponse:
    """An agent bot's event, signed with the bot's secret. It is stored at once, and replied to afterwards."""
    if not (settings := service.desk.settings.chatwoot):
        raise NotFound("This desk has no [chatwoot] table in its desk.toml.")
    body = await request.body()
    _verify(request, body, filled(CHATWOOT, settings.secret))
    if not (news := _read(body, settings.identify)):
        return JSONResponse({"status": "ignored"})
    try:
        await service.hear_from_chatwoot(news)
    except Unavailable as error:  # Chatwoot tries again after 429 and 500, and not after 503 (lib/webhooks/trigger.rb)
        return JSONResponse({"detail": str(error)}, 500)
    return JSONResponse({"status": "accepted"})


def _verify(request: Request, body: bytes, key: str) -> None:
    """`request_headers` in lib/webhooks/trigger.rb"""
    timestamp, signature = (request.headers.get(f"x-chatwoot-{name}", "") for name in ("timestamp", "signature"))
    if not (signature and timestamp.isdecimal() and len(timestamp) < 13):
        raise Unauthorized("X-Chatwoot-Signature or X-Chatwoot-Timestamp is missing. Chatwoot signs from 4.13 on.")
    expected = "sha256=" + hmac.new(key.encode(), f"{timestamp}.".encode() + body, "sha256").hexdigest()
    if not hmac.compare_digest(signature.encode("latin-1"), expected.encode()):
        raise Unauthorized("The signature was not made with the bot's secret.")
    if abs(time.time() - int(timestamp)) > TOLERANCE:
        raise Unauthorized(f"X-Chatwoot-Timestamp is more than {TOLERANCE} seconds from this machine's clock.")


def _read(body: bytes, identify: bool) -> News | None:
    try:
        payload = clean(json.loads(body))
        event = payload.get("event") if isinstance(payload, dict) else None
        if event == "message_created":
            message = _Message.model_validate(payload)
            said = _said(message)
            return _news(message.account.id, message.conversation, identify, said) if said else None
        if event not in _CHANGES:
            return None
        changed = _Conversation.model_validate(payload)
    except ValidationError as errors:
        error = errors.errors()[0]
        raise BadInput(f"This is not Chatwoot's event. {'.'.join(map(str, error['loc']))}: {error['msg']}.") from None
    except ValueError:
        raise BadInput("The body is not valid JSON.") from None
    account = changed.account.id if changed.account else next((last.account_id for last in changed.messages), None)
    return None if account is None else _news(account, changed, identify, None)


def _news(account: int, conversation: _Conversation, identify: bool, said: Said | None) -> News:
    meta = conversation.meta  # anyone can claim an identifier, and only a verified one was signed by the company
    claimed = (meta.sender.identifier or "") if identify and meta.hmac_verified and meta.sender else ""
    customer_id = claimed if claimed.strip() and claimed.isprintable() and len(claimed) <= MAX_NAME_CHARS else None
    return News(account, conversation.id, conversation.status, conversation.updated_at, customer_id, said)


def _said(message: _Message) -> Said | None:
    """None for private notes, and for what a bot or a rule wrote, the desk's own replies included."""
    sender = message.sender or _Sender()
    by_operator = message.message_type == "outgoing" and sender.type == "user"
    if message.private or not (by_operator or message.message_type == "incoming"):
        return None
    kinds = [shorten(attachment.file_type or "file", 20) for attachment in message.attachments or []]
    attached = f"[Attached, and visible only to people in Chatwoot: {', '.join(kinds)}]" if kinds else ""
    text = f"{(message.content or '').strip()}\n{attached}".strip() or "[A message with no text]"
    return Said(message.id, text, (shorten(sender.name or "", 100) or CHATWOOT) if by_operator else None)
