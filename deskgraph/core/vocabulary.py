"""The fixed words that every layer uses. This module imports nothing slow, so that `deskgraph --help` can read it."""

from typing import Any, Literal

Json = dict[str, Any]

# The owner of a thread that a person has, or that waits for one.
HUMAN = "human"

# The queue that every desk has. It gets the threads that no other queue is for.
GENERAL = "general"

# The `operator` of a step that the desk has taken by itself, and the author of its notices.
DESK = "desk"

# A limit on steps or messages that no thread reaches.
ALL = 1 << 30

# A time that no step reaches, in seconds since 1970.
END_OF_TIME = 2.0**40

# A quarter of an hour, in seconds. Every time zone's midnight falls on one.
QUARTER = 900

Status = Literal["open", "waiting", "claimed", "approval", "closed"]

# Which desk serves a thread: the one that was started, or the one that its `[canary]` table names.
Variant = Literal["main", "canary"]

# Whose key has sent a message over A2A. It is empty for a message that came any other way.
A2aCaller = Literal["", "partner", "admin"]

# This key is in an A2A task's metadata for as long as an operator must act.
WAITS_FOR_PERSON = "waitsForPerson"

# Who wrote a message. A notice is a fixed line from the desk itself.
MessageRole = Literal["customer", "agent", "operator", "notice"]

# Who must say yes to a call: the customer confirms it, and an operator approves it.
Decider = Literal["customer", "operator"]

# Why a thread went to a person.
Reason = Literal[
    "handoff_limit",
    "step_limit",
    "requested",
    "no_answer",
    "model_unavailable",
    "ungrounded",
    "uncertain_write",
    "takeover",
]


def without_empty(fields: Json) -> Json:
    """Return the fields that hold something, leaving out None, False, zero and empty values."""
    return {name: value for name, value in fields.items() if value}
