"""Stores an upload, and puts uploads into a message."""

from collections.abc import Sequence

from deskgraph.checkpoints import attachments, journal, threads
from deskgraph.checkpoints.attachments import StoredFile
from deskgraph.checkpoints.database import Tx
from deskgraph.core.errors import BadInput, Conflict, NotFound
from deskgraph.core.steps import MessageStep
from deskgraph.desk.canary import first_step
from deskgraph.desk.definition import Desk
from deskgraph.service.uploads import MAX_FILES


def store_upload(tx: Tx, thread_id: str, file: StoredFile, create: bool, desk: Desk) -> None:
    """Store a file for a message that is still to come. With `create`, a thread that does not exist is started."""
    thread = threads.get_or_create(tx, thread_id) if create else threads.get(tx, thread_id, lock=True)
    if not thread.seq:
        journal.append(tx, thread, [first_step(thread_id, desk)])
    attachments.add(tx, thread_id, file)


def with_files(tx: Tx, thread_id: str, message: MessageStep, file_ids: Sequence[str]) -> MessageStep:
    """Return a message with these of the thread's uploads in it. Raises `BadInput` for an id that is not one."""
    distinct = list(dict.fromkeys(file_ids))
    if not distinct:
        return message
    if len(distinct) > MAX_FILES:
        raise BadInput(f"A message can have {MAX_FILES} attachments, and this one has {len(distinct):,}.")
    try:
        files = [attachments.describe(tx, thread_id, file_id) for file_id in distinct]
    except NotFound as error:  # A client would take a 404 to mean that the thread is gone.
        raise BadInput(str(error)) from None
    for file_id in distinct:
        attachments.mark_sent(tx, thread_id, file_id)
    return message.model_copy(update={"attachments": files})


def check_resent(first: MessageStep, again: MessageStep) -> None:
    """Raise `Conflict` unless a message that reuses an id has the same text and files. They may be new uploads."""
    first_files, files = ([{**file, "id": ""} for file in message.attachments] for message in (first, again))
    if first.text != again.text or first_files != files:
        raise Conflict(f'The message_id "{first.message_id}" was used for another text. Give this one its own.')
