"""The kinds of step that a thread's journal holds. docs/formats.md describes them for users."""

from typing import Annotated, Literal, TypeGuard, get_args

from pydantic import Field, ValidationError

from deskgraph.core.step_parts import (
    AGENT_FILE,
    BaseStep,
    Citation,
    Fact,
    ModelReply,
    PastThread,
    ShownQuestion,
    ToolResult,
    Verdict,
)
from deskgraph.core.vocabulary import Decider, Json, MessageRole, Status

MessageSeq = Annotated[int, Field(ge=1, lt=2**30, description="The `seq` of the message that it is about.")]
WrapUpOutput = str | int | list[str]

# The conversation


class OpenStep(BaseStep):
    """The thread begins, or opens again after it was closed."""

    kind: Literal["open"] = "open"
    owner: str


class CustomerStep(BaseStep):
    """A customer has signed in on the thread."""

    kind: Literal["customer"] = "customer"
    customer_id: str


class ContextStep(BaseStep):
    """The company's site, or the customer's browser, says something new about the thread."""

    kind: Literal["context"] = "context"
    context: Json | None = Field(default=None, description="All that the back end has said, if that has changed.")
    browser: Json | None = Field(default=None, description="What the browser says of itself, if that has changed.")


class RecallStep(BaseStep):
    """The desk reads what it remembers of the customer. Agents see this until the next step of its kind."""

    kind: Literal["recall"] = "recall"
    facts: list[Fact] = Field(default_factory=list)
    threads: list[PastThread] = Field(default_factory=list)


class DeskStep(BaseStep):
    """This version of the desk runs the thread from here on."""

    kind: Literal["desk"] = "desk"
    name: str
    version: str


class PromptStep(BaseStep):
    """The system prompt of an imported transcript. It is never sent to a model."""

    kind: Literal["prompt"] = "prompt"
    text: str


class MessageStep(BaseStep):
    """Something that the customer wrote or is shown."""

    kind: Literal["message"] = "message"
    role: MessageRole
    author: str
    text: str
    sources: list[Citation] = Field(default_factory=list, description="The articles that a reply drew on.")
    choices: list[str] = Field(default_factory=list, description="Texts that the customer may send with a button.")
    unfounded: list[str] = Field(default_factory=list, description="Figures with no source, on a desk that only logs.")
    message_id: str | None = None
    human: bool = Field(default=False, description="The customer asks for a person, so no model is asked.")
    stream: bool = Field(default=False, description="The customer's client wants the reply as it is written.")
    waited: float | None = Field(default=None, description="Seconds from the escalation to this first reply.")
    reminder: bool = Field(default=False, description="It tells a waiting customer that nobody is free yet.")
    as_of: float = Field(default=0, description="When it was sent, by the clock of the channel that it came from.")
    confirmation: ShownQuestion | None = Field(default=None, description="What this notice asks the customer.")
    confirms: str = Field(default="", description="The id of the confirmation that the customer says yes to.")
    declines: str = Field(default="", description="The id of the one that they say no to, with its button.")
    button: bool = Field(default=False, description="The customer pressed a button, and the text is the desk's.")

    @property
    def answers(self) -> str:
        """Return the id of the confirmation that this message decides, or "" if it is an ordinary message."""
        return self.confirms or self.declines


class LapseStep(BaseStep):
    """A confirmation can no longer be given: its time is up, or the customer had written again before it was shown."""

    kind: Literal["lapse"] = "lapse"
    id: str
    expired: bool = False


class HeldStep(BaseStep):
    """No agent answers this turn, because a person has the thread or an approval is pending."""

    kind: Literal["held"] = "held"
    owner: str
    status: Status


class RatingStep(BaseStep):
    """The customer rates a reply `up` or `down`."""

    kind: Literal["rating"] = "rating"
    message: MessageSeq
    rating: str
    was: str = Field(default="", description="The rating that this one replaces.")


# What agents do


class RouteStep(BaseStep):
    """The router picks a team before any model is asked."""

    kind: Literal["route"] = "route"
    to: str
    confidence: float | None = None


class ModelStep(BaseStep, ModelReply):
    """A model answers an agent's request."""

    kind: Literal["model"] = "model"
    agent: str
    role: str = Field(default="", description="Set on a call that is not the turn's own, such as a `reviewer`'s.")


class OutageStep(BaseStep):
    """No model answers an agent's request."""

    kind: Literal["outage"] = "outage"
    agent: str
    role: str = ""
    failures: list[str]
    said: str = Field(default="", description="The providers' own messages, without keys or the customer's words.")

    @property
    def cause(self) -> str:
        """Say in one line what went wrong."""
        causes = ", ".join(dict.fromkeys(self.failures))
        return f"{causes}. {self.said}" if self.said else causes


class RejectionStep(BaseStep):
    """The model's last reply is not sent, and its calls are not run."""

    kind: Literal["rejection"] = "rejection"
    why: str = Field(description="`ungrounded`, `review`, or the `fault` of the model's reply.")
    figures: list[str] = Field(default_factory=list, description="The amounts and ids that have no source.")
    said: str = Field(default="", description="What the reviewer said.")
    feedback: str = Field(description="What the model is told.")


class CallStep(BaseStep):
    """The fields of the kinds of step that are about one tool call."""

    id: str
    agent: str
    tool: str
    args: Json


class CheckStep(CallStep, Verdict):
    """A tool's rules judge a call."""

    kind: Literal["check"] = "check"


class ToolStartStep(CallStep):
    """A write is about to run. If no result follows, nobody knows whether it happened."""

    kind: Literal["tool_start"] = "tool_start"


class ToolStep(CallStep, ToolResult):
    """A call gets its result."""

    kind: Literal["tool"] = "tool"
    writes: bool = False
    identifies: bool = Field(default=False, description="The tool looks a customer up.")
    repeat: bool = Field(default=False, description="The same write ran earlier in the turn, and this is its result.")
    declined: bool = Field(default=False, description="The call waited for a yes, and then was not run.")
    refused: bool = Field(default=False, description="The tool's check refused the call.")
    overtaken: bool = Field(default=False, description="The write was not run, since the customer had written again.")

    @property
    def ran_a_write(self) -> bool:
        return self.writes and not (self.repeat or self.declined)

    @property
    def ran_an_agent(self) -> bool:
        """Say whether this is the run of a Python agent, which no model has called."""
        return self.tool == AGENT_FILE.format(self.agent)


class QuestionStep(CallStep):
    """The fields of the two kinds of step that make a call wait for a yes."""

    summary: str = ""
    asked_before: int = Field(default=0, description="How many questions have been asked about this call already.")

    @property
    def question_id(self) -> str:
        """Return the id that a decision names. Each question has its own, so a late yes cannot answer a newer one."""
        return f"{self.id}-{self.asked_before + 1}" if self.asked_before else self.id


class ConfirmationStep(QuestionStep):
    """A call needs the customer's yes."""

    kind: Literal["confirmation"] = "confirmation"


class ApprovalStep(QuestionStep):
    """A call needs an operator's approval."""

    kind: Literal["approval"] = "approval"
    confirmed: bool = Field(default=False, description="The customer has said yes to this summary.")


class PauseStep(BaseStep):
    """The turn stops until the first pending call is decided."""

    kind: Literal["pause"] = "pause"
    owner: str
    waits_for: Decider = "operator"


class OvertakenStep(BaseStep):
    """The turn ends early, because the customer has written again. The next turn reads both messages."""

    kind: Literal["overtaken"] = "overtaken"
    owner: str
    drops_reply: bool = Field(
        default=False, description="The model's last reply is not sent, and its calls are not run."
    )


class HandoffStep(BaseStep):
    """One agent passes the thread to another."""

    kind: Literal["handoff"] = "handoff"
    from_: str = Field(validation_alias="from", serialization_alias="from")
    to: str
    reason: str
    id: str | None = Field(default=None, description="The model's call. The router's handoff has none.")


class EscalationStep(BaseStep):
    """The thread goes to a person."""

    kind: Literal["escalation"] = "escalation"
    reason: str
    brief: str
    from_: str = Field(default="", validation_alias="from", serialization_alias="from")
    id: str | None = Field(default=None, description="The model's call, if it asked for the transfer.")
    given_up: bool = Field(default=False, description="The turn failed, so the service escalated it.")


class NoteStep(BaseStep):
    """An agent or an operator writes a case note, which both can read."""

    kind: Literal["note"] = "note"
    key: str
    text: str
    author: str
    version: int


class WrapUpStep(BaseStep):
    """One stage of the wrap-up of a closed thread ends, with an `output` or an `error`."""

    kind: Literal["wrap_up"] = "wrap_up"
    stage: str
    output: WrapUpOutput | None = None
    error: str = ""


# What operators do


class DecisionStep(BaseStep):
    """An operator approves or declines a call. This begins a turn."""

    kind: Literal["decision"] = "decision"
    id: str
    approve: bool
    operator: str
    reason: str = Field(default="", description="Why. The agent reads it if the call is declined.")


class ClaimStep(BaseStep):
    """An operator takes the thread."""

    kind: Literal["claim"] = "claim"
    operator: str


class UnclaimStep(BaseStep):
    """The thread goes back to the inbox."""

    kind: Literal["unclaim"] = "unclaim"
    operator: str
    idle: bool = Field(default=False, description="The desk did it, because the operator had been idle.")


class ReleaseStep(BaseStep):
    """An operator hands the thread to an agent."""

    kind: Literal["release"] = "release"
    operator: str
    to: str


class CloseStep(BaseStep):
    """An operator closes the thread. `owner` is the agent who will answer if the customer writes again."""

    kind: Literal["close"] = "close"
    operator: str
    owner: str


class CommentStep(BaseStep):
    """An operator writes a private note, which no agent and no customer sees."""

    kind: Literal["comment"] = "comment"
    operator: str
    text: str
    as_of: float = Field(default=0, description="When it happened, by the clock of the channel that it came from.")


class CorrectionStep(BaseStep):
    """An operator says which team a customer's message should have gone to."""

    kind: Literal["correction"] = "correction"
    operator: str
    message: MessageSeq
    text: str
    team: str = Field(description="It is empty if the step withdraws an earlier correction.")


class ForgetStep(BaseStep):
    """An operator removes a fact that an agent remembered in this thread."""

    kind: Literal["forget"] = "forget"
    operator: str
    memory: int = Field(ge=1, lt=2**30, description="The `seq` of the call that kept the fact.")


Step = (
    OpenStep
    | CustomerStep
    | ContextStep
    | RecallStep
    | DeskStep
    | PromptStep
    | MessageStep
    | LapseStep
    | HeldStep
    | RatingStep
    | RouteStep
    | ModelStep
    | OutageStep
    | RejectionStep
    | CheckStep
    | ToolStartStep
    | ToolStep
    | ConfirmationStep
    | ApprovalStep
    | PauseStep
    | OvertakenStep
    | HandoffStep
    | EscalationStep
    | NoteStep
    | WrapUpStep
    | DecisionStep
    | ClaimStep
    | UnclaimStep
    | ReleaseStep
    | CloseStep
    | CommentStep
    | CorrectionStep
    | ForgetStep
)

# The same union for Pydantic and OpenAPI, which tell its members apart by `kind`.
TaggedStep = Annotated[Step, Field(discriminator="kind")]

KINDS: dict[str, type[Step]] = {member.model_fields["kind"].default: member for member in get_args(Step)}
KIND_NAMES: dict[type[BaseStep], str] = {member: name for name, member in KINDS.items()}


def read_stored_step(line: Json) -> Step:
    """Read a step that is in the journal.

    An import into format 1 did not check every optional field. One of the wrong type is kept, but has no effect.
    """
    kind = KINDS[line["kind"]]
    try:
        return kind.from_json(line)
    except ValidationError as error:
        wrong = {problem["loc"][0] for problem in error.errors()}
        usable = {name: value for name, value in line.items() if name not in wrong}
        return kind.from_json(usable).stored_as(line)


def customer_message(
    text: str, *, message_id: str | None = None, human: bool = False, stream: bool = False, as_of: float = 0
) -> MessageStep:
    """Make the step for something that the customer wrote."""
    return MessageStep(
        role="customer", author="customer", text=text, message_id=message_id, human=human, stream=stream, as_of=as_of
    )


def notice(text: str, *, reminder: bool = False, confirmation: ShownQuestion | None = None) -> MessageStep:
    """Make the step for a line that the desk itself tells the customer."""
    return MessageStep(role="notice", author="desk", text=text, reminder=reminder, confirmation=confirmation)


def is_message_from(step: Step | None, *roles: MessageRole) -> TypeGuard[MessageStep]:
    """Say whether the step is a message in one of these roles."""
    return isinstance(step, MessageStep) and step.role in roles
