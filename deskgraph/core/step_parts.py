"""What steps are made of: the base class of every kind, and the values that several kinds hold."""

import re
from typing import Annotated, Any, NotRequired, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr
from typing_extensions import TypedDict

from deskgraph.core.vocabulary import GENERAL, Json

# These have columns of their own in the journal. All other fields are stored together, as JSON.
COLUMN_FIELDS = ("seq", "turn", "kind", "at", "path")
BUILTIN = "builtin"  # The `model` of a reply that the built-in engine wrote.
AGENT_FILE = "agents/{}.py"  # The `tool` of a step in which an agent that is written in Python runs.
PARTNER_FILE = "agents/{}.md"  # The `tool` of a step in which another company's agent is sent a message.
_AGENT_FILES = re.compile(r"agents/(.+)\.(?:py|md)")

MessageSeq = Annotated[int, Field(ge=1, lt=2**30, description="The `seq` of the message that it is about.")]


def agent_behind(tool: str) -> str:
    """Return the Python agent or the partner that a step's `tool` stands for, or "". No real tool has a slash."""
    found = _AGENT_FILES.fullmatch(tool)
    return found[1] if found else ""


def is_partner_file(name: str) -> bool:
    """Say whether a step's `tool` or `model` is another company's agent."""
    return bool(agent_behind(name)) and name.endswith(".md")


class ToolCall(TypedDict):
    """A call that a model asked for."""

    id: str  # It is made by the desk, because providers' ids may be empty or repeated.
    name: str
    args: Json
    error: NotRequired[str]  # Why the call must not be run.
    extra: NotRequired[Json]  # Fields that the provider wants back in later requests.


class Citation(TypedDict):
    """A help article that a result or a reply drew on."""

    title: str
    path: str
    url: NotRequired[str]  # Where it is published, if the article says so.


class WrittenNote(TypedDict):
    """One version of a case note."""

    key: str
    text: str
    author: str
    version: int


class ShownQuestion(TypedDict):
    """What a message asks the customer to confirm."""

    id: str
    tool: str
    summary: str


class Fact(TypedDict):
    """Something that an agent has remembered about a customer."""

    text: str
    at: float


class PastThread(TypedDict):
    """One of a customer's other threads, in short."""

    subject: str
    status: str
    at: float  # When it began.


class AttachedFile(TypedDict):
    """A file that a message carries. Its bytes are stored apart from the journal."""

    id: str
    name: str
    type: str
    size: int
    text: NotRequired[str]  # What agents can read of it.
    picture: NotRequired[bool]  # It has a preview, which a model with vision is shown.


class Envelope(TypedDict, total=False):
    """What is kept of an e-mail, beside the words that agents read."""

    whole: str  # Its text before the quotations and the signature were cut.
    capped: bool  # Its sender has written too often today, so nothing automatic is sent back.


class PartnersPlace(TypedDict):
    """Where a thread's conversation with another company's agent stands, in that company's own ids."""

    context_id: str
    task_id: str  # It is empty unless that agent waits for an answer.
    shown: list[str]  # Digests of that task's artifacts which the customer has seen.


class Placement(BaseModel):
    """Where a thread waits for a person, and by when the first reply is due."""

    model_config = ConfigDict(frozen=True)

    queue: str = Field(default=GENERAL)
    due_at: float | None = Field(default=None, description="It is set if the queue has `first_reply_within`.")


class Verdict(BaseModel):
    """What a tool's rules say about one call."""

    model_config = ConfigDict(frozen=True)

    refusal: str = Field(default="", description="Why the call must not be made.")
    summary: str = Field(default="", description="What the call will do, for whoever confirms or approves it.")
    confirm: bool = Field(default=False, description="The customer must say yes first.")
    approval: bool = Field(default=False, description="An operator must say yes first.")
    doubt: str = Field(default="", description="How the `approval` rule failed, if that is why one is needed.")


class ModelReply(BaseModel):
    """What a model answered to one request."""

    model_config = ConfigDict(frozen=True)

    model: str
    text: str = ""
    calls: list[ToolCall] = Field(default_factory=list)
    fault: str = Field(default="", description="Why the reply cannot be used, such as `empty` or `cut_off`.")
    said: str = Field(default="", description="Why the provider itself refused the model's call, in its words.")
    extra: Json = Field(
        default_factory=dict, description="The provider's reasoning, and the endpoint that it may go back to."
    )
    usage: dict[str, int] = Field(default_factory=dict, description="Tokens: `input`, `output` and `cached`.")
    sources: list[Citation] = Field(default_factory=list, description="The article that the built-in engine quoted.")
    choices: list[str] = Field(default_factory=list, description="The articles that the built-in engine offered.")
    escalation: str = Field(default="", description="The reason with which the built-in engine gave up.")
    ms: int | float | None = None
    failures: list[str] = Field(
        default_factory=list, description="The causes of the attempts that failed before this one."
    )
    shrunk_to: list[int] = Field(
        default_factory=list, description="The numbers of characters that the history was cut to, one after another."
    )


class InnerResult(TypedDict):
    """The result of a call that a Python agent made by itself."""

    result: str
    error: bool
    cut_at: int | None


class AgentWork(BaseModel):
    """What a Python agent added to the history in one run."""

    model_config = ConfigDict(frozen=True)

    replies: list[ModelReply] = Field(default_factory=list)
    results: dict[str, InnerResult] = Field(default_factory=dict, description="They are by the ids of the calls.")


class ToolResult(BaseModel):
    """What came of one tool call."""

    model_config = ConfigDict(frozen=True)

    result: str = Field(description="The text that the model reads.")
    error: bool = False
    unknown: bool = Field(default=False, description="It is a write, and nobody can say whether it happened.")
    simulated: bool = Field(default=False, description="It is a write in a sandbox, so it was not run.")
    sources: list[Citation] = Field(default_factory=list)
    unanswered: bool = Field(default=False, description="It is a search that found nothing to answer with.")
    image: str = Field(default="", description="A data URL.")
    grounds: str | None = Field(default=None, description="The figures in a colleague's report that have a source.")
    note: WrittenNote | None = Field(default=None, description="The case note that the call wrote.")
    cut_at: int | None = Field(default=None, description="Where a long result was cut. A remark on that follows.")
    goto: str = Field(default="", description="The team that a returned `Command` hands the thread to.")
    custom: Json = Field(default_factory=dict, description="The keys of its own that it has set in the state.")
    work: AgentWork | None = Field(default=None, description="What a Python agent added, if the call ran one.")
    place: PartnersPlace | None = Field(default=None, description="Where to go on, if the call asked a partner.")
    skill: str = Field(default="", description="The skill that the call loaded.")
    memory: str = Field(default="", description="The fact about the customer that the call kept.")
    read_at: float = Field(default=0, description="When the tool ran, if its result may be used again.")
    cached: bool = Field(default=False, description="The tool did not run, and this is an earlier call's result.")
    ms: int | float | None = None

    @classmethod
    def failure(cls, cause: str) -> "ToolResult":
        """Make the result of a call that failed, or that was not run."""
        return ToolResult(result=f"Error: {cause}", error=True)


def _describe_as_stored(schema: Json) -> None:
    """Adjust a step's JSON Schema: the column fields have defaults here, but a stored step always has them."""
    schema["required"] = [*COLUMN_FIELDS, *schema.get("required", [])]
    del schema["additionalProperties"]


class BaseStep(BaseModel):
    """One line of a thread's journal. A step never changes, and it keeps the fields that this version does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="allow",
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_extra=_describe_as_stored,
    )

    kind: str
    seq: int = Field(default=0, description="Its number within the thread. The journal gives it.")
    turn: int = Field(default=0, description="The `seq` of the step that began its turn, or else its own.")
    at: float = Field(default=0.0, description="When it was stored, in seconds since 1970.")
    path: str = Field(default="", description="Which colleague took it. It is empty in the conversation itself.")

    # The JSON that the step was read from, so that an export or a fork gives back exactly what was stored.
    _stored: Json | None = PrivateAttr(default=None)

    @classmethod
    def from_json(cls, line: Json, *, strict: bool = False) -> Self:
        """Read a step from its JSON. Raises Pydantic's `ValidationError`."""
        step = cls.model_validate(line, strict=strict, by_name=False)
        return step.stored_as(line)

    def stored_as(self, line: Json) -> Self:
        """Remember the JSON that this step was read from, and return the step."""
        self._stored = {name: value for name, value in line.items() if name not in COLUMN_FIELDS}
        return self

    @property
    def begins_turn(self) -> bool:
        return self.seq == self.turn

    def placed(
        self, *, seq: int | None = None, turn: int | None = None, at: float | None = None, path: str | None = None
    ) -> Self:
        """Return a copy at another place in the journal."""
        place = {"seq": seq, "turn": turn, "at": at, "path": path}
        return self.model_copy(update={name: value for name, value in place.items() if value is not None})

    def own_fields(self) -> Json:
        """Return the fields of its kind, as they are stored. One that has its default is left out."""
        if self._stored is not None:
            return self._stored
        return self.model_dump(exclude=set(COLUMN_FIELDS), exclude_defaults=True)

    def as_json(self) -> Json:
        """Return the whole step, as routes and exports show it."""
        columns: dict[str, Any] = {name: getattr(self, name) for name in COLUMN_FIELDS}
        return columns | self.own_fields()
