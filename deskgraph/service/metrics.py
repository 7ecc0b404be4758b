"""Prometheus metrics. They are read from the database, so every worker and replica reports the whole desk."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from deskgraph.checkpoints import leases, outbox, search, tallies
from deskgraph.checkpoints.database import Tx
from deskgraph.core.vocabulary import Reason
from deskgraph.desk.definition import Desk
from deskgraph.service.comparison import Comparison, Conclusion, compare_variants

Series = Mapping[tuple[str, ...], float]  # Amounts, by the values of their labels.
_NO_LABELS = ()

# What each counter counts, and its labels. Its name is that of its tally.
_COUNTERS = {
    "threads": ("Threads started.", _NO_LABELS),
    "threads_with_person": ("Threads that needed a person or an approval.", _NO_LABELS),
    "turns": ("Customers' messages.", _NO_LABELS),
    "handoffs": ("Transfers between agents.", ("from", "to")),
    "escalations": ("Threads handed to a person.", ("reason",)),
    "decisions": ("Approvals decided.", ("decision",)),
    "tool_calls": ("Tool calls.", ("outcome",)),
    "model_errors": ("Failed attempts to ask a model.", ("cause",)),
    "tokens": ("Tokens. The cached ones are part of the input.", ("agent", "model", "kind")),
    "deliveries": ("Attempts to deliver to a channel.", ("destination", "outcome")),
    "mailbox_errors": ("Failed attempts to read the mailbox.", _NO_LABELS),
}


@dataclass
class _Snapshot(Collector):
    """Metrics that have been read already."""

    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def read_metrics(tx: Tx, channels: Sequence[str], desk: Desk) -> bytes:
    """Read every metric, and write them in Prometheus's text format."""
    totals = tallies.totals(tx)
    queues = list(desk.settings.all_queues)
    families = [*_counters(totals), *_histograms(totals), *_inbox(tx, queues), *_outbox(tx, channels)]
    if comparison := compare_variants(tx, desk):
        families += _canary(comparison)
    return generate_latest(_Snapshot(families))


def _counters(totals: Mapping[str, Series]) -> Iterator[Metric]:
    for name, (meaning, labels) in _COUNTERS.items():
        # A series that first appears at 1 shows no increase, so an alert would miss the first of its kind.
        zeros: Series = {} if labels else {_NO_LABELS: 0}
        if name == "escalations":
            zeros = {(reason,): 0 for reason in get_args(Reason)}
        family = CounterMetricFamily(f"deskgraph_{name}", meaning, labels=labels)
        for values, amount in {**zeros, **totals.get(name, {})}.items():
            family.add_metric(values, amount)
        yield family


def _histograms(totals: Mapping[str, Series]) -> Iterator[Metric]:
    model = HistogramMetricFamily(
        "deskgraph_model_seconds", "Time for a model's reply, retries included.", labels=("agent", "model")
    )
    _fill(model, tallies.MODEL_SECONDS, totals.get("model_calls", {}), totals.get("model_seconds", {}))
    yield model
    first_reply = HistogramMetricFamily(
        "deskgraph_first_reply_seconds", "Time from an escalation to an operator's first reply."
    )
    _fill(first_reply, tallies.REPLY_SECONDS, totals.get("first_replies", {}), totals.get("first_reply_seconds", {}))
    yield first_reply


def _fill(histogram: HistogramMetricFamily, ends: Sequence[float], counts: Series, sums: Series) -> None:
    """Add the series to a histogram. The last label of a count is the upper end of the one bucket that it fell in."""
    bounds = [*map(str, ends), "+Inf"]
    for values, total in sums.items():
        cumulative = accumulate(counts.get((*values, bound), 0) for bound in bounds)
        histogram.add_metric(values, list(zip(bounds, cumulative, strict=True)), round(total, 3))


def _inbox(tx: Tx, queues: Sequence[str]) -> Iterator[Metric]:
    parts = search.inbox_parts(tx)
    sizes = {"waiting": 0, "approval": 0} | {part.status: part.threads for part in parts}
    longest_wait = round(max((part.longest_wait for part in parts), default=0), 3)
    yield _gauge_by("status", "deskgraph_inbox_threads", "Threads that wait for a person.", sizes)
    yield GaugeMetricFamily("deskgraph_inbox_oldest_wait_seconds", "The longest of those waits.", longest_wait)
    overdue = dict.fromkeys(queues, 0) | search.overdue_by_queue(tx)
    yield _gauge_by("queue", "deskgraph_overdue_threads", "Threads whose first reply is overdue.", overdue)
    yield GaugeMetricFamily("deskgraph_turns_unfinished", "Turns that are running or queued.", leases.count_queued(tx))


def _outbox(tx: Tx, channels: Sequence[str]) -> Iterator[Metric]:
    backlogs = [*(outbox.Backlog(name, 0, 0) for name in channels), *outbox.backlogs(tx)]
    sizes = {backlog.destination: backlog.parcels for backlog in backlogs}
    ages = {backlog.destination: round(backlog.oldest_seconds, 3) for backlog in backlogs}
    yield _gauge_by("destination", "deskgraph_outbox_backlog", "Deliveries still to be made.", sizes)
    yield _gauge_by("destination", "deskgraph_outbox_oldest_seconds", "The age of the oldest of them.", ages)


def _canary(comparison: Comparison) -> list[Metric]:
    threads = _gauge_by("variant", "deskgraph_canary_threads", "Threads in the comparison.", comparison.threads)
    values = GaugeMetricFamily(
        "deskgraph_canary_measure", "Each side's mean, and its interval.", labels=("measure", "variant", "value")
    )
    verdicts = GaugeMetricFamily(
        "deskgraph_canary_verdict", "It is 1 for what can be said of the canary.", labels=("measure", "verdict")
    )
    for measure in comparison.measures:
        for variant, estimate in {"main": measure.main, "canary": measure.canary}.items():
            for part, value in estimate.model_dump(exclude={"threads"}, exclude_none=True).items():
                values.add_metric([measure.name, variant, part], value)
        for verdict in get_args(Conclusion):
            verdicts.add_metric([measure.name, verdict], int(verdict == measure.verdict))
    return [threads, values, verdicts]


def _gauge_by(label: str, name: str, meaning: str, amounts: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=[label])
    for value, amount in amounts.items():
        gauge.add_metric([value], amount)
    return gauge
