"""Shows a task's progress in A2A's own types."""

from collections.abc import Iterator
from typing import NamedTuple, Self

from a2a import types
from a2a.types import TaskState
from a2a.utils.errors import TaskNotFoundError

from deskgraph.api.bodies import MAX_SEQ
from deskgraph.core.vocabulary import WAITS_FOR_PERSON
from deskgraph.service.answers import Message
from deskgraph.service.tasks import Progress, Stage

_STATES: dict[Stage, TaskState] = {
    "running": TaskState.TASK_STATE_WORKING,
    "person": TaskState.TASK_STATE_WORKING,  # The next move is the desk's, so the caller should keep listening.
    "confirmation": TaskState.TASK_STATE_INPUT_REQUIRED,
    "dropped": TaskState.TASK_STATE_CANCELED,
    "done": TaskState.TASK_STATE_COMPLETED,
}


class TaskName(NamedTuple):
    """What a task's id holds: its context, and the `seq` of its first message."""

    context_id: str
    seq: int

    def __str__(self) -> str:
        return f"{self.context_id}.{self.seq}"

    @classmethod
    def parse(cls, task_id: str) -> Self:
        """Read a task's id. Raises `TaskNotFoundError` for one that the desk cannot have made."""
        context_id, _, seq = task_id.rpartition(".")
        if not (context_id and seq.isdecimal() and 0 < int(seq[:12]) <= MAX_SEQ):
            raise TaskNotFoundError
        return cls(context_id, int(seq[:12]))


def as_task(name: TaskName, progress: Progress) -> types.Task:
    """Show a task. Each reply is an artifact, and a notice that nothing has followed is the status's message."""
    task = types.Task(
        id=str(name),
        context_id=name.context_id,
        status=types.TaskStatus(state=_STATES[progress.stage]),
        artifacts=[_artifact(message) for message in progress.messages if message.role in ("agent", "operator")],
        history=[_message(name, message) for message in progress.messages],
    )
    task.status.timestamp.FromMilliseconds(int(progress.at * 1000))
    if progress.ends_with_notice:
        task.status.message.CopyFrom(task.history[-1])
    if progress.stage == "person":
        task.metadata[WAITS_FOR_PERSON] = True
    return task


def changes(
    before: types.Task, now: types.Task
) -> Iterator[types.TaskArtifactUpdateEvent | types.TaskStatusUpdateEvent]:
    """Yield the events that bring a listener from one view of a task to a later one."""
    known = {artifact.artifact_id for artifact in before.artifacts}
    for artifact in now.artifacts:
        if artifact.artifact_id not in known:
            yield types.TaskArtifactUpdateEvent(
                task_id=now.id, context_id=now.context_id, artifact=artifact, last_chunk=True
            )
    if (now.status.state, now.status.message, now.metadata) != (
        before.status.state,
        before.status.message,
        before.metadata,
    ):
        metadata = now.metadata if now.metadata else None
        yield types.TaskStatusUpdateEvent(
            task_id=now.id, context_id=now.context_id, status=now.status, metadata=metadata
        )


def _artifact(reply: Message) -> types.Artifact:
    parts = [types.Part(text=reply.text_with_file_names)]
    artifact = types.Artifact(artifact_id=str(reply.seq), name=reply.author, parts=parts)
    if reply.sources:
        artifact.metadata["sources"] = [source.model_dump() for source in reply.sources]
    return artifact


def _message(name: TaskName, message: Message) -> types.Message:
    is_customers = message.role == "customer"
    return types.Message(
        message_id=message.message_id if is_customers and message.message_id else f"{name.context_id}-{message.seq}",
        context_id=name.context_id,
        task_id=str(name),
        role=types.Role.ROLE_USER if is_customers else types.Role.ROLE_AGENT,
        parts=[types.Part(text=message.text_with_file_names)],
    )
