"""Describes what a turn did, and how two runs of one turn differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from deskgraph.core.steps import EscalationStep, HandoffStep, QuestionStep, Step, ToolStep, is_message_from
from deskgraph.core.text import written_call
from deskgraph.core.vocabulary import Json
from deskgraph.graphs.recorder import outline


def route_in(steps: Sequence[Step]) -> list[str]:
    """List a turn's handoffs and escalations."""
    return [outline(step) for step in steps if isinstance(step, HandoffStep | EscalationStep)]


def replies_in(steps: Sequence[Step]) -> list[str]:
    """List what agents told the customer in a turn."""
    return [step.text for step in steps if is_message_from(step, "agent")]


def written_calls(steps: Sequence[Step]) -> list[str]:
    """List a turn's calls in a fixed order."""
    return sorted(written_call(tool, args) for tool, calls in _calls_by_tool(steps).items() for args in calls)


def changes_between(before: Sequence[Step], now: Sequence[Step]) -> Iterator[str]:
    """Yield the ways in which a turn goes differently now, in words that are the same for every customer."""
    if route_in(before) != route_in(now):
        yield f"now {_destination(now)}, where it {_destination(before, past=True)}"
    calls_before, calls_now = _calls_by_tool(before), _calls_by_tool(now)
    for tool in sorted(calls_before.keys() | calls_now.keys()):
        old, new = calls_before[tool], calls_now[tool]
        if not old:
            yield f"now calls {tool}"
        elif not new:
            yield f"no longer calls {tool}"
        elif len(old) != len(new):
            yield f"calls {tool} {'more' if len(new) > len(old) else 'less'} often"
        elif names := _changed_arguments(old, new):
            yield f"calls {tool} with another {', '.join(names)}"


def _calls_by_tool(steps: Sequence[Step]) -> dict[str, list[Json]]:
    """Return each call's arguments. The wording of a task for a colleague is left out, as a reply's is."""
    calls: dict[str, list[Json]] = defaultdict(list)
    for step in steps:
        if isinstance(step, ToolStep | QuestionStep):
            is_teamwork = isinstance(step, ToolStep) and step.grounds is not None
            calls[step.tool].append({} if is_teamwork else step.args)
    return calls


def _changed_arguments(old: list[Json], new: list[Json]) -> list[str]:
    def values(calls: list[Json], name: str) -> list[str]:
        return sorted(written_call("", {name: args.get(name)}) for args in calls)

    names = {name for args in (*old, *new) for name in args}
    return sorted(name for name in names if values(old, name) != values(new, name))


def _destination(steps: Sequence[Step], *, past: bool = False) -> str:
    stops = []
    for step in steps:
        if isinstance(step, HandoffStep):
            stops.append(step.to)
        elif isinstance(step, EscalationStep):
            stops.append(f"a person ({step.reason})")
    if not stops:
        return "stayed with its agent" if past else "stays with its agent"
    return f"{'went' if past else 'goes'} to {' and then '.join(stops)}"
