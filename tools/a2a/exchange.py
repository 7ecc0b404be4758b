"""Sends one message to a partner, and reads what it answers."""

import asyncio
import hashlib
import uuid
from collections.abc import Sequence

from a2a.client import A2AClientError, Client
from a2a.helpers import get_artifact_text, get_message_text
from a2a.types import GetTaskRequest, Message, Part, Role, SendMessageRequest, StreamResponse, Task, TaskState
from a2a.utils.errors import A2AError, InvalidParamsError, TaskNotFoundError, UnsupportedOperationError

from deskgraph.core.step_parts import PartnersPlace
from deskgraph.core.text import shorten
from deskgraph.core.vocabulary import WAITS_FOR_PERSON
from deskgraph.tools.tool import OutcomeUnknown, Output, ToolError

POLL_SECONDS = 0.5
MAX_ID_CHARS = 1000  # The ids are stored with each checkpoint.
_AT_WORK = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)


async def exchange(client: Client, key: str, texts: Sequence[str], place: PartnersPlace | None) -> Output:
    """Go on with the conversation at `place`, or begin one. `key` is 32 hex digits, which become the message's id."""
    place = place or PartnersPlace(context_id="", task_id="", shown=[])
    message = Message(
        message_id=str(uuid.UUID(key)),
        role=Role.ROLE_USER,
        parts=[Part(text=text) for text in texts],
        context_id=place["context_id"],
        task_id=place["task_id"],
    )
    response = await _send(client, message)
    if response.HasField("message"):
        context_id = response.message.context_id or message.context_id
        return _answer(get_message_text(response.message), PartnersPlace(context_id=context_id, task_id="", shown=[]))
    task = await _wait_for(client, response.task)
    return _read_task(task, shown=place["shown"] if task.id == place["task_id"] else [])


async def _send(client: Client, message: Message) -> StreamResponse:
    """Send a message. If it is turned away unread, try it without its task, and then without its context."""
    try:
        (response,) = [response async for response in client.send_message(SendMessageRequest(message=message))]
    except (InvalidParamsError, TaskNotFoundError, UnsupportedOperationError):
        if not (message.task_id or message.context_id):
            raise
        message.ClearField("task_id" if message.task_id else "context_id")
        return await _send(client, message)
    return response


async def _wait_for(client: Client, task: Task) -> Task:
    """Ask after a task until it is no longer being worked on. The tool's time limit ends the wait."""
    while task.status.state in _AT_WORK:
        if WAITS_FOR_PERSON in task.metadata:  # Another deskgraph says so. That wait is too long for a turn.
            raise OutcomeUnknown(f"It waits for a person of its own. {_said_of(task)}".rstrip())
        await asyncio.sleep(POLL_SECONDS)
        try:
            task = await client.get_task(GetTaskRequest(id=task.id))
        except A2AClientError:  # The connection has failed, and asking again does no harm.
            continue
        except A2AError as error:
            raise OutcomeUnknown(f"It took the message, but then did not say what came of it. {error}") from None
    return task


def _read_task(task: Task, shown: Sequence[str]) -> Output:
    """Read the answer in a task that has ended or asks a question. Raises `ToolError` for any other."""
    asks = task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
    if not (asks or task.status.state == TaskState.TASK_STATE_COMPLETED):
        state = TaskState.Name(task.status.state).removeprefix("TASK_STATE_").lower()
        raise ToolError(f'Its task ended as "{state}". {_said_of(task)}'.rstrip())

    # A task that has asked a question comes back with its earlier artifacts too.
    artifacts = {_digest(each.artifact_id, get_artifact_text(each)): get_artifact_text(each) for each in task.artifacts}
    texts = [text for digest, text in artifacts.items() if digest not in shown and text.strip()]
    if asks or not texts:  # Beside a finished answer, the status says no more than "Done".
        texts.append(get_message_text(task.status.message))
    if not any(texts) and task.history and task.history[-1].role == Role.ROLE_AGENT:
        texts = [get_message_text(task.history[-1])]
    place = PartnersPlace(context_id=task.context_id, task_id="", shown=[])
    if asks:
        place.update({"task_id": task.id, "shown": list(artifacts)[-100:]})
    return _answer("\n\n".join(dict.fromkeys(filter(None, texts))), place)


def _answer(text: str, place: PartnersPlace) -> Output:
    if not text.strip():
        raise ToolError("Its answer has no text.")
    if len(place["context_id"]) + len(place["task_id"]) > MAX_ID_CHARS:
        raise ToolError(f"Its ids have more than {MAX_ID_CHARS:,} characters.")
    return Output(text.strip(), place=place)


def _said_of(task: Task) -> str:
    said = get_message_text(task.status.message)
    return f"It said: {shorten(said, 300)}" if said.strip() else ""


def _digest(artifact_id: str, text: str) -> str:
    return hashlib.sha256(f"{artifact_id} {text}".encode()).hexdigest()[:12]
