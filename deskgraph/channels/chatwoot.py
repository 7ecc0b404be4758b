"""The desk as a Chatwoot agent bot, which keeps a thread and its Chatwoot conversation in step.

No other module knows Chatwoot. The paths in comments are files in github.com/chatwoot/chatwoot.
"""

import hmac
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from deskgraph.channels.approvals import approval_at, approval_in_words
from deskgraph.channels.posting import Post, PostingChannel
from deskgraph.checkpoints import attachments, journal, outbox, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.checkpoints.threads import Thread
from deskgraph.core import steps
from deskgraph.core.errors import BadInput, Unauthorized
from deskgraph.core.steps import CommentStep, EscalationStep, MessageStep, Step, customer_message, is_message_from
from deskgraph.core.text import clean, shorten
from deskgraph.core.vocabulary import ALL, Json, without_empty
from deskgraph.desk.definition import Desk
from deskgraph.desk.schema import Table
from deskgraph.desk.secrets import Address, Secret, read_address, read_secret
from deskgraph.service import closing, customers, operators
from deskgraph.service.channel import Arrival
from deskgraph.service.customers import Accepted, Incoming
from deskgraph.service.inputs import MAX_TEXT_CHARS, checked_text, cut_to_limit, is_name
from deskgraph.service.waiting import report_undelivered

NAME = "chatwoot"  # The channel's name, and that of the operator who stands for all of Chatwoot's.
TOLERANCE = 300  # Seconds by which an event's timestamp may differ from this machine's clock.
_THREAD_ID = re.compile(r"chatwoot:(\d+):(\d+)")
_FILES = "files"  # In a stored payload, the ids of the files that go with it.
_CUT = "\n[Cut here. The whole message is in Chatwoot.]"
_TO_APPROVE = "Decide it in deskgraph's console. Opening or resolving this conversation declines it."
# The events whose payload is the conversation itself (app/listeners/agent_bot_listener.rb).
_CHANGES = ("conversation_opened", "conversation_resolved", "conversation_status_changed", "conversation_updated")


class ChatwootSettings(Table):
    """The `[chatwoot]` table."""

    url: Address
    token: Secret = "${CHATWOOT_BOT_TOKEN}"
    secret: Secret = "${CHATWOOT_BOT_SECRET}"
    identify: bool = False  # Whether a verified contact's identifier is this desk's customer_id.


class Chatwoot(PostingChannel):
    """A Chatwoot agent bot's event, signed with the bot's secret. It is stored at once, and replied to afterwards."""

    table_type = ChatwootSettings
    takes_posts = True
    retry_status = 500  # Chatwoot posts again after 429 and 500, and not after 503 (lib/webhooks/trigger.rb).
    has_own_inbox = True
    longest_wait = 60  # A customer is waiting.
    refusals = (422,)  # 404 is not one, since some proxies answer with it while Chatwoot restarts.
    timeout = 60  # It may carry files.
    files_field = "attachments[]"
    name = NAME

    def __init__(self, settings: ChatwootSettings, desk: Desk) -> None:
        self._settings = settings
        self._desk = desk

    @classmethod
    def from_table(cls, table: ChatwootSettings, desk: Desk) -> list[Self]:
        return [cls(table, desk)]

    def check_secrets(self) -> None:
        _ = self._api, self._signing_key

    def receive(self, headers: Mapping[str, str], body: bytes) -> Arrival | None:
        _check_signature(headers, body, self._signing_key)
        news = _read_event(body, self._settings.identify)
        if not news:
            return None
        return Arrival(lambda tx: _store(tx, news, self._settings, self._desk), news.status == "resolved")

    def payloads(self, tx: Tx, thread: Thread, step: Step) -> list[Json]:
        if not _THREAD_ID.fullmatch(thread.id):
            return []
        match step:
            case MessageStep() if step.role != "customer" and not (_came_from_chatwoot(step) or step.reminder):
                files = without_empty({_FILES: [file["id"] for file in step.attachments]})
                return [] if _escalation_notice(tx, thread, step.seq) else [_outgoing(step.text) | files]
            case EscalationStep():
                # The notice goes first, so that nothing from the bot follows once people have the conversation.
                notice = _escalation_notice(tx, thread, step.seq + 1)
                told = [_outgoing(notice.text)] if notice else []
                must_open = thread.status in ("waiting", "claimed") and thread.operator != NAME
                return [*told, _private_note(step.brief), *([{"status": "open"}] if must_open else [])]
            case steps.PauseStep() if call := approval_at(tx, thread.id, step):
                return [_private_note(f"Needs approval: {approval_in_words(call)[:4000]}\n{_TO_APPROVE}")]
            case steps.ReleaseStep() if step.operator != NAME:
                return [{"status": "pending"}]
            case steps.WithdrawStep():
                return [{"status": "pending"}]
            case steps.ReopenStep():
                return [{"status": "open"}]
            case steps.CloseStep() if step.operator != NAME and thread.status == "closed":
                return [{"status": "resolved"}]
        return []

    def prepare(self, tx: Tx, parcel: Parcel) -> Parcel:
        body = json.loads(parcel.payload)
        files = [attachments.get(tx, parcel.thread_id, file_id) for file_id in body.pop(_FILES, [])]
        return replace(parcel, payload=json.dumps(body), files=files) if files else parcel

    def give_up(self, tx: Tx, parcel: Parcel, cause: str) -> None:
        # Chatwoot answers 422 to passing errors too, so the customer may be left with no reply for no good reason.
        if json.loads(parcel.payload).get("private") is False:
            report_undelivered(tx, parcel.thread_id, f"Chatwoot did not take a reply ({cause}).", self._desk)

    def post_for(self, parcel: Parcel) -> Post:
        # A bot's token may create messages and toggle the status (access_token_auth_helper.rb).
        _, account, conversation = parcel.thread_id.split(":")
        action = "toggle_status" if "status" in json.loads(parcel.payload) else "messages"
        return Post(f"{self._api.url}/accounts/{account}/conversations/{conversation}/{action}", self._api.headers)

    @cached_property
    def _api(self) -> Post:
        url = read_address(self._settings.url, NAME).rstrip("/")
        return Post(f"{url}/api/v1", {"api_access_token": read_secret(self._settings.token, NAME)})

    @cached_property
    def _signing_key(self) -> bytes:
        return read_secret(self._settings.secret, NAME).encode()


# What Chatwoot is told


def _came_from_chatwoot(step: MessageStep) -> bool:
    return step.role == "operator" and (step.message_id or "").startswith(f"{NAME}-")


def _escalation_notice(tx: Tx, thread: Thread, seq: int) -> MessageStep | None:
    """Return the step with this `seq`, if it is the notice that follows an escalation."""
    match journal.read(tx, thread.id, after=seq - 2, limit=2):
        case [EscalationStep(), MessageStep(role="notice") as notice]:
            return notice
    return None


def _outgoing(text: str, private: bool = False) -> Json:
    # Outside backticks, Chatwoot renders what it is sent as a Liquid template (app/models/concerns/liquidable.rb).
    inert = re.sub(r"(`[^`]*`)|\{(?=\{)", lambda found: found[1] or "{ ", text.replace("{%", "{ %"))
    return {"content": inert, "message_type": "outgoing", "private": private}


def _private_note(text: str) -> Json:
    # It quotes the customer, who must not hide a link or notify anyone (app/services/messages/mention_service.rb).
    return _outgoing(text.replace("](", "] (").replace("mention://", "mention: //"), private=True)


# What Chatwoot posts

_Number = Annotated[int, Field(ge=0, lt=2**63)]


class _Sender(BaseModel):
    type: str | None = None
    name: str | None = None
    identifier: str | None = None


class _Meta(BaseModel):
    sender: _Sender | None = None
    hmac_verified: bool | None = None


class _Account(BaseModel):
    id: _Number


class _LastMessage(BaseModel):
    account_id: _Number | None = None


class _Attachment(BaseModel):
    file_type: str | None = None


class _Email(BaseModel):
    """What app/presenters/mail_presenter.rb keeps of an e-mail."""

    subject: str | None = None
    auto_reply: bool | None = None


class _ContentAttributes(BaseModel):
    email: _Email | None = None
    external_echo: bool | None = None  # It was written in the WhatsApp or Instagram app, so it has no sender.


class _PostedConversation(BaseModel):
    """A conversation, as app/presenters/conversations/event_data_presenter.rb writes it."""

    id: _Number
    status: Literal["pending", "open", "snoozed", "resolved"]
    updated_at: float = Field(0, allow_inf_nan=False)
    meta: _Meta = _Meta()
    account: _Account | None = None  # Some versions name it only in the last message.
    messages: list[_LastMessage] = []


class _PostedMessage(BaseModel):
    """A message, as `webhook_data` in app/models/message.rb writes it."""

    id: _Number
    message_type: str
    content: str | None = None
    content_attributes: _ContentAttributes | None = None
    private: bool = False
    attachments: list[_Attachment] | None = None
    sender: _Sender | None = None
    account: _Account
    conversation: _PostedConversation


@dataclass(frozen=True)
class _Said:
    message_id: str
    text: str
    operator: str | None  # It is None for the customer.
    subject: str = ""


@dataclass(frozen=True)
class _News:
    """What one event says about a conversation."""

    thread_id: str
    status: str  # It is "pending" while the bot has the conversation.
    as_of: float  # By Chatwoot's clock.
    customer_id: str | None
    said: _Said | None


def _check_signature(headers: Mapping[str, str], body: bytes, key: bytes) -> None:
    """Raise `Unauthorized` unless the event is signed as `request_headers` in lib/webhooks/trigger.rb signs it."""
    timestamp = headers.get("x-chatwoot-timestamp", "")
    signature = headers.get("x-chatwoot-signature", "")
    if not (signature and timestamp.isdecimal() and len(timestamp) < 13):
        raise Unauthorized("X-Chatwoot-Signature or X-Chatwoot-Timestamp is missing. Chatwoot signs from 4.13 on.")
    expected = "sha256=" + hmac.new(key, f"{timestamp}.".encode() + body, "sha256").hexdigest()
    if not hmac.compare_digest(signature.encode("latin-1"), expected.encode()):
        raise Unauthorized("The signature was not made with the bot's secret.")
    if abs(time.time() - int(timestamp)) > TOLERANCE:
        raise Unauthorized(f"X-Chatwoot-Timestamp is more than {TOLERANCE} seconds from this machine's clock.")


def _read_event(body: bytes, identify: bool) -> _News | None:
    """Read an event. Returns None for one that is nothing for the desk."""
    try:
        return _read_payload(clean(json.loads(body)), identify)
    except ValidationError as errors:
        error = errors.errors()[0]
        raise BadInput(f"This is not Chatwoot's event. {'.'.join(map(str, error['loc']))}: {error['msg']}.") from None
    except ValueError:
        raise BadInput("The body is not valid JSON.") from None


def _read_payload(payload: Any, identify: bool) -> _News | None:
    event = payload.get("event") if isinstance(payload, dict) else None
    if event == "message_created":
        message = _PostedMessage.model_validate(payload)
        said = _what_was_said(message)
        return _news(message.account.id, message.conversation, identify, said) if said else None
    if event in _CHANGES:
        changed = _PostedConversation.model_validate(payload)
        account = changed.account.id if changed.account else next((last.account_id for last in changed.messages), None)
        return None if account is None else _news(account, changed, identify, None)
    return None


def _news(account: int, conversation: _PostedConversation, identify: bool, said: _Said | None) -> _News:
    meta = conversation.meta
    # Anyone can claim an identifier. Only a verified one was signed by the company.
    claimed = meta.sender.identifier if identify and meta.hmac_verified and meta.sender else None
    customer_id = claimed if claimed and is_name(claimed) else None
    return _News(f"{NAME}:{account}:{conversation.id}", conversation.status, conversation.updated_at, customer_id, said)


def _what_was_said(message: _PostedMessage) -> _Said | None:
    """Read a message. Returns None for a private note, an auto-reply, and what a bot or a rule wrote."""
    sender = message.sender or _Sender()
    attributes = message.content_attributes or _ContentAttributes()
    email = attributes.email or _Email()
    is_by_person = sender.type == "user" or (attributes.external_echo and sender.type is None)
    by_operator = message.message_type == "outgoing" and is_by_person
    if message.private or email.auto_reply or not (by_operator or message.message_type == "incoming"):
        return None
    kinds = [shorten(attachment.file_type or "file", 20) for attachment in message.attachments or []]
    attached = f"[Attached, and visible only to people in Chatwoot: {', '.join(kinds)}]" if kinds else ""
    text = f"{(message.content or '').strip()}\n{attached}".strip()
    operator = (shorten(sender.name or "", 100) or NAME) if by_operator else None
    return _Said(f"{NAME}-{message.id}", text, operator, "" if by_operator else shorten(email.subject or "", 300))


# What that does to a thread


def _store(tx: Tx, news: _News, settings: ChatwootSettings, desk: Desk) -> Accepted:
    """Store an event in one transaction, which changes nothing when the event comes again."""
    said = news.said
    is_for_the_bot = said and not said.operator and news.status == "pending"
    thread = (
        threads.get_or_create(tx, news.thread_id) if is_for_the_bot else threads.find(tx, news.thread_id, lock=True)
    )
    if not thread:  # People have had the conversation from its start.
        return Accepted(news.thread_id, 0, 0)
    recent = journal.latest(tx, thread.id, 200)
    if said and _is_stored(tx, thread, said, recent):
        return _without_a_turn(thread)
    # Events overtake each other, so only the newest decides who has the thread.
    newest = max((step.as_of for step in recent if isinstance(step, MessageStep | CommentStep)), default=0)
    if news.as_of >= newest:
        thread = _follow_status(tx, thread, news, recent, desk)
    if not said:
        return _without_a_turn(thread)

    # Later mails only repeat the subject, and a "yes" must stay a bare yes.
    subject = "" if thread.asked and said.text else said.subject
    whole = f"{subject}\n\n{said.text}".strip() or "[A message with no text]"
    is_too_long = len(whole) > MAX_TEXT_CHARS
    text = checked_text(cut_to_limit(whole, _CUT), desk)
    if said.operator:
        step = MessageStep(
            role="operator", author=said.operator, text=text, message_id=said.message_id, as_of=news.as_of
        )
        return _without_a_turn(journal.append(tx, thread, [step]))
    if thread.status == "closed" and not is_for_the_bot:  # A muted conversation stays resolved, and gets no answer.
        step = customer_message(text, message_id=said.message_id, as_of=news.as_of)
        return _without_a_turn(journal.append(tx, thread, [step]))
    # After contacts are merged, or a shared browser changes hands, no agent may act for the first customer.
    is_stranger = settings.identify and thread.customer_id not in (None, news.customer_id)
    seen = 0 if thread.confirmation and _has_yet_to_hear(tx, thread, thread.confirmation["seq"]) else ALL
    incoming = Incoming(thread.id, text, said.message_id, None if is_stranger else news.customer_id, seen=seen)
    step = customer_message(text, message_id=said.message_id, human=is_too_long or is_stranger, as_of=news.as_of)
    return customers.accept(tx, incoming, step, desk)


def _without_a_turn(thread: Thread) -> Accepted:
    return Accepted(thread.id, 0, thread.seq)


def _is_stored(tx: Tx, thread: Thread, said: _Said, recent: list[Step]) -> bool:
    """Say whether this message has come before. Only customers' messages are indexed by their id."""
    if any(is_message_from(step, "operator") and step.message_id == said.message_id for step in recent):
        return True
    return journal.with_message_id(tx, thread.id, said.message_id) is not None


def _follow_status(tx: Tx, thread: Thread, news: _News, recent: list[Step], desk: Desk) -> Thread:
    """Give the thread to whoever has the conversation."""
    seq_before = thread.seq
    desk = thread.served_by(desk)
    if news.status == "resolved":
        thread = closing.close(tx, thread.id, NAME, desk)
    elif news.status != "pending":
        if thread.status == "closed":
            thread = journal.append(tx, thread, [steps.OpenStep(owner=desk.first_agent)])
        if not thread.operator:
            thread = operators.claim(tx, thread.id, NAME, desk)
    elif thread.status in ("waiting", "claimed") and _has_heard_of_escalation(tx, thread, recent):
        thread = journal.append(tx, thread, [steps.ReleaseStep(operator=NAME, to=desk.first_agent)])
    if thread.seq == seq_before:
        return thread
    why = CommentStep(operator=NAME, text=f"The conversation is {news.status} in Chatwoot.", as_of=news.as_of)
    return journal.append(tx, thread, [why])


def _has_heard_of_escalation(tx: Tx, thread: Thread, recent: list[Step]) -> bool:
    """Say whether Chatwoot knows that the thread is with people. Until it does, "pending" is no handing back."""
    last_escalation = max((step.seq for step in recent if isinstance(step, EscalationStep)), default=0)
    return thread.operator == NAME or not _has_yet_to_hear(tx, thread, last_escalation)


def _has_yet_to_hear(tx: Tx, thread: Thread, seq: int) -> bool:
    """Say whether the step with this `seq` may not have reached Chatwoot."""
    return seq > outbox.last_announced(tx, thread.id) or outbox.holds(tx, thread.id, NAME)
