"""`deskgraph replay`: read a stored thread, verify it, or ask today's model again."""

import argparse
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime

from rich.progress import Progress
from rich.text import Text

from deskgraph.cli.storage import check_desk, existing_service
from deskgraph.cli.terminal import err, local_time, out, plural, print_json, print_table, safe
from deskgraph.cli.threads import chosen_threads
from deskgraph.core.errors import BadInput
from deskgraph.core.steps import MessageStep, Step, is_message_from
from deskgraph.core.text import shorten
from deskgraph.replay import rerun
from deskgraph.replay.timeline import Line, timeline
from deskgraph.service.records import Details
from deskgraph.service.service import Service
from deskgraph.service.usage import Usage, total_usage

_COLOURS = {"customer": "bold", "agent": "cyan", "operator": "green", "notice": "yellow"}
_CHANGES = {"step": "another step", "route": "another route", "tools": "other tool calls", "reply": "other wording"}


async def replay(args: argparse.Namespace) -> int:
    """Print the chosen threads' steps, or with `--verify` or `--live`, run the threads again."""
    if args.run_reads and not args.live:
        raise BadInput("--run-reads goes with --live.")
    async with existing_service(args) as service:
        if args.verify or args.live:
            return await _run_again(service, args)
        async for thread_id in chosen_threads(service, args):
            steps = await service.steps(thread_id)
            if args.json:
                print_json({"thread_id": thread_id, "steps": [step.as_json() for step in steps]})
            else:
                _print_thread(await service.thread(thread_id), steps, args.full)
    return 0


def _print_thread(thread: Details, steps: list[Step], full: bool) -> None:
    customer = f"customer {thread.customer_id}" if thread.customer_id else "anonymous"
    begun = local_time(thread.created_at)
    title = f"{thread.thread_id}: {customer}, begun {begun}, {thread.status}, with {thread.owner}"
    out.print(safe(title), style="bold")
    lines = list(timeline(steps, full))
    who_width = max(len(line.who) for line in lines)
    for line in lines:
        if is_message_from(line.step, "customer"):
            out.print()
        _print_line(line, who_width)
    if thread.usage:
        out.print()
        _print_usage(thread.usage)


def _print_line(line: Line, who_width: int) -> None:
    """Print a step's number, time and author, with its text wrapped in a column to their right."""
    step = line.step
    style = _COLOURS[step.role] if isinstance(step, MessageStep) else "dim"
    margin = f"{step.seq:>4} {datetime.fromtimestamp(step.at):%H:%M:%S}  {safe(line.who):<{who_width}}  "
    indent = "  " if step.path else ""  # A step with a path is a colleague's, inside another agent's work.
    text = Text(indent + safe(line.text))
    for row in text.wrap(out, max(20, out.width - len(margin))):
        out.print(margin + row.plain.rstrip(), style=style)
        margin = " " * len(margin)


def _print_usage(by_agent: Mapping[str, Usage]) -> None:
    total = total_usage(by_agent.values())
    has_prices = total.cost is not None
    columns = ["agent", "calls", "tokens in", "cached", "tokens out"]
    if has_prices:
        columns.append("cost")
    rows = []
    for name, used in [*by_agent.items(), ("all", total)]:
        counts = (used.calls, used.input_tokens, used.cached_tokens, used.output_tokens)
        row = [name, *(f"{count:,}" for count in counts)]
        if has_prices:
            row.append(f"{used.cost or 0:.4f}")
        rows.append(row)
    print_table(columns, rows, numbers_from=1)


async def _run_again(service: Service, args: argparse.Namespace) -> int:
    """Run the chosen threads again, and print what differs. Returns 1 if any thread does."""
    counts: Counter[str] = Counter()
    shows_progress = args.all and err.is_terminal
    with Progress(console=err, transient=True, disable=not shows_progress) as progress:
        total = sum([1 async for _ in chosen_threads(service, args)]) if shows_progress else None
        bar = progress.add_task("Replaying", total=total)
        async for thread_id in chosen_threads(service, args):
            await check_desk(service, args, thread_id)
            if args.verify:
                report = await rerun.verify(service, thread_id)
            else:
                report = await rerun.ask_again(service, thread_id, args.run_reads)
            counts.update(threads=1, differing=int(report.differs), turns=report.turns, skipped=report.skipped)
            counts.update(recalled=report.recalled)
            counts.update(difference.what for difference in report.differences)
            if args.json:
                print_json(asdict(report))
            else:
                _print_differences(report, args.full)
            progress.advance(bar)
    console = err if args.json else out
    console.print(_summary(counts))
    return 1 if counts["differing"] else 0


def _print_differences(report: rerun.Report, full: bool) -> None:
    last_turn = None
    for difference in report.differences:
        if difference.turn != last_turn:
            last_turn = difference.turn
            title = f"{report.thread_id}, turn {difference.turn}: {shorten(difference.asked, 100)}"
            out.print(safe(title), style="bold")
        for label, lines, style in (("before", difference.before, "red"), ("now", difference.now, "green")):
            for line in lines or ["(none)"]:
                shown = line if full else shorten(line, 300)
                out.print(safe(f"  {difference.what:<5}  {label:<6}  {shown}"), style=style)


def _summary(counts: Counter[str]) -> str:
    """Say how many threads and turns were run again, and how they differed."""
    ran = f"{plural(counts['threads'], 'thread')}, {plural(counts['turns'], 'turn')}"
    changes = [f"{plural(counts[what], 'turn')} with {words}" for what, words in _CHANGES.items() if counts[what]]
    sentences = [f"{ran}: {', '.join(changes) or 'no difference'}."]
    if counts["differing"] and counts["threads"] > 1:
        sentences.append(f"{counts['differing']:,} of the threads differ.")
    if counts["skipped"]:
        sentences.append(f"Not run, as cut short or from another product: {plural(counts['skipped'], 'turn')}.")
    if counts["recalled"]:
        turns = plural(counts["recalled"], "turn")
        sentences.append(f"In {turns}, a Python agent's recorded output stood in for it. Test such agents with eval.")
    return " ".join(sentences)
