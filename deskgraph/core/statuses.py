"""The table of statuses: where a thread stands after each kind of step.

The thread's row, the graph's state and a turn's answer all read this one table.
"""

from dataclasses import dataclass
from typing import TypedDict

from deskgraph.core.steps import (
    ClaimStep,
    CloseStep,
    DecisionStep,
    EscalationStep,
    HandoffStep,
    OpenStep,
    OvertakenStep,
    PauseStep,
    ReleaseStep,
    ReopenStep,
    Step,
    UnclaimStep,
    WithdrawStep,
)
from deskgraph.core.vocabulary import HUMAN, Status


class Briefing(TypedDict):
    """Why a thread went to a person, and what that person should know."""

    reason: str
    brief: str


@dataclass(frozen=True, slots=True)
class Standing:
    """A thread's status, and who answers its next message."""

    status: Status = "open"
    owner: str = ""
    escalation: Briefing | None = None
    operator: str | None = None  # The person who holds a claimed thread.

    def after(self, step: Step) -> "Standing":
        """Return the standing that follows a step. A step that changes nothing returns this same object."""
        match step:
            case OvertakenStep() if step.owner == HUMAN:  # An agent was answering while the customer waits.
                return self
            case OpenStep():
                return Standing("open", step.owner)
            case HandoffStep():
                return Standing(self.status, step.to, self.escalation, self.operator)
            case PauseStep(waits_for="customer") | OvertakenStep():
                return Standing("open", step.owner)
            case PauseStep():
                return Standing("approval", step.owner)
            case DecisionStep():
                return Standing("open", self.owner)
            case EscalationStep() | ReopenStep():
                return Standing("waiting", HUMAN, Briefing(reason=step.reason, brief=step.brief))
            case ClaimStep():
                return Standing("claimed", HUMAN, self.escalation, step.operator)
            case UnclaimStep():
                return Standing("waiting", HUMAN, self.escalation)
            case ReleaseStep() | WithdrawStep():
                return Standing("open", step.to)
            case CloseStep():
                return Standing("closed", step.owner)
        return self

    @property
    def is_in_inbox(self) -> bool:
        """Say whether the customer is waiting for an operator to do something."""
        return self.status in ("waiting", "approval")

    @property
    def declines_approvals(self) -> bool:
        """Say whether calls that were waiting for a yes are given up, as no agent will go on with them."""
        return self.status in ("waiting", "claimed", "closed")
