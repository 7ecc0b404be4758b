"""Keeps a thread and its Chatwoot conversation in step: what Chatwoot's events do here, and what it is told in turn.

Paths in comments are in github.com/chatwoot/chatwoot.
"""

import json
import re
from dataclasses import dataclass

from deskgraph.channels.webhooks import approval_at
from deskgraph.checkpoints import journal, outbox, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import Json, Step, message, written_call
from deskgraph.desk.channel_settings import ChatwootSettings
from deskgraph.desk.definition import Desk
from deskgraph.service import customers, operators
from deskgraph.service.channel import Post, address, filled
from deskgraph.service.customers import MAX_TEXT_CHARS, Accepted, Incoming

CHATWOOT = "chatwoot"  # the destination, and the operator who stands for all of Chatwoot's
_THREAD_ID = re.compile(r"chatwoot:(\d+):(\d+)")
_CUT = "\n[Cut here. The whole message is in Chatwoot.]"
_TO_APPROVE = "Decide it in deskgraph's console. Opening or resolving this conversation declines it."


@dataclass(frozen=True)
class Said:
    id: int
    text: str
    operator: str | None = None  # None for the customer


@dataclass(frozen=True)
class News:
    """One event about a conversation."""

    account: int
    conversation: int
    status: str  # pending while the bot has it; else open, snoozed or resolved
    as_of: float  # by Chatwoot's clock
    customer_id: str | None = None
    said: Said | None = None

    @property
    def thread_id(self) -> str:
        return f"chatwoot:{self.account}:{self.conversation}"


def receive(tx: Tx, news: News, desk: Desk) -> Accepted:
    """One transaction, which changes nothing when an event comes again."""
    said, thread_id = news.said, news.thread_id
    for_the_bot = said and not said.operator and news.status == "pending"
    thread = threads.get_or_create(tx, thread_id) if for_the_bot else threads.find(tx, thread_id, lock=True)
    if not thread:  # people have had the conversation from its start
        return Accepted(thread_id, 0, 0)
    recent, message_id = journal.latest(tx, thread_id, 200), f"{CHATWOOT}-{said.id}" if said else ""
    if journal.with_message_id(tx, thread_id, message_id) or any(s.get("message_id") == message_id for s in recent):
        return Accepted(thread_id, 0, thread.seq)
    if news.as_of >= max((step.get("as_of", 0) for step in recent), default=0):  # events overtake each other
        thread = _follow(tx, thread, news, recent, desk)
    if not said:
        return Accepted(thread_id, 0, thread.seq)

    too_long = len(said.text) > MAX_TEXT_CHARS
    text = customers.checked_text(said.text[: MAX_TEXT_CHARS - len(_CUT)] + _CUT if too_long else said.text, desk)
    ours = {"message_id": message_id, "as_of": news.as_of}
    if said.operator:
        step = message("operator", said.operator, text, **ours)
        return Accepted(thread_id, 0, journal.append(tx, thread, [step]).seq)
    if thread.status == "closed" and not for_the_bot:  # a muted conversation stays resolved, and gets no answer
        return Accepted(thread_id, 0, journal.append(tx, thread, [message("customer", "customer", text, **ours)]).seq)
    # After contacts are merged, or a shared browser changes hands, no agent may act for the first customer.
    identifies = bool(desk.settings.chatwoot and desk.settings.chatwoot.identify)
    stranger = identifies and thread.customer_id not in (None, news.customer_id)
    incoming = Incoming(thread_id, text, message_id, None if stranger else news.customer_id)
    step = message("customer", "customer", text, human=too_long or stranger, **ours)
    return customers.accept(tx, incoming, step, desk)


def _follow(tx: Tx, thread: Thread, news: News, recent: list[Step], desk: Desk) -> Thread:
    """Give the thread to whoever has the conversation."""
    before = thread.seq
    if news.status == "resolved":
        thread = operators.close(tx, thread.id, CHATWOOT, desk)
    elif news.status != "pending":
        if thread.status == "closed":
            thread = journal.append(tx, thread, [Step("open", {"owner": desk.first_agent})])
        thread = thread if thread.operator else operators.claim(tx, thread.id, CHATWOOT)
    elif thread.status in ("waiting", "claimed") and _was_opened(tx, thread, recent):
        thread = journal.append(tx, thread, [Step("release", {"operator": CHATWOOT, "to": desk.first_agent})])
    if thread.seq == before:
        return thread
    why = {"operator": CHATWOOT, "text": f"The conversation is {news.status} in Chatwoot.", "as_of": news.as_of}
    return journal.append(tx, thread, [Step("comment", why)])


def _was_opened(tx: Tx, thread: Thread, recent: list[Step]) -> bool:
    """Until Chatwoot has heard of an escalation, `pending` is only where the conversation was, and no handing back."""
    announced = tx.value("SELECT announced FROM threads WHERE id = ?", thread.id)
    unannounced = any(step.kind == "escalation" and step.seq > announced for step in recent)
    return thread.operator == CHATWOOT or not (unannounced or outbox.holds(tx, thread.id, CHATWOOT))


class Chatwoot:
    """As a destination. A bot's token may create messages and toggle the status (access_token_auth_helper.rb)."""

    def __init__(self, settings: ChatwootSettings) -> None:
        self.name, self.longest_wait = CHATWOOT, 60.0  # a customer is waiting
        self.refusals: tuple[int, ...] = (422,)  # not 404, which some proxies answer while Chatwoot restarts
        self._url, self._token = address(CHATWOOT, settings.url).rstrip("/"), filled(CHATWOOT, settings.token)
        filled(CHATWOOT, settings.secret)  # the route's, so that its lack is found at the start too

    def payloads(self, tx: Tx, thread: Thread, step: Step) -> list[Json]:
        came_from_there = "message_id" in step.data or step.get("operator") == CHATWOOT
        if came_from_there or not _THREAD_ID.fullmatch(thread.id):
            return []
        match step.kind:
            case "message" if not (step.from_customer or step.get("reminder")):
                return [] if _notice_of_escalation(tx, thread, step.seq) else [_message(step["text"])]
            case "escalation":
                # The notice goes first, so that nothing from the bot follows once people have the conversation.
                told = [_message(notice["text"])] if (notice := _notice_of_escalation(tx, thread, step.seq + 1)) else []
                still_to_open = thread.status in ("waiting", "claimed") and thread.operator != CHATWOOT
                return [*told, _note(step["brief"]), *([{"status": "open"}] if still_to_open else [])]
            case "pause" if call := approval_at(tx, thread, step):
                return [_note(f"Needs approval: {written_call(call['tool'], call['args'])[:2000]}\n{_TO_APPROVE}")]
            case "release":
                return [{"status": "pending"}]
            case "close" if thread.status == "closed":
                return [{"status": "resolved"}]
        return []

    def post(self, parcel: Parcel) -> Post:
        _, account, conversation = parcel.thread_id.split(":")
        action = "toggle_status" if "status" in json.loads(parcel.payload) else "messages"
        url = f"{self._url}/api/v1/accounts/{account}/conversations/{conversation}/{action}"
        return Post(url, {"api_access_token": self._token})


def _notice_of_escalation(tx: Tx, thread: Thread, seq: int) -> Step | None:
    """The step with this `seq`, if it is one."""
    pair = journal.read(tx, thread.id, after=seq - 2, limit=2)
    return pair[1] if len(pair) == 2 and pair[0].kind == "escalation" and pair[1].get("role") == "notice" else None


def _message(text: str, private: bool = False) -> Json:
    # Outside backticks, Chatwoot renders what it is sent as a Liquid template (app/models/concerns/liquidable.rb).
    inert = re.sub(r"(`[^`]*`)|\{(?=\{)", lambda found: found[1] or "{ ", text.replace("{%", "{ %"))
    return {"content": inert, "message_type": "outgoing", "private": private}


def _note(text: str) -> Json:
    """It quotes the customer, who must not hide a link or notify anyone (app/services/messages/mention_service.rb)."""
    return _message(text.replace("](", "] (").replace("mention://", "mention: //"), private=True)
