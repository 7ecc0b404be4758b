"""What a client needs from the journal when it can hear only the answers to its own messages."""

from deskgraph.checkpoints import journal
from deskgraph.checkpoints.database import Tx
from deskgraph.core.steps import Step
from deskgraph.service.customers import Accepted

RETRY_SECONDS = 900  # OpenAI's clients wait 600 for an answer before they send again
_LAST_WITH_ID = "SELECT max(seq) FROM message_ids WHERE thread_id = ? AND seq < ?"


def last_message_id(tx: Tx, thread_id: str) -> str:
    """Of the customer's last message that has one, if that is recent enough to be sent again."""
    step = journal.at(tx, thread_id, tx.value(_LAST_WITH_ID, thread_id, 2**31 - 1) or 0)
    return step["message_id"] if step and step.at > tx.now - RETRY_SECONDS else ""


def unheard(tx: Tx, accepted: Accepted) -> list[str]:
    """What operators wrote, and agents after an approval, between the customer's last message and this one."""
    thread_id, texts = accepted.thread_id, list[str]()
    after = tx.value(_LAST_WITH_ID, thread_id, accepted.turn) or 0
    for step in journal.read(tx, thread_id, after=after, kinds=["message"]):
        if step.seq >= accepted.turn:
            break
        if step.from_customer:
            texts.clear()
        elif not (step.get("reminder") or _answers_a_message(tx, thread_id, step)):
            texts.append(step["text"])
    return texts


def _answers_a_message(tx: Tx, thread_id: str, step: Step) -> bool:
    first = journal.at(tx, thread_id, step.turn)
    return bool(first and first.from_customer)


def tokens(tx: Tx, accepted: Accepted) -> tuple[int, int]:
    """The input and output of all the turn's model calls."""
    used = [step.get("usage", {}) for step in journal.of_turn(tx, accepted.thread_id, accepted.turn, ["model"])]
    return sum(call.get("input", 0) for call in used), sum(call.get("output", 0) for call in used)
