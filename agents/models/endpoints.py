"""Says which chat models to ask, and where. All but a model that is given in Python come from the environment."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel

from deskgraph.core.env import is_web_address, variable
from deskgraph.core.errors import BadInput

OPENAI_URL = "https://api.openai.com/v1"
# This stands where a provider's name would, for any endpoint that speaks OpenAI's chat completions.
COMPATIBLE = "compatible"
_TAKE_OPENAIS_VARIABLES = ("", COMPATIBLE, "openai")


@dataclass(frozen=True)
class Endpoint:
    """A model, and how to reach it. An empty address or key is left to the provider's own package."""

    provider: str
    model: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    given: BaseChatModel | None = field(default=None, repr=False)  # The caller's own object, in place of the above.

    @classmethod
    def of(cls, model: BaseChatModel) -> Self:
        """Describe a LangChain chat model that the caller has made. Raises `BadInput` if the desk cannot use it."""
        kind = type(model).__name__
        if not isinstance(model, BaseChatModel):
            raise BadInput(f"model must be a LangChain chat model, such as init_chat_model(...) returns, not a {kind}.")
        if type(model).bind_tools is BaseChatModel.bind_tools:
            raise BadInput(f"{kind} has no bind_tools, and agents need a model that can call tools.")
        names = [getattr(model, name, None) for name in ("model_name", "model", "model_id", "deployment_name")]
        return cls(kind, next((name for name in names if name and isinstance(name, str)), kind), given=model)

    def __str__(self) -> str:
        """Name the model and its place for people, without a password or a query that the address may hold."""
        address = urlsplit(self.base_url)
        place = f" at {address.netloc.rpartition('@')[2]}{address.path}" if self.base_url else ""
        return f"{self.model} ({self.provider}{place})"

    @property
    def origin(self) -> str:
        """Return a name for the endpoint and model in the journal. The address itself may hold a password."""
        place = self.base_url if self.provider == COMPATIBLE else f"{self.provider} {self.base_url}"
        return hashlib.sha256(f"{place} {self.model}".encode()).hexdigest()[:8]


def read_endpoints(given: BaseChatModel | None = None) -> tuple[Endpoint, ...]:
    """Return the chat model and then its fallback. With no `LLM_MODEL`, and no model given, there are none."""
    main = _read("LLM_") if given is None else Endpoint.of(given)
    fallback = _read("LLM_FALLBACK_")
    if not main:
        if fallback:
            raise BadInput("LLM_FALLBACK_MODEL is set, but LLM_MODEL is not. Set both, or neither.")
        return ()
    main = _with_openais_variables(main)
    first = _settled(main, "LLM_")
    if not fallback:
        return (first,)
    # A key goes only to the place that it was given for.
    if _is_at_same_place(first, fallback):
        fallback = replace(
            fallback,
            provider=fallback.provider or main.provider,
            base_url=fallback.base_url or main.base_url,
            api_key=fallback.api_key or main.api_key,
        )
    elif not fallback.base_url:
        fallback = _with_openais_variables(fallback)
    return first, _settled(fallback, "LLM_FALLBACK_")


def agents_endpoint(endpoints: Sequence[Endpoint], provider: str | None, model: str | None) -> Endpoint:
    """Return the endpoint for an agent, whose front matter may name a model and a provider of its own."""
    main = endpoints[0]
    if not model:
        return main
    provider = _provider_named(provider or "")
    if not provider:
        return main if main.given is not None else replace(main, model=model)
    for endpoint in endpoints:
        if endpoint.provider == provider:
            return replace(endpoint, model=model)
    return Endpoint(provider, model)


def _provider_named(name: str) -> str:
    """Spell a provider's name as LangChain does."""
    return name.strip().lower().replace("-", "_")


def _read(prefix: str) -> Endpoint | None:
    """Read the variables that start with a prefix, as they stand."""
    model = variable(f"{prefix}MODEL")
    if not model:
        for name in (f"{prefix}BASE_URL", f"{prefix}API_KEY", f"{prefix}PROVIDER"):
            if variable(name):
                raise BadInput(f"{name} is set, but {prefix}MODEL is not. Name the model, or unset {name}.")
        return None
    provider = _provider_named(variable(f"{prefix}PROVIDER"))
    extra_body = _read_extra_body(f"{prefix}EXTRA_BODY")
    return Endpoint(provider, model, variable(f"{prefix}BASE_URL"), variable(f"{prefix}API_KEY"), extra_body)


def _with_openais_variables(endpoint: Endpoint) -> Endpoint:
    if endpoint.provider not in _TAKE_OPENAIS_VARIABLES:
        return endpoint
    base_url = endpoint.base_url or variable("OPENAI_BASE_URL")
    return replace(endpoint, base_url=base_url, api_key=endpoint.api_key or variable("OPENAI_API_KEY"))


def _is_at_same_place(main: Endpoint, fallback: Endpoint) -> bool:
    """Say whether the fallback, as far as its own variables describe it, is where the main model is."""
    if main.given is not None:
        return False
    main_url = main.base_url or (OPENAI_URL if main.provider == "openai" else "")
    if fallback.base_url:
        return _without_route(fallback.base_url) == main_url
    return fallback.provider in ("", main.provider) or (fallback.provider == "openai" and main_url == OPENAI_URL)


def _settled(endpoint: Endpoint, prefix: str) -> Endpoint:
    """Check an endpoint, and choose its provider if none is named."""
    url = endpoint.base_url
    key = endpoint.api_key
    if endpoint.provider in _TAKE_OPENAIS_VARIABLES and url in ("", OPENAI_URL) and not key:
        raise BadInput(f"{prefix}MODEL is set, but neither {prefix}API_KEY nor {prefix}BASE_URL is. Set one or both.")
    if url and not is_web_address(url):
        raise BadInput(f"{prefix}BASE_URL must be an address such as http://localhost:11434/v1.")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{prefix}API_KEY holds a character that no key has. Paste it again, without curly quotes.")
    # An extra body with no provider was written for chat completions, whose fields the Responses API would refuse.
    provider = endpoint.provider or (COMPATIBLE if url or endpoint.extra_body else "openai")
    if provider == COMPATIBLE:
        url = url or OPENAI_URL
    return replace(endpoint, provider=provider, base_url=_without_route(url))


def _without_route(url: str) -> str:
    """Cut the route off an address that was pasted whole. Its query stays, since Azure's has the API's version."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    return parts._replace(path=path).geturl()


def _read_extra_body(name: str) -> Mapping[str, Any]:
    try:
        body = json.loads(variable(name) or "{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise BadInput(f'{name} must be a JSON object, such as {{"temperature": 0}}.')
    return body
