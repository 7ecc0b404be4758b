"""What the environment and `.env` say: which desk, which database, which model, which key."""

import io
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from deskgraph.core.errors import BadInput
from deskgraph.core.files import find, read_text

SAMPLE = Path(__file__).parent.parent / "sample"
OPENAI = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible chat endpoint, and the model to ask there."""

    model: str
    base_url: str = OPENAI
    api_key: str = field(default="", repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict)


def load_dotenv(folder: Path) -> None:
    """Add the folder's `.env` to the environment. A variable that is set already stays."""
    if not (path := folder / ".env").is_file():
        return
    from dotenv.parser import parse_stream

    for entry in parse_stream(io.StringIO(read_text(path))):
        if entry.error or (entry.key and (entry.value is None or "=" in entry.key)):
            text = entry.original.string
            line = entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise BadInput(f"{path}, line {line} is not NAME=value. Start a comment with #, and close each quote.")
        if entry.key and entry.value:
            ours = entry.key.upper().startswith(("LLM_", "OPENAI_", "DESKGRAPH_"))
            os.environ.setdefault(entry.key.upper() if ours else entry.key, entry.value)


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def desk_folder(given: str | Path | None = None) -> Path:
    if chosen := given or variable("DESKGRAPH_DESK"):
        return Path(chosen).expanduser()
    return Path() if find(Path(), "desk.toml") else SAMPLE


def database_url(given: str | Path | None = None) -> str:
    return str(given or variable("DESKGRAPH_DB") or "deskgraph.db")


def endpoints() -> tuple[Endpoint, ...]:
    """The chat model and then its fallback; neither when the built-in engine is to answer."""
    main = _endpoint("LLM_", variable("OPENAI_BASE_URL"), variable("OPENAI_API_KEY"))
    if not main:
        if variable("LLM_FALLBACK_MODEL"):
            raise BadInput("LLM_FALLBACK_MODEL is set, but LLM_MODEL is not. Set both, or neither.")
        return ()
    # The main key goes to the main endpoint only.
    elsewhere = variable("LLM_FALLBACK_BASE_URL") not in ("", main.base_url)
    fallback = _endpoint("LLM_FALLBACK_", main.base_url, "" if elsewhere else main.api_key)
    return (main, fallback) if fallback else (main,)


def _endpoint(prefix: str, default_url: str, default_key: str) -> Endpoint | None:
    model, url, key, extra = (variable(prefix + name) for name in ("MODEL", "BASE_URL", "API_KEY", "EXTRA_BODY"))
    if not model:
        if url or key:
            given = prefix + ("BASE_URL" if url else "API_KEY")
            raise BadInput(f"{given} is set, but {prefix}MODEL is not. Name the model, or unset {given}.")
        return None
    url, key = url or default_url or OPENAI, key or default_key
    if url == OPENAI and not key:
        raise BadInput(f"{prefix}MODEL is set, but neither {prefix}API_KEY nor {prefix}BASE_URL is. Set one or both.")
    if not is_web_address(url):
        raise BadInput(f"{prefix}BASE_URL must be an address such as http://localhost:11434/v1.")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{prefix}API_KEY holds a character that no key has. Paste it again, without curly quotes.")
    try:
        body = json.loads(extra or "{}")
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise BadInput(f'{prefix}EXTRA_BODY must be a JSON object, such as {{"temperature": 0}}.')
    return Endpoint(model, url.rstrip("/").removesuffix("/chat/completions"), key, body)


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
