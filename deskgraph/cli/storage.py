"""Commands on the database as a whole: `delete`, `backup` and `move`."""

import argparse
import asyncio
from contextlib import closing
from pathlib import Path

from deskgraph.checkpoints import copying, journal
from deskgraph.checkpoints.database import Tx, connect, is_postgres
from deskgraph.cli.terminal import err, plural
from deskgraph.core import env
from deskgraph.core.errors import BadInput, DeskgraphError
from deskgraph.service.customers import checked_id
from deskgraph.service.service import Service


def existing_database(thread_id: str | None = None) -> str:
    """A command that only works on what is stored must not make an empty database of a mistyped path."""
    url = env.database_url()
    if "://" not in url and not Path(url).expanduser().exists():
        wanted = f' to find "{thread_id}" in' if thread_id else ""
        raise BadInput(f"There is no database at {Path(url).absolute()}{wanted}. Set DESKGRAPH_DB.")
    return url


def existing_service(args: argparse.Namespace) -> Service:
    return Service(args.desk, existing_database(getattr(args, "thread", None)), background=False)


async def check_desk(service: Service, args: argparse.Namespace, thread_id: str) -> None:
    """A forgotten `--desk` must not let the sample's tools stand in for a real desk's."""
    if args.desk is env.SAMPLE:
        for step in (await service.db.read(journal.read, checked_id(thread_id), kinds=["desk"]))[-1:]:
            if step["name"] != service.desk.settings.name:
                raise BadInput(f'The thread "{thread_id}" belongs to the desk {step["name"]!r}. Name it with --desk.')


async def delete(args: argparse.Namespace) -> None:
    async with existing_service(args) as service:
        await service.delete(args.thread)
    err.print(f"Deleted {args.thread}.")


async def backup(args: argparse.Namespace) -> None:
    source = existing_database()
    if args.file.exists():
        raise BadInput(f"{args.file} exists already. Choose another name.")
    try:
        count = await _copy(source, str(args.file))
    except (DeskgraphError, asyncio.CancelledError):
        args.file.unlink(missing_ok=True)
        raise
    err.print(f"Copied {plural(count, 'thread')} to {args.file}. To restore it, point DESKGRAPH_DB at that file.")


async def move(args: argparse.Namespace) -> None:
    count = await _copy(existing_database(), args.url)
    kind = "URL" if is_postgres(args.url) else "file"
    err.print(f"Copied {plural(count, 'thread')}. Set DESKGRAPH_DB to the new {kind}; the old database is unchanged.")


async def _copy(source_url: str, target_url: str) -> int:
    """From one snapshot of the source, in one transaction on the target."""
    with closing(connect(source_url)) as source, closing(connect(target_url)) as target:
        loop = asyncio.get_running_loop()

        def within(snapshot: Tx) -> int:
            return asyncio.run_coroutine_threadsafe(target.write(copying.copy, snapshot), loop).result()

        return await source.read(within)
