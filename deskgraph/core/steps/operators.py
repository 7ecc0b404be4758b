"""The kinds of step that operators take, and that move a thread in and out of the inbox."""

from typing import Literal

from pydantic import Field

from deskgraph.core.step_parts import BaseStep, MessageSeq, Placement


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
    by: str = Field(default="", description="The colleague who has given it to them, if one has.")


class MoveStep(BaseStep, Placement):
    """An operator moves the thread to another queue. It keeps the time that it has waited."""

    kind: Literal["move"] = "move"
    operator: str


class OverdueStep(BaseStep, Placement):
    """The time for a first reply has passed."""

    kind: Literal["overdue"] = "overdue"


class UnclaimStep(BaseStep):
    """The thread goes back to the inbox."""

    kind: Literal["unclaim"] = "unclaim"
    operator: str
    idle: bool = Field(default=False, description="The desk did it, because the operator had been idle.")
    revoked: str = Field(default="", description="The desk did it, because this operator's key was revoked.")


class ReleaseStep(BaseStep):
    """An operator hands the thread to an agent."""

    kind: Literal["release"] = "release"
    operator: str
    to: str
    answer: bool = Field(default=False, description="This begins a turn, for what the customer wrote meanwhile.")


class CloseStep(BaseStep):
    """The thread is closed: by an operator, by the `desk` as it was quiet, or by the `customer`.

    `owner` is the agent who will answer if the customer writes again.
    """

    kind: Literal["close"] = "close"
    operator: str
    owner: str


class ReopenStep(BaseStep, Placement):
    """An operator undoes a close. The thread waits for a person again, in the place that it had."""

    kind: Literal["reopen"] = "reopen"
    operator: str
    reason: str
    brief: str
    since: float = Field(description="When it began to wait.")


class CommentStep(BaseStep):
    """An operator writes a private note, which no agent and no customer sees."""

    kind: Literal["comment"] = "comment"
    operator: str
    text: str
    message_id: str | None = None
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
