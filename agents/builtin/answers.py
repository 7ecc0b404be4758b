"""What the engine has to say to one question."""

from dataclasses import dataclass
from enum import Enum, auto

from deskgraph.core.vocabulary import Json


class Ending(Enum):
    ANSWERED = auto()
    UNSURE = auto()  # the first time the customer is asked, and the second time a person
    STUCK = auto()  # asking the customer would not help
    PERSON = auto()  # they asked for one, or for something that only one can do


@dataclass(frozen=True)
class Response:
    text: str = ""
    ending: Ending = Ending.ANSWERED
    sources: tuple[Json, ...] = ()

    def __add__(self, other: "Response") -> "Response":
        """Both texts, and the ending of the second."""
        return Response("\n\n".join(filter(None, [self.text, other.text])), other.ending, self.sources + other.sources)
