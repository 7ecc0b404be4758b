"""`deskgraph delete`, `customer`, `backup` and `move`, and the checks that come before a database is opened."""

import argparse
from pathlib import Path

from deskgraph.cli.terminal import err, plural, print_json
from deskgraph.core import env
from deskgraph.core.errors import BadInput, NotFound
from deskgraph.desk.location import SAMPLE
from deskgraph.service.service import Service
from deskgraph.service.storage import back_up, copy_database


def existing_database(thread_id: str | None = None) -> str:
    """Return the database's path or URL. A missing file is refused, so that a mistyped path makes no empty database."""
    url = env.database_url()
    if "://" not in url and not Path(url).expanduser().exists():
        wanted = f' to find "{thread_id}" in' if thread_id else ""
        raise BadInput(f"There is no database at {Path(url).absolute()}{wanted}. Set DESKGRAPH_DB.")
    return url


def existing_service(args: argparse.Namespace) -> Service:
    """Make the service for a command that works only on what is stored already."""
    database = existing_database(getattr(args, "thread", None))
    return Service(args.desk, database, background=False)


async def check_desk(service: Service, args: argparse.Namespace, thread_id: str) -> None:
    """Refuse to run another desk's thread on the sample desk, as a forgotten `--desk` would."""
    if args.desk is SAMPLE:
        name = await service.last_desk_name(thread_id)
        if name not in (None, service.desk.settings.name):
            raise BadInput(f'The thread "{thread_id}" belongs to the desk {name!r}. Name it with --desk.')


async def delete(args: argparse.Namespace) -> None:
    """Remove a thread, with all that is stored about it."""
    async with existing_service(args) as service:
        await service.delete(args.thread)
    err.print(f"Deleted {args.thread}.")


async def customer(args: argparse.Namespace) -> None:
    """Print all that is stored about a customer as JSON, or remove it."""
    async with existing_service(args) as service:
        if args.action == "erase":
            count = await service.delete_customer(args.customer)
        else:
            stored = await service.export_customer(args.customer)
            count = len(stored.threads)
    if not count:  # A mistyped id must not pass for an erasure.
        raise NotFound(f"Nothing is stored about the customer {args.customer!a}. Letter case matters.")
    if args.action == "erase":
        err.print(f"Erased {plural(count, 'thread')}, and all that was remembered of this customer.")
    else:
        print_json(stored.model_dump(mode="json"))


async def backup(args: argparse.Namespace) -> None:
    """Copy the database into a new SQLite file."""
    source = existing_database()
    if args.file.exists():
        raise BadInput(f"{args.file} exists already. Choose another name.")
    count = await back_up(source, args.file)
    err.print(f"Copied {plural(count, 'thread')} to {args.file}. To restore it, point DESKGRAPH_DB at that file.")


async def move(args: argparse.Namespace) -> None:
    """Copy the database into an empty one."""
    count = await copy_database(existing_database(), args.url)
    kind = "URL" if "://" in args.url else "file"
    err.print(f"Copied {plural(count, 'thread')}. Set DESKGRAPH_DB to the new {kind}. The old database is kept.")
