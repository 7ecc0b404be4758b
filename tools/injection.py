"""Fills in the parameters that are hidden from a model, such as `ToolContext` and LangGraph's `InjectedState`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin

from langchain_core.runnables import RunnableConfig

from deskgraph.core.vocabulary import Json
from deskgraph.tools.tool import CUSTOMER, IDEMPOTENCY_KEY, CallContext, ToolContext
from deskgraph.tools.users_code import config_for

Filler = Callable[[CallContext], Any]


@dataclass(frozen=True)
class Injection:
    """The injected parameters of one tool."""

    fillers: dict[str, Filler] = field(default_factory=dict)
    unfilled: list[str] = field(default_factory=list)  # The desk has no value for these, as for an `InjectedStore`.

    @classmethod
    def of(cls, hints: Mapping[str, Any]) -> Self:
        """Find the injected parameters among a tool's type hints."""
        injection = cls()
        for name, hint in hints.items():
            if name in (CUSTOMER, IDEMPOTENCY_KEY, "return"):  # The first two reach a tool among its arguments.
                continue
            filler = _filler_for(hint)
            if filler:
                injection.fillers[name] = filler
            elif _marker(hint, "InjectedToolArg"):
                injection.unfilled.append(name)
        return injection

    def hides(self, name: str) -> bool:
        """Say whether this parameter is kept from the model."""
        return name in self.fillers or name in self.unfilled

    @property
    def takes_call_id(self) -> bool:
        return _call_id in self.fillers.values()

    def values(self, context: CallContext) -> Json:
        """Return the arguments to add to the model's."""
        return {name: fill(context) for name, fill in self.fillers.items()}


def is_tool_context(hint: Any) -> bool:
    """Say whether a parameter with this type hint is given a `ToolContext`."""
    return any(
        (get_args(each)[0] if get_origin(each) is Annotated else each) is ToolContext for each in _alternatives(hint)
    )


def _filler_for(hint: Any) -> Filler | None:
    if is_tool_context(hint):
        return CallContext.for_tool
    if RunnableConfig in _alternatives(hint):
        return config_for
    if _marker(hint, "InjectedToolCallId"):
        return _call_id
    if _marker(hint, "ToolRuntime"):
        return _runtime
    state_marker = _marker(hint, "InjectedState")
    if not state_marker:
        return None
    key = getattr(state_marker, "field", None)
    return lambda context: context.state().get(key) if key else context.state()


def _call_id(context: CallContext) -> str:
    return context.call_id


def _runtime(context: CallContext) -> Any:
    from langgraph.prebuilt import ToolRuntime

    return ToolRuntime(
        state=context.state(),
        context=None,
        config=config_for(context),
        stream_writer=lambda _: None,
        tool_call_id=context.call_id,
        store=None,
    )


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _marker(hint: Any, class_name: str) -> Any:
    """Return the part of a hint that is of this LangChain class, or None.

    The class is known by its name, so that a desk which has no such tool does not wait for its module to be imported.
    """
    for alternative in _alternatives(hint):
        parts = get_args(alternative) if get_origin(alternative) is Annotated else (alternative,)
        for part in parts:
            kind = get_origin(part) or part
            bases = (kind if isinstance(kind, type) else type(kind)).__mro__
            if any(base.__name__ == class_name and base.__module__.startswith("lang") for base in bases):
                return part
    return None
