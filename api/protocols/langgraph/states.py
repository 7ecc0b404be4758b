"""Writes a thread in LangGraph's terms. Its state is what the customer wrote and saw, with a checkpoint per message."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

from deskgraph.core.errors import NotFound
from deskgraph.core.vocabulary import ALL, Json
from deskgraph.service.answers import Message
from deskgraph.service.records import Summary
from deskgraph.service.service import Service

GRAPH_ID = "deskgraph"
ASSISTANT_ID = str(uuid.uuid5(uuid.NAMESPACE_URL, GRAPH_ID))
METADATA = {"graph_id": GRAPH_ID, "assistant_id": ASSISTANT_ID}


async def read_conversation(service: Service, thread_id: str) -> list[Message]:
    """Read all of a thread's messages, oldest first."""
    return await service.messages(thread_id, limit=ALL)


def as_message(thread_id: str, message: Message) -> Json:
    """Write a message as LangChain does. A customer's keeps the id that their client gave it."""
    is_customers = message.role == "customer"
    return {
        "type": "human" if is_customers else "ai",
        "id": message.message_id or f"{thread_id}/{message.seq}",
        "name": None if is_customers else message.author,
        "content": message.text_with_file_names,
        "additional_kwargs": {},
        "response_metadata": message.model_dump(include={"seq", "role", "sources"}),
    }


def values(thread_id: str, messages: Sequence[Message], thread: Summary | None = None) -> Json:
    """Write a state's values. Only the latest state has the thread's owner and status."""
    standing = {"owner": thread.owner, "status": thread.status} if thread else {}
    return {"messages": [as_message(thread_id, message) for message in messages], **standing}


def state(thread: Summary, messages: Sequence[Message], count: int) -> Json:
    """Write the thread's state after the first `count` of its messages."""
    thread_id = thread.thread_id
    so_far = messages[:count]
    last = so_far[-1] if so_far else None
    return {
        "values": values(thread_id, so_far, thread if count == len(messages) else None),
        "next": [],
        "tasks": [],
        "interrupts": [],
        "metadata": {**METADATA, "source": "loop", "step": count, "parents": {}},
        "created_at": timestamp(last.at if last else thread.created_at),
        "checkpoint": _checkpoint(thread_id, last.seq if last else 0),
        "parent_checkpoint": _checkpoint(thread_id, so_far[-2].seq) if count > 1 else None,
    }


def as_thread(thread: Summary, messages: Sequence[Message]) -> Json:
    """Write a thread. It always takes another message, so to LangGraph it is always idle."""
    return {
        "thread_id": thread.thread_id,
        "created_at": timestamp(thread.created_at),
        "updated_at": timestamp(thread.updated_at),
        "metadata": METADATA,
        "status": "idle",
        "values": values(thread.thread_id, messages, thread),
        "interrupts": {},
    }


def count_at(checkpoint_id: str, messages: Sequence[Message]) -> int:
    """Return how many of the messages a checkpoint has. Raises `NotFound` if it is none of the thread's."""
    ids = [numbered_id(seq) for seq in (0, *(message.seq for message in messages))]
    if checkpoint_id not in ids:
        raise NotFound("This thread has no such checkpoint.")
    return ids.index(checkpoint_id)


def numbered_id(seq: int) -> str:
    """Make the id of a checkpoint or a run from a step's `seq`. Clients expect UUIDs, and sort by them."""
    return str(uuid.UUID(int=seq, version=4))


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _checkpoint(thread_id: str, seq: int) -> Json:
    return {"thread_id": thread_id, "checkpoint_ns": "", "checkpoint_id": numbered_id(seq), "checkpoint_map": {}}
