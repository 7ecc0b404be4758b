"""The desk writes first: a message from the company's back end, in the name of the thread's agent."""

from collections.abc import Sequence
from dataclasses import dataclass

from deskgraph.checkpoints import journal, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import Thread, key_of
from deskgraph.core.errors import BadInput, Conflict
from deskgraph.core.steps import AddressStep, LapseStep, MessageStep, Step
from deskgraph.core.text import shorten
from deskgraph.desk.definition import Desk
from deskgraph.service import inputs
from deskgraph.service.attaching import check_resent, with_files
from deskgraph.service.customers import opening_steps
from deskgraph.service.waiting import last_agent


@dataclass(frozen=True)
class Outgoing:
    """A message that the company sends of its own accord."""

    thread_id: str
    text: str
    message_id: str | None = None
    customer_id: str | None = None
    to: str | None = None  # An e-mail address.
    subject: str | None = None
    attachments: Sequence[str] = ()

    def as_step(self, desk: Desk) -> MessageStep:
        """Check the message, and make its step, which has no author yet. Raises `BadInput`."""
        inputs.checked_new_id(self.thread_id)
        if self.customer_id is not None:
            inputs.checked_name("customer_id", self.customer_id)
        if self.to is not None and "email" not in desk.channels:
            raise BadInput('"to" needs an [email] table in desk.toml. Nothing was stored.')
        text = inputs.checked_text(self.text, desk, has_files=bool(self.attachments))
        message_id = inputs.checked_message_id(self.message_id)
        return MessageStep(role="agent", author="", text=text, message_id=message_id, outbound=True)


def write_first(tx: Tx, outgoing: Outgoing, step: MessageStep, desk: Desk) -> MessageStep:
    """Store the message, and return it as it is stored. A `message_id` that was stored before gets that message."""
    thread = threads.get_or_create(tx, outgoing.thread_id)
    steps = [*opening_steps(thread, outgoing.customer_id, desk), *_address_steps(thread, outgoing, step.text, desk)]
    step = with_files(tx, thread.id, step, outgoing.attachments)
    earlier = sent_before(tx, thread.id, step)
    if earlier:
        return earlier
    if thread.confirmation:  # Otherwise a yes to this message would confirm the call.
        steps.append(LapseStep(id=thread.confirmation["id"]))
    thread = journal.append(tx, thread, steps)
    signed = step.model_copy(update={"author": last_agent(tx, thread, desk)})
    thread = journal.append(tx, thread, [signed])
    return signed.placed(seq=thread.seq, turn=thread.seq, at=thread.updated_at)


def sent_before(tx: Tx, thread_id: str, step: MessageStep) -> MessageStep | None:
    """Find the message in the same role that has this one's `message_id`. Raises `Conflict` if the two differ."""
    for earlier in journal.backwards(tx, thread_id, MessageStep) if step.message_id else ():
        if (earlier.role, earlier.message_id) == (step.role, step.message_id):
            check_resent(earlier, step)
            return earlier
    return None


def _address_steps(thread: Thread, outgoing: Outgoing, text: str, desk: Desk) -> list[Step]:
    if outgoing.to is None:
        if outgoing.subject and thread.email is None:
            raise BadInput('A "subject" is for an e-mail, which needs "to". Nothing was stored.')
        return []
    address = inputs.checked_email(outgoing.to)
    if thread.email is None:
        subject = desk.settings.masking(outgoing.subject or "").strip() or text.strip().partition("\n")[0]
        return [AddressStep(email=address, subject=shorten(subject, 200 if outgoing.subject else 70))]
    if key_of(thread.email) != key_of(address):
        raise Conflict("This thread is carried on with another address. Start a new thread for this one.")
    return []
