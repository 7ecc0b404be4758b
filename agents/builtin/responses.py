"""Describes what the engine has to say to one question. A reply is made of one or more of these responses."""

from dataclasses import dataclass
from enum import Enum, auto

from deskgraph.core.vocabulary import Json


class Ending(Enum):
    """How the work on a question ended, which decides whether a person is called."""

    ANSWERED = auto()
    UNSURE = auto()  # The first time, the customer is asked to explain. The second time, a person is called.
    STUCK = auto()  # Asking the customer would not help.
    PERSON = auto()  # The customer asked for a person, or for something that only a person can do.


@dataclass(frozen=True)
class Response:
    """The text for one question, with the facts about it that the engine acts on."""

    text: str = ""
    ending: Ending = Ending.ANSWERED
    sources: tuple[Json, ...] = ()
    shows_records: bool = False
    asks_for_value: bool = False  # It asks the customer for one of a tool's arguments.
    not_found_line: str = ""  # The part of the text that says that a lookup found nothing for the customer's value.

    def followed_by(self, other: "Response") -> "Response":
        """Join two responses into one, which ends as the second does."""
        return Response(
            text="\n\n".join(text for text in (self.text, other.text) if text),
            ending=other.ending,
            sources=self.sources + other.sources,
            shows_records=self.shows_records or other.shows_records,
            asks_for_value=self.asks_for_value or other.asks_for_value,
            not_found_line=self.not_found_line or other.not_found_line,
        )
