"""What a customer does to a thread: open it, write to it, rate a reply. Each is one transaction."""

import re
from dataclasses import dataclass

from deskgraph.checkpoints import journal, keys, leases, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import BadInput, Conflict, Forbidden, NotFound, TooMany
from deskgraph.core.steps import Step, message, present
from deskgraph.core.text import clean, mask
from deskgraph.desk.definition import Desk
from deskgraph.runtime import jobs

MAX_TEXT_CHARS = 32_000
MAX_NAME_CHARS = 256
THREAD_ID = r"[A-Za-z0-9._:@-]{1,128}"


def checked_id(thread_id: str) -> str:
    if not re.fullmatch(THREAD_ID, thread_id):
        raise BadInput(f"A thread_id is 1 to 128 of A-Z a-z 0-9 . _ : @ -, and {thread_id[:140]!a} is not.")
    return thread_id


def checked_name(field: str, value: str) -> str:
    if not value.strip() or len(value) > MAX_NAME_CHARS or not value.isprintable():
        raise BadInput(f"{field} must be 1 to {MAX_NAME_CHARS} printable characters, and not blank.")
    return value


def checked_text(text: str, desk: Desk) -> str:
    """As it is stored, and as models see it."""
    if len(text) > MAX_TEXT_CHARS:
        raise BadInput(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}. Send it in parts.")
    if not text.strip():
        raise BadInput("The text is blank.")
    return mask(text, desk.settings.mask)


@dataclass(frozen=True)
class Incoming:
    thread_id: str
    text: str
    message_id: str | None = None
    customer_id: str | None = None
    human: bool = False  # the customer asks for a person
    stream: bool = False
    create: bool = True

    def as_step(self, desk: Desk) -> Step:
        """Raises `BadInput`."""
        checked_id(self.thread_id)
        for field, value in (("message_id", self.message_id), ("customer_id", self.customer_id)):
            if value is not None:
                checked_name(field, value)
        more = {"message_id": self.message_id, "human": self.human, "stream": self.stream}
        return message("customer", "customer", checked_text(self.text, desk), **more)


@dataclass(frozen=True)
class Accepted:
    """A turn that is on disk."""

    thread_id: str
    turn: int
    seq: int  # the thread's last step at that moment
    job: jobs.Job | None = None  # set if this process is the one to run it


def accept(tx: Tx, incoming: Incoming, step: Step, desk: Desk) -> Accepted:
    thread_id = incoming.thread_id
    thread = threads.get_or_create(tx, thread_id) if incoming.create else threads.get(tx, thread_id, lock=True)
    opening = _opening(thread, incoming.customer_id, desk)
    if incoming.message_id and (first := journal.with_message_id(tx, thread_id, incoming.message_id)):
        if first["text"] != step["text"]:
            raise Conflict(f'The message_id "{incoming.message_id}" was used for another text. Give this one its own.')
        return Accepted(thread_id, first.seq, thread.seq)
    if len(leases.queued(tx, thread_id)) > (limit := desk.settings.limits.queued_turns):
        raise TooMany(f"{limit} messages are waiting on this thread already. Wait for an answer, then resend.")
    thread = journal.append(tx, thread, [*opening, step])
    return begin_turn(tx, thread, desk)


def begin_turn(tx: Tx, thread: Thread, desk: Desk) -> Accepted:
    """For the step that was stored last."""
    leases.enqueue(tx, thread.id, thread.seq)
    if thread.status != "open":
        return Accepted(thread.id, thread.seq, leases.hold(tx, thread).seq)
    job = jobs.take(tx, thread, desk)
    return Accepted(thread.id, thread.seq, job.thread.seq if job else thread.seq, job)


def _opening(thread: Thread, customer_id: str | None, desk: Desk) -> list[Step]:
    steps = [Step("open", {"owner": desk.first_agent})] if not thread.seq or thread.status == "closed" else []
    if customer_id is None or customer_id == thread.customer_id:
        return steps
    if thread.customer_id is not None:
        raise Conflict("This thread belongs to another customer. Start a new thread for this one.")
    return [*steps, Step("customer", {"customer_id": customer_id})]


def open_thread(tx: Tx, thread_id: str, customer_id: str | None, desk: Desk) -> str:
    """Returns its first token."""
    thread = threads.get_or_create(tx, thread_id)
    journal.append(tx, thread, _opening(thread, customer_id, desk))
    return keys.add_token(tx, thread_id, desk.settings.token_lifetime)


def new_token(tx: Tx, thread_id: str, only_if_anonymous: bool, desk: Desk) -> str:
    if threads.get(tx, thread_id, lock=True).customer_id is not None and only_if_anonymous:
        raise Forbidden("Only the API key may make a token for a thread that has a customer.")
    return keys.add_token(tx, thread_id, desk.settings.token_lifetime)


def rate(tx: Tx, thread_id: str, seq: int, rating: str) -> None:
    thread, reply = threads.get(tx, thread_id, lock=True), journal.at(tx, thread_id, seq)
    if not (reply and reply.kind == "message" and reply["role"] in ("agent", "operator")):
        raise NotFound(f"This thread has no reply with the seq {seq}.")
    earlier = [
        step["rating"] for step in journal.read(tx, thread_id, after=seq, kinds=["rating"]) if step["message"] == seq
    ]
    if earlier[-1:] != [rating]:
        fields = {"message": seq, "rating": clean(rating), **present({"was": earlier and earlier[-1]})}
        journal.append(tx, thread, [Step("rating", fields)])
