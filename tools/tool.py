"""A tool, wherever it comes from: what the model is told about it, and how it is called."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deskgraph.core.step_parts import Citation
from deskgraph.core.vocabulary import Json

CUSTOMER = "customer_id"
IDEMPOTENCY_KEY = "idempotency_key"


class ToolError(Exception):
    """A failure whose message is for the model to read."""


class OutcomeUnknown(ToolError):
    """The call was sent and no answer came. If it was a write, it may have happened."""


@dataclass(frozen=True)
class Output:
    """What a tool returns when it has more to give than a value."""

    value: Any
    sources: tuple[Citation, ...] = ()  # The articles that it drew on.
    unanswered: bool = False  # a search that found nothing to answer with
    image: str = ""  # a data URL, for models that take images


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json  # a JSON Schema, with the parameters that the service fills in
    # Given the arguments and the thread's id. None for the tools that the agent's loop carries out itself.
    run: Callable[[Json, str], Awaitable[Any]] | None = None
    # Returns the arguments in one spelling, so that a repeated write is recognised, or raises `ToolError`.
    check: Callable[[Json], Json] = dict
    writes: bool = False
    approval: bool = False
    identifies: bool = False
    transfers_to: str | None = None  # On a transfer, the agent that it hands the thread to, or `human`.

    @property
    def takes_customer(self) -> bool:
        return CUSTOMER in self.parameters.get("properties", {})

    @property
    def repeatable(self) -> bool:
        return IDEMPOTENCY_KEY in self.parameters.get("properties", {})

    def spec(self, customer_id: str | None) -> Json:
        """As the model is shown it, in OpenAI's format."""
        return self._specs[customer_id is not None]

    @cached_property
    def _specs(self) -> tuple[Json, Json]:
        return self._without(IDEMPOTENCY_KEY), self._without(IDEMPOTENCY_KEY, CUSTOMER)

    def _without(self, *hidden: str) -> Json:
        properties = {name: kind for name, kind in self.parameters.get("properties", {}).items() if name not in hidden}
        if isinstance(properties.get(CUSTOMER), dict):  # small models pass the e-mail address
            properties[CUSTOMER] = {"description": "The account's id. Not an e-mail address."} | properties[CUSTOMER]
        required = [name for name in self.parameters.get("required", []) if name not in hidden]
        parameters = self.parameters | {"type": "object", "properties": properties, "required": required}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    def arguments(self, asked: Json, customer_id: str | None) -> Json:
        """The model's arguments, checked, with the thread's customer in place of any that the model named."""
        filled: Json = {CUSTOMER: customer_id} if self.takes_customer and customer_id is not None else {}
        checked = self.check(asked | filled | ({IDEMPOTENCY_KEY: "0" * 32} if self.repeatable else {}))
        return {name: value for name, value in checked.items() if name != IDEMPOTENCY_KEY}
