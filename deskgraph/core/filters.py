"""What a search for stored threads asks for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Filter:
    """Selects the threads that match every field that is set. Times are of a thread's start, in seconds since 1970."""

    text: str | None = None
    customer_id: str | None = None
    owner: str | None = None
    status: str | None = None
    reason: str | None = None
    since: float | None = None
    until: float | None = None
    rating: str | None = None  # A reply in it has this rating now.
    forks: bool = True  # Whether forks are listed too.
    variant: str | None = None
