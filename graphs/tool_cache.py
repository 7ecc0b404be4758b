"""Keeps the results of a thread's reads, for the tools whose table has a `cache`. It is part of the graph's state."""

import time
from collections.abc import Mapping

from deskgraph.core.step_parts import ToolResult
from deskgraph.core.steps import CloseStep, ContextStep, CustomerStep, ReleaseStep, Step, ToolStartStep, ToolStep
from deskgraph.core.vocabulary import Json
from deskgraph.graphs.state import fingerprint

# The cache is stored with each checkpoint, so it is small. The oldest results go first.
MAX_RESULTS = 20
MAX_CHARS = 48_000
_KEPT_FIELDS = {"result", "sources", "unanswered", "cut_at", "read_at"}

Cache = dict[str, Json]


def fresh_result(cache: Mapping[str, Json], key: str, seconds: float) -> ToolResult | None:
    """Return the result for a call's fingerprint, if it was read in the last `seconds`."""
    kept = cache.get(key)
    return ToolResult(**kept, cached=True) if kept and time.time() - kept["read_at"] < seconds else None


def marked_for_reuse(result: ToolResult) -> ToolResult:
    """Mark a result so that its step will put it in the cache. Only a plain text that is no error is kept."""
    if result.error or result.goto or result.custom or result.image:
        return result
    return result.model_copy(update={"read_at": time.time()})


def after(cache: Cache, step: Step) -> Cache:
    """Return the cache as a step leaves it. A step that changes nothing returns this same object."""
    if _may_change_what_reads_return(step):
        return {} if cache else cache
    if not (isinstance(step, ToolStep) and step.read_at) or step.cached:
        return cache
    key = fingerprint(step.tool, step.args)
    kept = {other: result for other, result in cache.items() if other != key}
    kept[key] = step.model_dump(include=_KEPT_FIELDS, exclude_defaults=True)
    while len(kept) > MAX_RESULTS or sum(len(result["result"]) for result in kept.values()) > MAX_CHARS:
        del kept[next(iter(kept))]
    return kept


def _may_change_what_reads_return(step: Step) -> bool:
    match step:
        case ToolStep():
            return step.ran_a_write
        case ContextStep():
            return step.context is not None
    # An operator who had the thread may have changed the records by hand.
    return isinstance(step, ToolStartStep | CustomerStep | ReleaseStep | CloseStep)
