"""What the engine has to say to one question."""

from dataclasses import dataclass
from enum import Enum, auto

from deskgraph.core.vocabulary import Json


class Outcome(Enum):
    ANSWERED = auto()
    UNSURE = auto()  # the first time the customer is asked, and the second time a person
    STUCK = auto()  # asking the customer would not help
    PERSON = auto()  # they asked for one, or for something that only one can do


@dataclass(frozen=True)
class Answer:
    text: str = ""
    outcome: Outcome = Outcome.ANSWERED
    sources: tuple[Json, ...] = ()

    def __add__(self, other: "Answer") -> "Answer":
        """Both texts, and the outcome of the second."""
        return Answer("\n\n".join(filter(None, [self.text, other.text])), other.outcome, self.sources + other.sources)
