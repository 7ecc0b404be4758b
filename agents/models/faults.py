"""The ways in which asking a model fails, and when to stop asking."""

import re
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Literal

# This matches the ways of saying that a prompt is too long: OpenAI's error code, llama.cpp's error type, and the
# words of vLLM, Anthropic and Gemini.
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
    endpoints_fault: bool = True  # This is false when the prompt is to blame, and not the endpoint.
    retry_after: float = 0.0

    @classmethod
    def of(cls, status: int, body: Any, retry_after: str | None = None) -> "Fault":
        """Make the fault for an error response, from its status, its body and its `Retry-After` header."""
        text = str(body)
        if status == 413 or (status != 429 and _TOO_LONG.search(text)):
            return cls("prompt too long", "shorten", endpoints_fault=False)
        if "insufficient_quota" in text:
            return cls("out of quota", "none")
        if status in (408, 409, 425, 429) or status >= 500:
            return cls(f"HTTP {status}", retry_after=_seconds_to_wait(retry_after))
        return cls(f"HTTP {status}", "none", endpoints_fault=status in (401, 402, 404))


def _seconds_to_wait(header: str | None) -> float:
    """Read a `Retry-After` header, which is a number of seconds or a date. Returns 0 if it is neither."""
    header = (header or "").strip()
    try:
        if re.fullmatch(r"\d+(\.\d+)?", header):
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
    rest: float = 5.0  # How many seconds pass between the requests that are let through.
    _failed_threads: set[str] = field(default_factory=set)
    _failed_prompts: set[int] = field(default_factory=set)  # These are hashes.
    _resting_until: float = 0.0

    @property
    def tripped(self) -> bool:
        """Say whether enough threads have failed in a row for the endpoint to be rested."""
        return len(self._failed_threads) >= self.threads_to_trip

    def allows(self, prompt: str) -> bool:
        """Say whether a request may be sent now. One that is let through after a rest begins the next rest."""
        if not self.tripped:
            return True
        # While only one prompt has ever failed, in however many threads, it alone is kept out.
        if len(self._failed_prompts) == 1 and hash(prompt) not in self._failed_prompts:
            return True
        if time.monotonic() < self._resting_until:
            return False
        self._resting_until = time.monotonic() + self.rest
        return True

    def failed(self, thread_id: str, prompt: str) -> None:
        """Count a failure, and begin the rest anew."""
        if not self.tripped:
            self._failed_threads.add(thread_id)
        if len(self._failed_prompts) < 2:  # It only matters whether there is more than one.
            self._failed_prompts.add(hash(prompt))
        self._resting_until = time.monotonic() + self.rest

    def worked(self) -> None:
        """Forget the failures, since the endpoint has replied."""
        self._failed_threads.clear()
        self._failed_prompts.clear()
