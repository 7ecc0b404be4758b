"""What LangGraph's clients send. A field that only tunes LangGraph's own server is ignored."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from deskgraph.api.bodies import Id
from deskgraph.api.protocols.parts import Content, text_in
from deskgraph.core.errors import BadInput, NotServed
from deskgraph.core.vocabulary import Json

# The desk writes nothing to `custom`, which LangGraph's React hook always asks for.
STREAM_MODES = ("values", "updates", "messages", "messages-tuple", "custom")


class Checkpoint(BaseModel):
    """A place in a thread's history."""

    checkpoint_id: str | None = None


class Page(BaseModel):
    """A search for assistants or threads."""

    metadata: Json | None = None
    limit: Annotated[int, Field(ge=1)] = 10
    offset: Annotated[int, Field(ge=0, le=10_000)] = 0


class AssistantSearch(Page):
    graph_id: str | None = None


class ThreadSearch(Page):
    ids: Annotated[list[Id], Field(max_length=100)] | None = None
    values: Any = None
    status: Any = None


class ThreadCreation(BaseModel):
    thread_id: Id | None = None
    if_exists: Literal["raise", "do_nothing"] | None = None
    supersteps: Any = None
    ttl: Any = None


class StateRequest(BaseModel):
    checkpoint: Checkpoint = Checkpoint()


class HistoryRequest(BaseModel):
    limit: Annotated[int, Field(ge=1)] = 10
    before: Checkpoint | str | None = None
    checkpoint: Checkpoint | None = None
    metadata: Any = None


class InputMessage(BaseModel):
    """A message, as LangChain or OpenAI spells it."""

    type: str = ""
    role: str = ""
    content: Content = None
    id: str | None = None

    @property
    def is_customers(self) -> bool:
        return (self.role or self.type) in ("human", "user")


class Input(BaseModel):
    """A run's input. A message may also be a plain text, or a pair of a role and a text."""

    messages: list[InputMessage | tuple[str, str] | str] | InputMessage | str = Field(default_factory=list)
    customer_id: str | None = Field(None, description="Who has signed in. Needs the API key.")

    def unread(self, stored_ids: Collection[str | None]) -> list[InputMessage]:
        """Return the customer's new messages. A parent graph sends its whole history, which ends with them."""
        messages = self.all_messages()
        if not (messages and messages[-1].is_customers):
            raise BadInput('The last of the input\'s "messages" must be a human message.')
        new = [messages.pop()]
        while messages and messages[-1].is_customers and not (messages[-1].id and messages[-1].id in stored_ids):
            new.insert(0, messages.pop())
        return new

    def all_messages(self) -> list[InputMessage]:
        given = self.messages if isinstance(self.messages, list) else [self.messages]
        pairs = [("human", message) if isinstance(message, str) else message for message in given]
        return [InputMessage(role=pair[0], content=pair[1]) if isinstance(pair, tuple) else pair for pair in pairs]


class NewRun(BaseModel):
    """A request for a turn."""

    assistant_id: str
    input: Input | None = None
    stream_mode: list[str] | str | None = None
    if_not_exists: Literal["create", "reject"] | None = None
    checkpoint: Checkpoint | None = None
    checkpoint_id: str | None = None
    multitask_strategy: str | None = None
    command: Any = None
    interrupt_before: Any = None
    interrupt_after: Any = None
    webhook: Any = None
    after_seconds: Any = None

    @property
    def modes(self) -> list[str]:
        return [self.stream_mode] if isinstance(self.stream_mode, str) else self.stream_mode or ["values"]

    def served_input(self) -> Input:
        """Return the input. Raises `NotServed` if the run asks for more than a turn of the desk."""
        refuse_fields(self, "command", "interrupt_before", "interrupt_after", "webhook", "after_seconds")
        if self.multitask_strategy not in (None, "enqueue"):
            raise NotServed('A thread\'s turns always queue, so "multitask_strategy" can only be "enqueue".')
        unknown = [mode for mode in self.modes if mode not in STREAM_MODES]
        if unknown:
            raise NotServed(
                f"The stream mode {unknown[0][:40]!a} is not served. Choose from: {', '.join(STREAM_MODES)}."
            )
        if self.input is None:
            raise NotServed("A run needs a new message. The desk neither regenerates a reply nor resumes a run.")
        return self.input


def joined_text(messages: list[InputMessage]) -> str:
    """Join the texts of messages that came together, and so make one turn."""
    return "\n\n".join(text_in(message.content) for message in messages)


def refuse_fields(body: BaseModel, *names: str) -> None:
    """Raise `NotServed` if one of these fields is set. To ignore it would be to do something else."""
    for name in names:
        if getattr(body, name):
            raise NotServed(f'The desk does not serve "{name}".')
