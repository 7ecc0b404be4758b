"""Commands on the database as a whole: `delete`, `backup` and `move`."""

import argparse
from pathlib import Path

from deskgraph.cli.terminal import err, plural
from deskgraph.core import env
from deskgraph.core.errors import BadInput
from deskgraph.desk.location import SAMPLE
from deskgraph.service.service import Service
from deskgraph.service.storage import back_up, copy_database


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
    if args.desk is SAMPLE:
        name = await service.last_desk_name(thread_id)
        if name not in (None, service.desk.settings.name):
            raise BadInput(f'The thread "{thread_id}" belongs to the desk {name!r}. Name it with --desk.')


async def delete(args: argparse.Namespace) -> None:
    async with existing_service(args) as service:
        await service.delete(args.thread)
    err.print(f"Deleted {args.thread}.")


async def backup(args: argparse.Namespace) -> None:
    source = existing_database()
    if args.file.exists():
        raise BadInput(f"{args.file} exists already. Choose another name.")
    count = await back_up(source, args.file)
    err.print(f"Copied {plural(count, 'thread')} to {args.file}. To restore it, point DESKGRAPH_DB at that file.")


async def move(args: argparse.Namespace) -> None:
    count = await copy_database(existing_database(), args.url)
    kind = "URL" if "://" in args.url else "file"
    err.print(f"Copied {plural(count, 'thread')}. Set DESKGRAPH_DB to the new {kind}; the old database is unchanged.")
