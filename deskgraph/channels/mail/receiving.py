"""Stores a mail in its thread, in the transaction that moves the mailbox's bookmark past it."""

import logging
import secrets

from deskgraph.channels.mail.confirming import as_answer
from deskgraph.channels.mail.reading import Letter
from deskgraph.channels.mail.settings import EmailSettings
from deskgraph.checkpoints import attachments, journal, mails, rates, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.mails import KnownMail
from deskgraph.checkpoints.threads import Thread, key_of
from deskgraph.core.errors import TooMany
from deskgraph.core.step_parts import Envelope
from deskgraph.core.steps import AddressStep, MessageStep, customer_message
from deskgraph.core.vocabulary import ALL, without_empty
from deskgraph.desk.canary import first_step
from deskgraph.desk.definition import Desk
from deskgraph.service import allowances, customers
from deskgraph.service.customers import Accepted, Incoming
from deskgraph.service.inputs import MAX_TEXT_CHARS, cut_to_limit
from deskgraph.service.waiting import report_undelivered

NOTHING = Accepted("", 0, 0)
_CUT = "\n[Cut here. The whole e-mail is in the mailbox.]"
log = logging.getLogger("deskgraph")


def store_letter(tx: Tx, letter: Letter, settings: EmailSettings, desk: Desk) -> Accepted:
    """Store a letter, and queue its turn. Returns `NOTHING` for one that is not for the desk to answer."""
    answered = mails.known(tx, letter.references)
    if letter.is_bounce:
        return _note_bounce(tx, answered, desk)
    is_our_own = key_of(letter.reply_to) == key_of(settings.address)
    if letter.is_automatic or is_our_own or not letter.reply_to:
        log.info("An e-mail is automatic, or has no sender to answer, so it is left in the mailbox.")
        return NOTHING
    if any(_is_from_its_customer(tx, copy, letter) for copy in mails.known(tx, [letter.message_id])):
        return NOTHING

    thread = _thread_that_it_answers(tx, answered, letter) or _new_thread(tx, letter, desk)
    answers_question = _answers_the_question(tx, thread, answered)
    if answers_question and isinstance(earlier := journal.at(tx, thread.id, thread.asked), MessageStep):
        letter = as_answer(letter, earlier, thread.addressee(desk).notices.yes)
    step = _as_message(tx, thread, letter, settings, desk)
    for file in letter.files:
        attachments.add(tx, thread.id, file)
    incoming = Incoming(
        thread.id,
        step.text,
        browser=without_empty({"language": letter.language}) or None,
        attachments=[file.id for file in letter.files],
        seen=ALL if answers_question else 0,
    )
    accepted = customers.accept(tx, incoming, step, desk)
    mails.add(tx, KnownMail(letter.message_id, thread.id, accepted.turn, is_ours=False))
    return accepted


def _note_bounce(tx: Tx, answered: list[KnownMail], desk: Desk) -> Accepted:
    returned = next((mail for mail in answered if mail.is_ours), None)
    if not returned:
        return NOTHING
    report_undelivered(tx, returned.thread_id, "An e-mail to the customer has bounced. The mailbox has why.", desk)
    return Accepted(returned.thread_id, 0, 0)


def _is_from_its_customer(tx: Tx, mail: KnownMail, letter: Letter) -> bool:
    thread = threads.find(tx, mail.thread_id)
    return thread is not None and key_of(thread.email or "") in (key_of(letter.sender), key_of(letter.reply_to))


def _thread_that_it_answers(tx: Tx, answered: list[KnownMail], letter: Letter) -> Thread | None:
    """Find the thread of a mail that the letter answers, if the letter is from that thread's own address.

    Anyone can write a From address. So where a customer has signed in, the letter must answer a mail of ours, whose id
    cannot be guessed.
    """
    for mail in answered:
        thread = threads.find(tx, mail.thread_id, lock=True)
        if not (thread and _is_written_by_its_customer(tx, thread, letter)):
            continue
        if mail.is_ours or thread.customer_id is None:
            return thread
    return None


def _is_written_by_its_customer(tx: Tx, thread: Thread, letter: Letter) -> bool:
    """Say whether a letter is from the thread's address, or from whoever asked to be answered at that address."""
    if key_of(thread.email or "") == key_of(letter.sender):
        return True
    first_sender = next((step.sender for step in journal.backwards(tx, thread.id, AddressStep)), "")
    is_same_sender = bool(first_sender) and key_of(first_sender) == key_of(letter.sender)
    return is_same_sender and key_of(thread.email or "") == key_of(letter.reply_to)


def _new_thread(tx: Tx, letter: Letter, desk: Desk) -> Thread:
    thread = threads.get_or_create(tx, f"email-{secrets.token_hex(8)}")
    sender = "" if key_of(letter.sender) == key_of(letter.reply_to) else letter.sender
    address = AddressStep(email=letter.reply_to, subject=letter.subject, sender=sender)
    return journal.append(tx, thread, [first_step(thread.id, desk), address])


def _as_message(tx: Tx, thread: Thread, letter: Letter, settings: EmailSettings, desk: Desk) -> MessageStep:
    """Make the letter's step. It goes to a person if it is not whole, or if its sender is over a limit."""
    mask = desk.settings.masking
    # A reply only repeats the subject, and a "yes" must stay a bare yes.
    subject = letter.subject if not (thread.subject and letter.text) else ""
    text = f"{subject}\n\n{letter.text}".strip() or ("" if letter.files else "[An e-mail with no text]")
    is_too_long = len(text) > MAX_TEXT_CHARS
    step = customer_message(mask(cut_to_limit(text, _CUT)))

    envelope = Envelope()
    if letter.whole not in (letter.text, ""):
        envelope["whole"] = mask(letter.whole[:MAX_TEXT_CHARS])
    if rates.add(tx, f"mail {key_of(letter.reply_to)}", 1, rates.DAY) > settings.answers_per_day:
        envelope["capped"] = True
    needs_person = letter.needs_person or is_too_long or "capped" in envelope
    if not needs_person and thread.customer_id is None:
        try:
            allowances.charge_visitor(tx, key_of(letter.reply_to), thread.id, step, desk.settings)
        except TooMany:
            needs_person = True
    return step.model_copy(update={"human": needs_person, "envelope": envelope or None})


def _answers_the_question(tx: Tx, thread: Thread, answered: list[KnownMail]) -> bool:
    """Say whether a letter is a reply to the very mail that asked for the thread's confirmation."""
    question = journal.at(tx, thread.id, thread.confirmation["seq"]) if thread.confirmation else None
    ours = [mail for mail in answered if mail.is_ours and mail.thread_id == thread.id]
    return question is not None and any(mail.turn == question.turn for mail in ours)
