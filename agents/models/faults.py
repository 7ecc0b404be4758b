"""The ways in which asking a model fails, and when to stop asking."""

import re
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Literal

# OpenAI's code, llama.cpp's type, and the words of vLLM, Anthropic and Gemini.
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|context (?:length|size|window)|prompt is too long"
    r"|maximum model length|too many tokens|exceeds the maximum number of tokens",
    re.IGNORECASE,
)


@dataclass
class Fault(Exception):
    """One failed attempt. It holds none of the provider's words, which may quote a key or the customer."""

    cause: str
    remedy: Literal["retry", "shorten", "none"] = "retry"
    endpoints_fault: bool = True  # and not this prompt's
    retry_after: float = 0.0

    @classmethod
    def of(cls, status: int, body: Any, retry_after: str | None = None) -> "Fault":
        if status == 413 or (status != 429 and _TOO_LONG.search(str(body))):
            return cls("prompt too long", "shorten", endpoints_fault=False)
        if "insufficient_quota" in str(body):
            return cls("out of quota", "none")
        if status in (408, 409, 425, 429) or status >= 500:
            return cls(f"HTTP {status}", retry_after=_seconds(retry_after))
        return cls(f"HTTP {status}", "none", endpoints_fault=status in (401, 402, 404))


def _seconds(header: str | None) -> float:
    """`Retry-After` is a number of seconds, or a date."""
    try:
        if re.fullmatch(r"\d+(\.\d+)?", header := (header or "").strip()):
            return float(header)
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return 0.0


class Outage(Exception):
    """No model gave a reply."""

    def __init__(self, failures: list[str]) -> None:
        self.failures = failures


@dataclass
class Breaker:
    """Rests an endpoint that has failed several threads in a row, letting one request through now and then."""

    threads_to_trip: int = 3
    rest: float = 5.0
    _threads: set[str] = field(default_factory=set)
    _prompts: set[int] = field(default_factory=set)
    _until: float = 0.0

    @property
    def tripped(self) -> bool:
        return len(self._threads) >= self.threads_to_trip

    def allows(self, prompt: str) -> bool:
        # While only one message has ever failed, in however many threads, it alone is kept out.
        if not self.tripped or (len(self._prompts) == 1 and hash(prompt) not in self._prompts):
            return True
        if time.monotonic() < self._until:
            return False
        self._until = time.monotonic() + self.rest
        return True

    def failed(self, thread_id: str, prompt: str) -> None:
        if not self.tripped:
            self._threads.add(thread_id)
        if len(self._prompts) < 2:
            self._prompts.add(hash(prompt))
        self._until = time.monotonic() + self.rest

    def worked(self) -> None:
        self._threads.clear()
        self._prompts.clear()
