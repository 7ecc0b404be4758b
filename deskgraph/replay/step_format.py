"""The fields of each kind of step, which an import is held to."""

from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from typing_extensions import TypedDict

from deskgraph.core.errors import BadInput, suggest
from deskgraph.core.steps import Json, Status, Step

# Those that must be there. A field is text unless `_TYPES` says otherwise.
KINDS = {
    "open": "owner",
    "customer": "customer_id",
    "desk": "name version",
    "prompt": "text",
    "message": "role author text",
    "held": "owner status",
    "route": "to",
    "model": "agent model",
    "outage": "agent failures",
    "rejection": "why feedback",
    "tool_start": "id agent tool args",
    "tool": "id agent tool args result",
    "handoff": "from to reason",
    "approval": "id agent tool args",
    "pause": "owner",
    "decision": "id approve operator",
    "escalation": "reason brief",
    "claim": "operator",
    "unclaim": "operator",
    "release": "operator to",
    "close": "operator owner",
    "comment": "operator text",
    "note": "key text author version",
    "correction": "operator message text team",
    "rating": "message rating",
    "wrap_up": "stage",
}


class _Call(TypedDict):
    id: str
    name: str
    args: Json
    extra: NotRequired[Json]


class _Source(TypedDict):
    title: str
    path: str


class _Note(TypedDict):
    key: str
    text: str
    author: str
    version: int


_Seq = Annotated[int, Field(ge=1, lt=2**30)]
_EVERY = {"seq": _Seq, "turn": _Seq, "at": Annotated[float, Field(gt=0, lt=1e11)], "path": str}
_TYPES: dict[str, Any] = {
    **dict.fromkeys(["text", "message_id", "grounds", "image", "id"], str),
    **dict.fromkeys(["args", "extra"], Json),
    "approve": bool,
    "calls": list[_Call],
    "failures": list[str],
    "message": _Seq,
    "ms": float,
    "note": _Note,
    "output": str | int | list[str],
    "sources": list[_Source],
    "status": Status,
    "usage": dict[str, int],
}
_BY_KIND = {("message", "role"): Literal["customer", "agent", "operator", "notice"], ("note", "version"): int}


@cache
def _model(kind: str) -> type[BaseModel]:
    fields: Json = {name: (annotation, None) for name, annotation in _TYPES.items()}
    fields |= {name: (_BY_KIND.get((kind, name), _TYPES.get(name, str)), ...) for name in KINDS[kind].split()}
    fields |= {name: (annotation, ...) for name, annotation in _EVERY.items()}
    return create_model(kind, __config__=ConfigDict(strict=True), **fields)


def read_step(line: Json) -> Step:
    if not isinstance(kind := line.get("kind"), str) or kind not in KINDS:
        raise BadInput(f"{str(kind)[:40]!r} is not a kind of step.{suggest(str(kind), KINDS)}")
    try:
        _model(kind).model_validate(line)
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(f'in this {kind} step, "{".".join(map(str, problem["loc"]))}": {problem["msg"]}.') from None
    data = {name: value for name, value in line.items() if name != "kind" and name not in _EVERY}
    return Step(kind, data, line["path"], line["turn"], line["seq"], line["at"])
