"""The kinds of step that a thread's journal holds. docs/formats.md describes them for users."""

from typing import Annotated, TypeGuard, get_args

from pydantic import Field, ValidationError

from deskgraph.core.step_parts import BaseStep, ShownQuestion
from deskgraph.core.steps.agents import (
    ApprovalStep,
    CallStep,
    CheckStep,
    ConfirmationStep,
    EscalationStep,
    HandoffStep,
    MeanwhileStep,
    ModelStep,
    NoteStep,
    OutageStep,
    OvertakenStep,
    PauseStep,
    QuestionStep,
    RejectionStep,
    RouteStep,
    ToolStartStep,
    ToolStep,
    WrapUpOutput,
    WrapUpStep,
)
from deskgraph.core.steps.conversation import (
    AddressStep,
    ContextStep,
    CustomerStep,
    DeskStep,
    HeldStep,
    LapseStep,
    MessageStep,
    OpenStep,
    PromptStep,
    RatingStep,
    RecallStep,
    WithdrawStep,
)
from deskgraph.core.steps.operators import (
    ClaimStep,
    CloseStep,
    CommentStep,
    CorrectionStep,
    DecisionStep,
    ForgetStep,
    MoveStep,
    OverdueStep,
    ReleaseStep,
    ReopenStep,
    UnclaimStep,
)
from deskgraph.core.vocabulary import DESK, Json, MessageRole

__all__ = [
    "KINDS",
    "KIND_NAMES",
    "AddressStep",
    "ApprovalStep",
    "CallStep",
    "CheckStep",
    "ClaimStep",
    "CloseStep",
    "CommentStep",
    "ConfirmationStep",
    "ContextStep",
    "CorrectionStep",
    "CustomerStep",
    "DecisionStep",
    "DeskStep",
    "EscalationStep",
    "ForgetStep",
    "HandoffStep",
    "HeldStep",
    "LapseStep",
    "MeanwhileStep",
    "MessageStep",
    "ModelStep",
    "MoveStep",
    "NoteStep",
    "OpenStep",
    "OutageStep",
    "OverdueStep",
    "OvertakenStep",
    "PauseStep",
    "PromptStep",
    "QuestionStep",
    "RatingStep",
    "RecallStep",
    "RejectionStep",
    "ReleaseStep",
    "ReopenStep",
    "RouteStep",
    "Step",
    "TaggedStep",
    "ToolStartStep",
    "ToolStep",
    "UnclaimStep",
    "WithdrawStep",
    "WrapUpOutput",
    "WrapUpStep",
    "customer_message",
    "is_message_from",
    "notice",
    "read_stored_step",
]

Step = (
    OpenStep
    | CustomerStep
    | AddressStep
    | ContextStep
    | RecallStep
    | DeskStep
    | PromptStep
    | MessageStep
    | LapseStep
    | HeldStep
    | WithdrawStep
    | RatingStep
    | MeanwhileStep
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
    | MoveStep
    | OverdueStep
    | UnclaimStep
    | ReleaseStep
    | CloseStep
    | ReopenStep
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
    return MessageStep(role="notice", author=DESK, text=text, reminder=reminder, confirmation=confirmation)


def is_message_from(step: Step | None, *roles: MessageRole) -> TypeGuard[MessageStep]:
    """Say whether the step is a message in one of these roles."""
    return isinstance(step, MessageStep) and step.role in roles
