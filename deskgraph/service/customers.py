"""What a customer does to a thread: open it, write to it, confirm a call, and rate a reply. Each is one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from deskgraph.checkpoints import journal, keys, leases, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import OpenQuestion, Thread
from deskgraph.core.errors import Conflict, NotFound, TooMany
from deskgraph.core.steps import (
    CustomerStep,
    MessageStep,
    OpenStep,
    RatingStep,
    Step,
    customer_message,
    is_message_from,
)
from deskgraph.core.text import clean
from deskgraph.core.vocabulary import ALL, A2aCaller, Json
from deskgraph.desk.canary import first_step
from deskgraph.desk.definition import Desk
from deskgraph.desk.settings import Settings
from deskgraph.runtime import jobs
from deskgraph.service import allowances, confirmations, partners
from deskgraph.service.attaching import check_resent, with_files
from deskgraph.service.context import context_steps
from deskgraph.service.inputs import checked_message_id, checked_name, checked_new_id, checked_text
from deskgraph.service.memory import recall_steps


@dataclass(frozen=True)
class TokenHolder:
    """Someone who sends a message with a thread's token."""

    token: str = field(repr=False)
    address: str


@dataclass(frozen=True)
class Incoming:
    """A customer's message, as it arrives."""

    thread_id: str
    text: str
    message_id: str | None = None
    customer_id: str | None = None
    human: bool = False  # The customer asks for a person.
    stream: bool = False  # The caller wants the reply as it is written.
    create: bool = True  # Whether a thread that does not exist may be created.
    sender: TokenHolder | None = None  # It is None for the desk's own back end, staff and channels.
    context: Json | None = None  # What the company's back end says about the thread.
    browser: Json | None = None  # What the customer's browser says of itself.
    attachments: Sequence[str] = ()  # The ids of files that were uploaded to the thread.
    # A yes counts only if the customer can have seen the question. These two say how far that is so.
    seen: int = ALL  # The `seq` of the last message that has reached them.
    hears_only_answers: bool = False  # Their client gets nothing but the replies to its own messages.
    a2a: A2aCaller = ""

    def as_step(self, desk: Desk) -> MessageStep:
        """Check the message, and make its step. Raises `BadInput`."""
        checked_new_id(self.thread_id)
        checked_message_id(self.message_id)
        if self.customer_id is not None:
            checked_name("customer_id", self.customer_id)
        text = checked_text(self.text, desk, has_files=bool(self.attachments))
        return customer_message(text, message_id=self.message_id, human=self.human, stream=self.stream)


@dataclass(frozen=True)
class ButtonPress:
    """A customer's answer to a confirmation, given with one of its two buttons."""

    thread_id: str
    confirmation_id: str
    confirm: bool
    stream: bool = False
    sender: TokenHolder | None = None


@dataclass(frozen=True)
class Accepted:
    """A turn that is on disk."""

    thread_id: str
    turn: int
    seq: int  # The thread's last step at that moment.
    job: jobs.Job | None = None  # It is set if this process is the one to run the turn.


def accept(tx: Tx, incoming: Incoming, step: MessageStep, desk: Desk) -> Accepted:
    """Store a customer's message and queue its turn. A `message_id` that was stored before gets its first turn."""
    thread_id = incoming.thread_id
    thread = threads.get_or_create(tx, thread_id) if incoming.create else threads.get(tx, thread_id, lock=True)
    if incoming.sender:  # A customer may have signed in since the token was checked.
        keys.thread_of(tx, incoming.sender.token)
    if incoming.a2a == "partner" and thread.seq:
        partners.refuse_others_thread(tx, thread)
    opening = opening_steps(thread, incoming.customer_id, desk, incoming.a2a)
    step = with_files(tx, thread_id, step, incoming.attachments)
    first = journal.with_message_id(tx, thread_id, incoming.message_id) if incoming.message_id else None
    if first:
        check_resent(first, step)
        return Accepted(thread_id, first.seq, thread.seq)
    limit = desk.settings.limits.queued_turns
    if len(leases.queued(tx, thread_id)) > limit:
        raise TooMany(f"{limit} messages are waiting on this thread already. Wait for an answer, then resend.")
    if incoming.sender and thread.customer_id is None and not step.human:
        step = _charged(tx, incoming.sender.address, thread, step, thread.served_by(desk).settings)

    opening += context_steps(thread, incoming.context, incoming.browser, desk.settings)
    variant = thread.serving_variant if thread.seq else first_step(thread_id, desk).variant
    opening += recall_steps(tx, thread, thread.customer_id or incoming.customer_id, desk.for_variant(variant))
    if confirmations.has_expired(tx, thread, desk.settings):
        opening += confirmations.expiry_steps(thread, desk)
    elif thread.confirmation and _has_seen(tx, incoming, thread.confirmation):
        step = confirmations.as_answer(step, thread.confirmation, thread.addressee(desk).notices)
    return begin_turn(tx, journal.append(tx, thread, [*opening, step]), desk)


def press_button(tx: Tx, press: ButtonPress, desk: Desk) -> Accepted:
    """Store the customer's yes or no to the confirmation that the thread waits for, and queue the turn for it."""
    thread = threads.get(tx, press.thread_id, lock=True)
    if press.sender:
        keys.thread_of(tx, press.sender.token)
    asked = confirmations.open_question(tx, thread, press.confirmation_id, desk.settings)
    notices = thread.addressee(desk).notices
    step = confirmations.button_message(asked, press.confirm, notices, stream=press.stream)
    if press.sender and thread.customer_id is None:
        allowances.charge_visitor(tx, press.sender.address, thread.id, step, desk.settings)
    return begin_turn(tx, journal.append(tx, thread, [step]), desk)


def begin_turn(tx: Tx, thread: Thread, desk: Desk) -> Accepted:
    """Queue a turn for the step that was stored last, and take it up unless the thread is busy or with a person."""
    turn = thread.seq
    leases.enqueue(tx, thread.id, turn)
    if thread.status != "open":
        thread = jobs.hold_turns(tx, thread, desk)
        if turn not in leases.queued(tx, thread.id):
            return Accepted(thread.id, turn, thread.seq)
    job = jobs.take(tx, thread, desk)
    return Accepted(thread.id, turn, job.thread.seq if job else thread.seq, job)


def create_thread(tx: Tx, thread_id: str, customer_id: str | None, context: Json | None, desk: Desk) -> bool:
    """Start a thread that has no message yet. Returns False, and changes nothing, if it exists already."""
    thread = threads.get_or_create(tx, thread_id)
    if thread.seq:
        return False
    steps = [*opening_steps(thread, customer_id, desk), *context_steps(thread, context, None, desk.settings)]
    journal.append(tx, thread, steps)
    return True


def open_thread(tx: Tx, thread_id: str, customer_id: str | None, context: Json | None, desk: Desk) -> str:
    """Start a thread that has no message yet, and return its first token."""
    create_thread(tx, thread_id, customer_id, context, desk)
    return keys.add_token(tx, thread_id, desk.settings.token_lifetime)


def rate(tx: Tx, thread_id: str, seq: int, rating: str) -> None:
    """Store the customer's rating of a reply or of a closed thread, unless it is the one that it has already."""
    thread = threads.get(tx, thread_id, lock=True)
    rated = journal.at(tx, thread_id, seq)
    if not (isinstance(rated, MessageStep) and (rated.role in ("agent", "operator") or rated.asks_rating)):
        raise NotFound(f"This thread has no reply with the seq {seq}.")
    earlier = [step.rating for step in journal.read_kind(tx, thread_id, RatingStep, after=seq) if step.message == seq]
    current = earlier[-1] if earlier else ""
    if rating != current:
        journal.append(tx, thread, [RatingStep(message=seq, rating=clean(rating), was=current)])


def _charged(tx: Tx, address: str, thread: Thread, step: MessageStep, settings: Settings) -> MessageStep:
    """Count a visitor's message against their budget, if an agent will read it."""
    if thread.status in ("open", "closed"):
        allowances.charge_visitor(tx, address, thread.id, step, settings)
    elif thread.status == "waiting" and settings.answer_while_waiting:
        try:
            allowances.charge_visitor(tx, address, thread.id, step, settings)
        except TooMany:  # A visitor must always be able to write to the person whom they wait for.
            return step.model_copy(update={"human": True})
    return step


def _has_seen(tx: Tx, incoming: Incoming, asked: OpenQuestion) -> bool:
    """Say whether the question can have reached the customer before they wrote this message."""
    if not incoming.hears_only_answers:
        return incoming.seen >= asked["seq"]
    question = journal.at(tx, incoming.thread_id, asked["seq"])
    return question is not None and is_message_from(journal.at(tx, incoming.thread_id, question.turn), "customer")


def opening_steps(thread: Thread, customer_id: str | None, desk: Desk, a2a: A2aCaller = "") -> list[Step]:
    """Make the steps that open a new or closed thread, and that sign its customer in."""
    steps: list[Step] = []
    own_desk = thread.served_by(desk)
    has_lost_its_agent = thread.status == "open" and thread.owner not in own_desk.owners  # As after a rollback.
    if not thread.seq:
        steps.append(first_step(thread.id, desk).model_copy(update={"a2a": a2a}))
    elif thread.status == "closed" or has_lost_its_agent:
        steps.append(OpenStep(owner=own_desk.first_agent))
    if customer_id is not None and customer_id != thread.customer_id:
        if thread.customer_id is not None:
            raise Conflict("This thread belongs to another customer. Start a new thread for this one.")
        steps.append(CustomerStep(customer_id=customer_id))
    return steps
