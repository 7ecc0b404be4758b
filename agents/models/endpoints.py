"""Reads from the environment which chat models to ask, and where."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from deskgraph.core.env import is_web_address, variable
from deskgraph.core.errors import BadInput

OPENAI = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible chat endpoint, and the model to ask there."""

    model: str
    base_url: str = OPENAI
    api_key: str = field(default="", repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict)


def read_endpoints() -> tuple[Endpoint, ...]:
    """Return the chat model and then its fallback. With no `LLM_MODEL` there are none."""
    main = _read_endpoint("LLM_", variable("OPENAI_BASE_URL"), variable("OPENAI_API_KEY"))
    if not main:
        if variable("LLM_FALLBACK_MODEL"):
            raise BadInput("LLM_FALLBACK_MODEL is set, but LLM_MODEL is not. Set both, or neither.")
        return ()
    # The main key goes to the main endpoint only.
    is_elsewhere = variable("LLM_FALLBACK_BASE_URL") not in ("", main.base_url)
    fallback = _read_endpoint("LLM_FALLBACK_", main.base_url, "" if is_elsewhere else main.api_key)
    return (main, fallback) if fallback else (main,)


def _read_endpoint(prefix: str, default_url: str, default_key: str) -> Endpoint | None:
    model = variable(f"{prefix}MODEL")
    url = variable(f"{prefix}BASE_URL")
    key = variable(f"{prefix}API_KEY")
    if not model:
        if url or key:
            given = prefix + ("BASE_URL" if url else "API_KEY")
            raise BadInput(f"{given} is set, but {prefix}MODEL is not. Name the model, or unset {given}.")
        return None
    url = url or default_url or OPENAI
    key = key or default_key
    if url == OPENAI and not key:
        raise BadInput(f"{prefix}MODEL is set, but neither {prefix}API_KEY nor {prefix}BASE_URL is. Set one or both.")
    if not is_web_address(url):
        raise BadInput(f"{prefix}BASE_URL must be an address such as http://localhost:11434/v1.")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{prefix}API_KEY holds a character that no key has. Paste it again, without curly quotes.")
    base_url = url.rstrip("/").removesuffix("/chat/completions")
    return Endpoint(model, base_url, key, _read_extra_body(f"{prefix}EXTRA_BODY"))


def _read_extra_body(name: str) -> Mapping[str, Any]:
    try:
        body = json.loads(variable(name) or "{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise BadInput(f'{name} must be a JSON object, such as {{"temperature": 0}}.')
    return body
