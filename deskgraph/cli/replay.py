"""`deskgraph replay`: read a stored thread, verify it, or ask today's model again."""

import argparse
from collections import Counter
from dataclasses import asdict
from datetime import datetime

from rich.progress import Progress
from rich.text import Text

from deskgraph.cli.storage import check_desk, existing_service
from deskgraph.cli.terminal import err, moment, out, plural, print_json, print_table, safe
from deskgraph.cli.threads import chosen
from deskgraph.core.errors import BadInput
from deskgraph.core.steps import MessageStep, Step, is_message_from
from deskgraph.core.text import shorten
from deskgraph.replay import rerun
from deskgraph.replay.timeline import timeline
from deskgraph.service.records import Details
from deskgraph.service.service import Service

_COLOURS = {"customer": "bold", "agent": "cyan", "operator": "green", "notice": "yellow"}


async def replay(args: argparse.Namespace) -> int:
    if args.run_reads and not args.live:
        raise BadInput("--run-reads goes with --live.")
    async with existing_service(args) as service:
        if args.verify or args.live:
            return await _run_again(service, args)
        async for thread_id in chosen(service, args):
            steps = await service.steps(thread_id)
            if args.json:
                print_json({"thread_id": thread_id, "steps": [step.as_json() for step in steps]})
            else:
                _print_thread(await service.thread(thread_id), steps, args.full)
    return 0


def _print_thread(thread: Details, steps: list[Step], full: bool) -> None:
    customer = f"customer {thread.customer_id}" if thread.customer_id else "anonymous"
    title = f"{thread.thread_id}: {customer}, begun {moment(thread.created_at)}, {thread.status}, with {thread.owner}"
    out.print(safe(title), style="bold")
    lines = list(timeline(steps, full))
    width = max(len(line.who) for line in lines)
    for line in lines:
        if is_message_from(line.step, "customer"):
            out.print()
        start = f"{line.step.seq:>4} {datetime.fromtimestamp(line.step.at):%H:%M:%S}  {safe(line.who):<{width}}  "
        text = Text("  " * bool(line.step.path) + safe(line.text))
        for number, row in enumerate(text.wrap(out, max(20, out.width - len(start)))):
            style = _COLOURS[line.step.role] if isinstance(line.step, MessageStep) else "dim"
            out.print((" " * len(start) if number else start) + row.plain.rstrip(), style=style)
    if thread.usage:
        out.print()
        _print_usage(thread)


def _print_usage(thread: Details) -> None:
    priced = any(used.cost is not None for used in thread.usage.values())
    rows = {
        name: [u.calls, u.input_tokens, u.cached_tokens, u.output_tokens, u.cost or 0]
        for name, u in thread.usage.items()
    }
    totals = [sum(column) for column in zip(*rows.values(), strict=True)]
    cells = [
        [name, *(f"{count:,}" for count in counts), *([f"{cost:.4f}"] if priced else [])]
        for name, (*counts, cost) in [*rows.items(), ("all", totals)]
    ]
    print_table(
        ["agent", "calls", "tokens in", "cached", "tokens out", *(["cost"] if priced else [])], cells, numbers_from=1
    )


async def _run_again(service: Service, args: argparse.Namespace) -> int:
    counts: Counter[str] = Counter()
    with Progress(console=err, transient=True, disable=not (args.all and err.is_terminal)) as progress:
        total = None if progress.disable else sum([1 async for _ in chosen(service, args)])
        bar = progress.add_task("Replaying", total=total)
        async for thread_id in chosen(service, args):
            await check_desk(service, args, thread_id)
            if args.verify:
                report = await rerun.verify(service, thread_id)
            else:
                report = await rerun.ask_again(service, thread_id, args.run_reads)
            counts.update(threads=1, differing=int(report.differs), turns=report.turns, skipped=report.skipped)
            counts.update(difference.what for difference in report.differences)
            if args.json:
                print_json(asdict(report))
            else:
                _print_differences(report, args.full)
            progress.advance(bar)
    (err if args.json else out).print(_summary(counts))
    return 1 if counts["differing"] else 0


def _print_differences(report: rerun.Report, full: bool) -> None:
    turn = None
    for difference in report.differences:
        if turn != (turn := difference.turn):
            out.print(safe(f"{report.thread_id}, turn {turn}: {shorten(difference.asked, 100)}"), style="bold")
        for label, lines, style in (("before", difference.before, "red"), ("now", difference.now, "green")):
            for line in lines or ["(none)"]:
                out.print(
                    safe(f"  {difference.what:<5}  {label:<6}  {line if full else shorten(line, 300)}"), style=style
                )


def _summary(counts: Counter[str]) -> str:
    ran = f"{plural(counts['threads'], 'thread')}, {plural(counts['turns'], 'turn')}"
    kinds = {"step": "another step", "route": "another route", "tools": "other tool calls", "reply": "other wording"}
    changes = [f"{plural(counts[kind], 'turn')} with {words}" for kind, words in kinds.items() if counts[kind]]
    differing = (
        f" {counts['differing']:,} of the threads differ." if counts["differing"] and counts["threads"] > 1 else ""
    )
    skipped = f" Not run, as cut short or from another product: {plural(counts['skipped'], 'turn')}."
    return f"{ran}: {', '.join(changes) or 'no difference'}.{differing}{skipped if counts['skipped'] else ''}"
