"""The kinds of step that make up the conversation, and that say who is in it."""

from typing import Literal

from pydantic import Field

from deskgraph.core.step_parts import (
    AttachedFile,
    BaseStep,
    Citation,
    Envelope,
    Fact,
    MessageSeq,
    PastThread,
    ShownQuestion,
)
from deskgraph.core.vocabulary import A2aCaller, Json, MessageRole, Status, Variant


class OpenStep(BaseStep):
    """The thread begins, or opens again after it was closed, or gets a new owner because the desk has lost its own."""

    kind: Literal["open"] = "open"
    owner: str
    variant: Variant = Field(default="main", description="Which desk serves the thread. Only its first step says.")
    trial: str = Field(default="", description="The comparison with a canary that the thread counts in, if any.")
    a2a: A2aCaller = Field(default="", description="Whose key began the thread, if that was over A2A.")


class CustomerStep(BaseStep):
    """A customer has signed in on the thread."""

    kind: Literal["customer"] = "customer"
    customer_id: str


class AddressStep(BaseStep):
    """The thread is carried on by e-mail, with this address. That is no sign-in."""

    kind: Literal["address"] = "address"
    email: str
    subject: str = ""
    sender: str = Field(default="", description="The first mail's From address, if its Reply-To was another.")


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
    attachments: list[AttachedFile] = Field(default_factory=list)
    outbound: bool = Field(default=False, description="The company's back end wrote it, in the agent's name.")
    closing: bool = Field(default=False, description="It tells a customer who had their answer that the thread closes.")
    asks_rating: str = Field(default="", description="The question with which it asks for a rating of the thread.")
    divider: bool = Field(default=False, description="The customer has begun a new conversation here.")
    envelope: Envelope | None = Field(default=None, description="What is kept of the e-mail that it came in.")

    @property
    def answers(self) -> str:
        """Return the id of the confirmation that this message decides, or "" if it is an ordinary message."""
        return self.confirms or self.declines


class LapseStep(BaseStep):
    """A confirmation can no longer be given: its time is up, or another message has come before or after it."""

    kind: Literal["lapse"] = "lapse"
    id: str
    expired: bool = False


class HeldStep(BaseStep):
    """No agent answers this turn, because a person has the thread or an approval is pending."""

    kind: Literal["held"] = "held"
    owner: str
    status: Status


class WithdrawStep(BaseStep):
    """The customer takes back their request for a person. If a message of theirs has no answer, this begins a turn."""

    kind: Literal["withdraw"] = "withdraw"
    to: str
    answer: bool = False


class RatingStep(BaseStep):
    """The customer rates a reply, or a thread that has closed, `up` or `down`."""

    kind: Literal["rating"] = "rating"
    message: MessageSeq
    rating: str
    was: str = Field(default="", description="The rating that this one replaces.")
