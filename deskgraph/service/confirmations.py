"""Decides what a customer's message does to the confirmation that their thread waits for, and when that expires."""

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.threads import OpenQuestion, Thread
from deskgraph.core.consent import is_only_yes
from deskgraph.core.errors import Conflict, NotFound
from deskgraph.core.steps import ConfirmationStep, LapseStep, MessageStep, Step, customer_message, notice
from deskgraph.desk.definition import Desk
from deskgraph.desk.notices import Wording
from deskgraph.desk.settings import Settings


def as_answer(message: MessageStep, asked: OpenQuestion, notices: Wording) -> MessageStep:
    """Mark a message as the confirmation if it is only a yes. Any other message withdraws the question."""
    if message.human or message.attachments or not is_only_yes(message.text, notices.yes):
        return message
    return message.model_copy(update={"confirms": asked["id"]})


def button_message(asked: OpenQuestion, confirm: bool, notices: Wording, *, stream: bool = False) -> MessageStep:
    """Make the message that stands for a press of one of the card's two buttons."""
    message = customer_message(notices.yes if confirm else notices.no, stream=stream)
    return message.model_copy(update={"confirms" if confirm else "declines": asked["id"], "button": True})


def open_question(tx: Tx, thread: Thread, confirmation_id: str, settings: Settings) -> OpenQuestion:
    """Return the confirmation with this id. Raises `Conflict` if it can no longer be given, or else `NotFound`."""
    asked = thread.confirmation
    if asked and asked["id"] == confirmation_id:
        if has_expired(tx, thread, settings):
            raise Conflict("This confirmation has expired. Ask again.")
        return asked
    if any(step.question_id == confirmation_id for step in journal.read_kind(tx, thread.id, ConfirmationStep)):
        raise Conflict("This confirmation has been decided or withdrawn, or has expired.")
    raise NotFound(f"This thread has no confirmation {confirmation_id[:40]!a}.")


def has_expired(tx: Tx, thread: Thread, settings: Settings) -> bool:
    """Say whether the thread's confirmation is too old. A fork's never is, since a fork is made long afterwards."""
    asked = thread.confirmation
    return asked is not None and not thread.parent and tx.now >= asked["at"] + settings.confirm_within


def expiry_steps(thread: Thread, desk: Desk) -> list[Step]:
    """Make the steps that end the thread's confirmation, if it has one, and tell the customer so."""
    if not thread.confirmation:
        return []
    return [LapseStep(id=thread.confirmation["id"], expired=True), notice(thread.addressee(desk).notices.expired)]
