"""Prometheus metrics. They are read from the database, so every worker and replica gives the whole desk's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_args

from fastapi import APIRouter
from starlette.responses import PlainTextResponse

from deskgraph.api.access import Desk, Staff
from deskgraph.checkpoints import indexer, outbox, tallies
from deskgraph.checkpoints.database import Tx
from deskgraph.core.steps import Reason
from deskgraph.desk.settings import Settings

router = APIRouter(tags=["Operations"])
Series = Mapping[tuple[str, ...], float]  # by the values of the labels

# By their tallies' names: what they count, and their labels.
_COUNTERS = {
    "threads": ("Threads started.", ()),
    "threads_with_person": ("Threads that needed a person or an approval.", ()),
    "turns": ("Customers' messages.", ()),
    "handoffs": ("Transfers between agents.", ("from", "to")),
    "escalations": ("Threads handed to a person.", ("reason",)),
    "decisions": ("Approvals decided.", ("decision",)),
    "tool_calls": ("Tool calls.", ("outcome",)),
    "model_errors": ("Failed attempts to ask a model.", ("cause",)),
    "tokens": ("Tokens. The cached ones are part of the input.", ("agent", "model", "kind")),
    "deliveries": ("Attempts at webhooks and Chatwoot.", ("destination", "outcome")),
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(_: Staff, service: Desk) -> PlainTextResponse:
    """The whole desk's figures, in Prometheus's text format."""
    await indexer.catch_up(service.db)
    text = await service.db.read(_exposition, service.desk.settings)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


def _exposition(tx: Tx, settings: Settings) -> str:
    return "".join(f"{line}\n" for line in [*_counted(tx), *_inbox(tx), *_outbox(tx, settings)])


def _counted(tx: Tx) -> Iterator[str]:
    totals: dict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
    # A series that first appears at 1 shows no increase, so an alert would miss the first of its kind.
    totals["escalations"] = {(reason,): 0 for reason in get_args(Reason)}
    for tally in tallies.totals(tx):
        totals[tally.name][tally.labels] = tally.amount
    for name, (meaning, labels) in _COUNTERS.items():
        yield from _family(f"{name}_total", "counter", meaning, labels, totals[name] or ({} if labels else {(): 0}))
    yield from _header("model_seconds", "histogram", "Time for a model's reply, retries included.")
    calls, seconds = totals["model_calls"], totals["model_seconds"]
    yield from _histogram("model_seconds", ("agent", "model"), tallies.MODEL_SECONDS, calls, seconds)
    yield from _header("first_reply_seconds", "histogram", "Time from an escalation to an operator's first reply.")
    replies, seconds = totals["first_replies"], totals["first_reply_seconds"]
    yield from _histogram("first_reply_seconds", (), tallies.REPLY_SECONDS, replies, seconds)


def _inbox(tx: Tx) -> Iterator[str]:
    waiting = tx.rows(
        "SELECT status, count(*), min(waiting_since) FROM threads"
        " WHERE waiting_since IS NOT NULL AND coalesce(parent, '') = '' GROUP BY status"
    )
    depths: Series = {("waiting",): 0, ("approval",): 0} | {(status,): count for status, count, _ in waiting}
    longest = max([0, *(tx.now - since for _, _, since in waiting)])
    unfinished = tx.value("SELECT count(*) FROM queue")
    yield from _family("inbox_threads", "gauge", "Threads that wait for a person.", ("status",), depths)
    yield from _family("inbox_oldest_wait_seconds", "gauge", "The longest of those waits.", (), {(): longest})
    yield from _family("turns_unfinished", "gauge", "Turns that are running or queued.", (), {(): unfinished})


def _outbox(tx: Tx, settings: Settings) -> Iterator[str]:
    names = [*(f"webhooks.{name}" for name in settings.webhooks), *(["chatwoot"] if settings.chatwoot else [])]
    backlogs = [*(outbox.Backlog(name, 0, 0) for name in names), *outbox.backlogs(tx)]
    sizes: Series = {(backlog.destination,): backlog.parcels for backlog in backlogs}
    ages: Series = {(backlog.destination,): backlog.oldest_seconds for backlog in backlogs}
    yield from _family("outbox_backlog", "gauge", "Deliveries still to be made.", ("destination",), sizes)
    yield from _family("outbox_oldest_seconds", "gauge", "The age of the oldest of them.", ("destination",), ages)


def _histogram(name: str, labels: Sequence[str], ends: Sequence[float], counts: Series, sums: Series) -> Iterator[str]:
    """The last label of `counts` is the upper end of the one bucket that they fell in."""
    for values, total in sums.items():
        below = 0.0
        for end in [*map(str, ends), "+Inf"]:
            below += counts.get((*values, end), 0)
            yield _sample(f"{name}_bucket", [*labels, "le"], [*values, end], below)
        yield _sample(f"{name}_sum", labels, values, total)
        yield _sample(f"{name}_count", labels, values, below)


def _family(name: str, kind: str, meaning: str, labels: Sequence[str], series: Series) -> list[str]:
    return [*_header(name, kind, meaning), *(_sample(name, labels, *sample) for sample in series.items())]


def _header(name: str, kind: str, meaning: str) -> list[str]:
    return [f"# HELP deskgraph_{name} {meaning}", f"# TYPE deskgraph_{name} {kind}"]


def _sample(name: str, labels: Iterable[str], values: Iterable[str], amount: float) -> str:
    pairs = ",".join(f'{label}="{value.translate(_ESCAPES)}"' for label, value in zip(labels, values, strict=True))
    return f"deskgraph_{name}{f'{{{pairs}}}' if pairs else ''} {round(amount, 3):.15g}"
