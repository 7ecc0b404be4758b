"""The tables of `desk.toml` that connect the desk to other services. `${NAME}` is an environment variable."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, model_validator

from deskgraph.core.env import is_web_address
from deskgraph.core.errors import suggest
from deskgraph.desk.schema import Section

EventType = Literal["thread.escalated", "approval.requested", "reply.sent", "thread.closed"]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)
REFERENCE = re.compile(r"\$\{(\w+)\}")


def is_address(url: str) -> bool:
    return url.isprintable() and " " not in url and is_web_address(url)


def _address(url: str) -> str:
    if not (REFERENCE.search(url) or is_address(url.strip())):
        raise ValueError('it must be an address such as "https://example.com/path", or a variable: "${CRM_URL}".')
    return url.strip()


def _reference(text: str) -> str:
    if not REFERENCE.fullmatch(text.strip()):  # not quoted, as it may be the secret itself
        raise ValueError('a secret does not belong in this file. Name its variable, as in "${CRM_SECRET}".')
    return text.strip()


def _events(given: Any) -> list[str]:
    names = [str(name).strip().lower() for name in (given if isinstance(given, list | tuple) else [given])]
    for name in names:
        if name not in EVENT_TYPES:
            raise ValueError(f'there is no event "{name}".{suggest(name, EVENT_TYPES)}')
    return names


Address = Annotated[str, AfterValidator(_address)]
Secret = Annotated[str, AfterValidator(_reference)]


class WebhookSettings(Section):
    url: Address
    secret: Secret | None = None
    format: Literal["standard", "slack"] = "standard"
    events: Annotated[tuple[EventType, ...], BeforeValidator(_events)] | None = None

    @model_validator(mode="after")
    def _can_be_signed(self) -> Self:
        if self.format == "standard" and not self.secret:
            raise ValueError('it needs a secret to sign with, such as secret = "${CRM_SECRET}".')
        return self


class ChatwootSettings(Section):
    url: Address
    token: Secret = "${CHATWOOT_BOT_TOKEN}"
    secret: Secret = "${CHATWOOT_BOT_SECRET}"
    identify: bool = False  # whether a verified contact's identifier is this desk's customer_id
