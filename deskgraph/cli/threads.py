"""Commands that find threads and carry them about: `threads`, `export`, `import` and `fork`."""

import argparse
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from deskgraph.cli.storage import existing_service
from deskgraph.cli.terminal import err, moment, out, plural, print_json, print_table
from deskgraph.core.errors import BadInput
from deskgraph.core.filters import Filter
from deskgraph.core.text import clean, shorten
from deskgraph.replay import archive
from deskgraph.service.inputs import checked_id
from deskgraph.service.service import Service


def wanted(args: argparse.Namespace) -> Filter:
    text, customer, owner, reason = clean([args.text, args.customer, args.owner, args.reason])
    return Filter(
        text, customer, owner, args.status, reason, _time("--since", args.since), _time("--until", args.until)
    )


def _time(flag: str, text: str | None) -> float | None:
    if not text:
        return None
    try:
        whole_day = flag == "--until" and len(text) <= len("2026-10-08")
        return (datetime.fromisoformat(text) + timedelta(days=whole_day)).timestamp()
    except (ValueError, OverflowError):
        raise BadInput(
            f'{flag} must be a day or a time, such as 2026-10-08 or 2026-10-08T14:30, not "{text}".'
        ) from None


async def chosen(service: Service, args: argparse.Namespace) -> AsyncIterator[str]:
    """The one thread that is named, or with `--all`, each that matches, a page at a time."""
    if not args.all:
        if wanted(args) != Filter():
            raise BadInput("Filters go with --all, in place of a thread's id.")
        yield checked_id(args.thread)
        return
    before = None
    while page := await service.search(wanted(args), 200, before):
        before = page[-1].number
        for thread in page:
            yield thread.thread_id


async def threads(args: argparse.Namespace) -> None:
    async with existing_service(args) as service:
        found = await service.search(wanted(args), args.limit)
    if args.json:
        print_json({"threads": [thread.model_dump(mode="json") for thread in found]})
    elif not found:
        err.print("No thread matches.")
    else:
        rows = [
            (t.thread_id, moment(t.created_at), t.customer_id, t.owner, t.status, shorten(t.subject, 60)) for t in found
        ]
        print_table(["thread", "begun", "customer", "owner", "status", "subject"], rows)
        if len(found) == args.limit:
            err.print(f"These are the newest {args.limit}. For more, use --limit.", style="dim")


async def export(args: argparse.Namespace) -> None:
    async with existing_service(args) as service:
        async for thread_id in chosen(service, args):
            for line in archive.export_lines(await service.export_thread(thread_id)):
                print_json(line)


async def load(args: argparse.Namespace) -> None:
    service, name = Service(args.desk, background=False), str(args.file)
    with ExitStack() as stack:
        path = args.file
        if path.is_fifo():  # it is read twice
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "piped"
            with args.file.open("rb") as pipe, path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        read_threads = partial(archive.read_threads, path, name, service.desk)
        for _ in read_threads():  # This finds any mistake before the database is locked.
            pass
        async with service:
            count = await service.import_threads(read_threads, overwrite=args.replace)
    err.print(f"Imported {plural(count, 'thread')}.")


async def fork(args: argparse.Namespace) -> None:
    async with existing_service(args) as service:
        thread_id = await service.fork(args.thread, args.before)
    out.print(thread_id)
    err.print(f"Its writes are simulated. To go on: deskgraph chat --thread {thread_id}", style="dim")
