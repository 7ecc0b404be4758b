"""The bodies of requests and answers, with the examples that the OpenAPI page shows."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

from deskgraph.core.steps import TaggedStep
from deskgraph.core.text import clean
from deskgraph.core.vocabulary import Json, Status
from deskgraph.service.answers import Confirmation, Message
from deskgraph.service.records import Summary

MAX_SEQ = 2**31 - 1


def _number_as_text(given: object) -> object:
    return str(given) if type(given) is int else given


Seq = Annotated[int, Field(ge=0, le=MAX_SEQ, strict=True)]
CleanText = Annotated[str, BeforeValidator(clean)]
Id = Annotated[str, BeforeValidator(_number_as_text)]  # Many systems' ids are numbers.
SiteContext = Annotated[
    Json | None, Field(description="Up to 8 KiB, merged into the thread's. Null removes a key. Needs the API key.")
]


def _example(**example: Any) -> ConfigDict:
    """Give a request's body an example, and have it refuse unknown fields, such as a misspelt `customer_id`."""
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [example]})


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str


class Chat(BaseModel):
    """A customer's message."""

    model_config = _example(text="Was I charged twice in October?", message_id="m-1", customer_id="C007")
    text: CleanText = Field(description="Not blank, and at most 32,000 characters.")
    message_id: Id | None = Field(None, description="Yours to choose. With it, sending again is safe.")
    customer_id: Id | None = Field(None, description="Who has signed in. Needs the API key.")
    human: StrictBool = Field(False, description="The customer asks for a person, so no model is asked.")
    context: SiteContext = None
    browser: Json | None = Field(
        None, description="What the browser says of itself, up to 1 KiB. Agents see it as a claim."
    )
    seen: Seq = Field(MAX_SEQ, description="The `seq` of the last message shown. A yes confirms no later question.")


class Consent(BaseModel):
    """A customer's yes or no to a confirmation."""

    model_config = _example(confirm=True)
    confirm: StrictBool


class NewThread(BaseModel):
    """Whom a new thread is for."""

    model_config = _example(customer_id="C007")
    customer_id: Id | None = None
    context: SiteContext = None


class Rating(BaseModel):
    """A customer's verdict on the reply with this `seq`."""

    model_config = _example(seq=7, rating="up")
    seq: Seq
    rating: Literal["up", "down"]


class Fork(BaseModel):
    """Where a copy of a thread should end."""

    model_config = _example(before=9)
    before: Seq = Field(description="The `seq` of a customer message.")


class Action(BaseModel):
    """An operator's action on a thread."""

    model_config = _example(operator="ana")
    operator: str | None = Field(None, description="Needed with the API key. An operator's own key names them.")


class Words(Action):
    """An operator's reply or comment."""

    model_config = _example(operator="ana", text="I have reset your workspace.")
    text: CleanText


class Release(Action):
    """The agent that a thread goes back to."""

    model_config = _example(operator="ana", to="tech")
    to: str | None = Field(None, description="An agent. By default, the desk's default agent.")


class Decision(Action):
    """An operator's yes or no to a call."""

    model_config = _example(operator="ana", approve=True)
    approve: StrictBool
    reason: CleanText | None = Field(None, description="Why. The agent reads it if the call is declined.")
    seen: Seq | None = Field(None, description="The `seq` of the last message shown. A later one makes this a 409.")


class Forgetting(Action):
    """The memory to remove, by the `seq` that it has in this thread."""

    model_config = _example(operator="ana", seq=5)
    seq: Seq


class CaseNote(Words):
    """A note on the case, under a key that names its subject."""

    model_config = _example(operator="ana", key="plan", text="Wants to move to the annual plan.", version=0)
    key: CleanText
    version: Seq = Field(0, description="The version that this replaces; 0 for a new note.")


class Correction(Action):
    """The team that the message with this `seq` should have gone to."""

    model_config = _example(operator="ana", seq=2, team="tech")
    seq: Seq
    team: str | None = Field(description="An agent's name, or `human`. Null withdraws the correction.")


class Created(BaseModel):
    """The thread that was made."""

    thread_id: str


class Token(Created):
    """A thread, and a token for its customer."""

    token: str


class Messages(BaseModel):
    """A page of a thread's messages, and where the thread stands."""

    messages: list[Message]
    owner: str
    status: Status
    confirmation: Confirmation | None


class Steps(BaseModel):
    """A thread's journal."""

    steps: list[TaggedStep]


class Threads(BaseModel):
    """A list of threads."""

    threads: list[Summary]


class Suggestion(BaseModel):
    """A reply for an operator to edit."""

    text: str
