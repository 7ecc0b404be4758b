"""The bodies of requests and answers, with the examples that the OpenAPI page shows."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

from deskgraph.core.steps import TaggedStep
from deskgraph.core.text import clean
from deskgraph.core.vocabulary import Status
from deskgraph.service.answers import Message
from deskgraph.service.records import Summary

MAX_SEQ = 2**31 - 1
Seq = Annotated[int, Field(ge=0, le=MAX_SEQ, strict=True)]
Text = Annotated[str, BeforeValidator(clean)]
Id = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]


def _example(**example: Any) -> ConfigDict:
    # A misspelt customer_id or message_id would otherwise be dropped without a word.
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [example]})


class Problem(BaseModel):
    detail: str


class Chat(BaseModel):
    model_config = _example(text="Was I charged twice in October?", message_id="m-1", customer_id="C007")
    text: Text = Field(description="Not blank, and at most 32,000 characters.")
    message_id: Id | None = Field(None, description="Yours to choose. With it, sending again is safe.")
    customer_id: Id | None = Field(None, description="Who has signed in. Needs the API key.")
    human: StrictBool = Field(False, description="The customer asks for a person, so no model is asked.")


class NewThread(BaseModel):
    model_config = _example(customer_id="C007")
    customer_id: Id | None = None


class Rating(BaseModel):
    model_config = _example(seq=7, rating="up")
    seq: Seq
    rating: Literal["up", "down"]


class Fork(BaseModel):
    model_config = _example(before=9)
    before: Seq = Field(description="The `seq` of a customer message.")


class Action(BaseModel):
    model_config = _example(operator="ana")
    operator: str | None = Field(None, description="Needed with the API key. An operator's own key names them.")


class Words(Action):
    model_config = _example(operator="ana", text="I have reset your workspace.")
    text: Text


class Release(Action):
    model_config = _example(operator="ana", to="tech")
    to: str | None = Field(None, description="An agent. By default, the desk's default agent.")


class Decision(Action):
    model_config = _example(operator="ana", approve=True)
    approve: StrictBool


class CaseNote(Words):
    model_config = _example(operator="ana", key="plan", text="Wants to move to the annual plan.", version=0)
    key: Text
    version: Seq = Field(0, description="The version that this replaces; 0 for a new note.")


class Correction(Action):
    model_config = _example(operator="ana", seq=2, team="tech")
    seq: Seq
    team: str


class Created(BaseModel):
    thread_id: str


class Token(Created):
    token: str


class Messages(BaseModel):
    messages: list[Message]
    owner: str
    status: Status


class Steps(BaseModel):
    steps: list[TaggedStep]


class Threads(BaseModel):
    threads: list[Summary]


class Suggestion(BaseModel):
    text: str
