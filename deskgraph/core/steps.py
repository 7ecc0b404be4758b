"""A step: one line of a thread's journal. docs/formats.md lists the kinds and their fields."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
Status = Literal["open", "waiting", "claimed", "approval", "closed"]
Reason = Literal[  # for an escalation
    "handoff_limit",
    "step_limit",
    "requested",
    "no_answer",
    "model_unavailable",
    "ungrounded",
    "uncertain_write",
    "takeover",
]


@dataclass(frozen=True, slots=True)
class Step:
    kind: str
    data: Json
    path: str = ""  # which specialist or helper took it; empty in the conversation itself
    turn: int = 0  # the `seq` of the step that began its turn, or its own
    seq: int = 0  # 0 until it is stored
    at: float = 0.0

    def __getitem__(self, field: str) -> Any:
        return self.data[field]

    def get(self, field: str, default: Any = None) -> Any:
        return self.data.get(field, default)

    @property
    def from_customer(self) -> bool:
        return self.kind == "message" and self.data["role"] == "customer"

    def as_json(self) -> Json:
        return {"seq": self.seq, "turn": self.turn, "kind": self.kind, "at": self.at, "path": self.path, **self.data}


def message(role: str, author: str, text: str, **more: Any) -> Step:
    """Something that the customer wrote or is shown."""
    return Step("message", {"role": role, "author": author, "text": text, **present(more)})


def notice(text: str) -> Step:
    return message("notice", "desk", text)


def present(fields: Json) -> Json:
    """The fields that say something. The journal leaves the others out."""
    return {name: value for name, value in fields.items() if value}


def in_turn_order(steps: Iterable[Step]) -> list[Step]:
    """As the agents lived it: a message that arrived during a turn comes after that turn."""
    return sorted(steps, key=lambda step: (step.turn, step.seq))


def written_call(tool: str, args: Json) -> str:
    """As people read it: `refund(invoice_id="INV-1")`."""
    listed = (f"{name}={json.dumps(args[name], ensure_ascii=False, sort_keys=True)}" for name in sorted(args))
    return f"{tool}({', '.join(listed)})"
