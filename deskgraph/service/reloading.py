"""Has every worker read the desk's files again. A worker switches only to a desk that it has opened whole."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from typing import NamedTuple

from pydantic import BaseModel, Field

from deskgraph.checkpoints import corrections, outcomes, workers
from deskgraph.checkpoints.backends.connect import connect
from deskgraph.checkpoints.database import Database
from deskgraph.checkpoints.workers import WorkerRow
from deskgraph.core import env
from deskgraph.core.errors import BadInput, Conflict, DeskgraphError, NotFound, Unavailable
from deskgraph.core.tasks import in_own_thread
from deskgraph.core.text import clean
from deskgraph.runtime.chores import Chores
from deskgraph.runtime.versions import Version, Versions
from deskgraph.service.post_room import PostRoom
from deskgraph.service.secrets import check_secrets
from deskgraph.service.upkeep import Upkeep

LONGEST_IMPORT = 120.0  # Seconds. A tools.py that hangs must not stand in the way of the next reload.
log = logging.getLogger("deskgraph")


class Worker(BaseModel):
    """What one worker serves."""

    version: str
    canary: str | None = Field(description="The canary's version, if there is one.")


class Reloaded(BaseModel):
    """What every worker serves after a reload."""

    workers: list[Worker]


class _Prepared(NamedTuple):
    version: Version
    post_room: PostRoom


class Reloader:
    """Reloads one open service: when it is asked to, and when another process has asked through the database."""

    def __init__(self, db: Database, versions: Versions, upkeep: Upkeep, load: Callable[[], Version]) -> None:
        self._db = db
        self._versions = versions
        self._upkeep = upkeep
        self._load = load
        self._id = secrets.token_hex(8)
        self._is_worker = False
        self._dealt_with = 0  # The number of a reload. The desk's files were read after it was asked for.
        self._problem = ""
        self._one_at_a_time = asyncio.Lock()

    async def join(self, loaded_at: float) -> None:
        """Become one of the workers that a reload waits for. The desk was read at this `time.monotonic`."""
        self._is_worker = True
        self._dealt_with = await self._db.read(workers.last_reload_before, time.monotonic() - loaded_at)
        await self._finish_any_rollback()
        await self._report()

    async def leave(self) -> None:
        """Stop being one of the workers."""
        if self._is_worker:
            self._is_worker = False
            with suppress(Unavailable):
                await self._db.write(workers.leave, self._id)

    async def reload_here(self) -> Reloaded:
        """Reload this process alone. Raises `BadInput` for a mistake in the desk."""
        async with self._one_at_a_time:
            await self._switch_to(await self._prepare())
        return _outcome([self._row()])

    async def reload_everywhere(self) -> Reloaded:
        """Reload this process, and then wait for every worker to do so. If it fails here, no other is asked."""
        async with self._one_at_a_time:
            before = await self._db.read(workers.last_reload)
            prepared = await self._prepare()
            try:
                number = await self._db.write(workers.ask_for_reload)
            except BaseException:
                await prepared.version.discard()
                raise
            await self._switch_to(prepared)
            # If someone else has asked meanwhile, their files may be newer than ours, so `follow` reads them again.
            self._dealt_with = number if number == before + 1 else before
            await self._report()
        others = [worker for worker in await _wait_for_workers(self._db, number) if worker.id != self._id]
        return _outcome([self._row(), *others])

    async def follow(self) -> None:
        """Reload if another process has asked for it, and report how that went."""
        if await self._db.read(workers.last_reload) <= self._dealt_with:
            return
        async with self._showing_life(), self._one_at_a_time:
            number = await self._db.read(workers.last_reload)
            if number > self._dealt_with:
                try:
                    await self._switch_to(await self._prepare())
                except BadInput as error:
                    self._problem = clean(str(error))
                self._dealt_with = number
        await self._report()

    async def _prepare(self) -> _Prepared:
        """Read the desk, and start all that it needs beside the one that is serving. Raises `BadInput`."""
        version = None
        try:
            with env.new_dotenv_variables():
                version = await self._load_in_time()
                post_room = PostRoom(version.desk)
                if self._is_worker:
                    check_secrets(version.desk)
                await version.open()
                await asyncio.to_thread(version.learn, await self._db.read(corrections.read_all))
                await in_own_thread(version.warm)
                await asyncio.to_thread(_refuse_new_faults, version, self._versions.current)
        except BaseException as error:
            if version:
                await version.discard()
            if isinstance(error, Unavailable) or not isinstance(error, Exception):
                raise
            cause = str(error) if isinstance(error, DeskgraphError) else f"{type(error).__name__}: {error}"
            log.error("A reload was refused, and the old desk serves on.", extra={"error": cause})
            raise BadInput(f"The old desk serves on, because the new one has a mistake. {cause}") from None
        return _Prepared(version, post_room)

    async def _load_in_time(self) -> Version:
        try:
            return await asyncio.wait_for(in_own_thread(self._load), LONGEST_IMPORT)
        except TimeoutError:
            raise BadInput(f"Its Python files were still loading after {LONGEST_IMPORT:g} seconds.") from None

    async def _switch_to(self, prepared: _Prepared) -> None:
        self._versions.switch_to(prepared.version)
        self._upkeep.switch_to(prepared.post_room)
        self._problem = ""
        row = self._row()
        log.info("The desk was reloaded.", extra={"version": row.version, "canary": row.canary})
        await self._finish_any_rollback()

    async def _finish_any_rollback(self) -> None:
        """Give an earlier canary's threads to the main desk for good, so that a later canary does not get them."""
        with suppress(Unavailable):  # The main desk serves them all the same, and the next reload tries again.
            while not self._versions.desk.canary and await self._db.write(outcomes.end_trials):
                pass

    def _row(self) -> WorkerRow:
        desk = self._versions.desk
        canary = desk.canary.version if desk.canary else None
        return WorkerRow(self._id, self._dealt_with, desk.version, canary, self._problem)

    async def _report(self) -> None:
        if self._is_worker:
            with suppress(Unavailable):  # Whoever waits then takes this worker for dead, and it serves on.
                await self._db.write(workers.report, self._row())

    @asynccontextmanager
    async def _showing_life(self) -> AsyncIterator[None]:
        """Keep whoever waits for this worker waiting, however long its desk takes to index."""
        chores = Chores()
        chores.every(workers.LONGEST_SILENCE / 5, self._report)
        try:
            yield
        finally:
            await chores.finish()


async def reload_servers(database_url: str) -> Reloaded:
    """Have the workers on a database reload, from a process that is none of them and reads no desk."""
    with closing(await asyncio.to_thread(connect, database_url)) as db:
        reports = await _wait_for_workers(db, await db.write(workers.ask_for_reload))
    if not reports:
        raise NotFound("No server is running on this database, so nothing was reloaded. Check DESKGRAPH_DB.")
    return _outcome(reports)


async def _wait_for_workers(db: Database, reload: int) -> list[WorkerRow]:
    """Wait until each living worker has dealt with a reload, and return their reports."""
    while True:
        living = await db.read(workers.living, reload)
        if all(worker.reload >= reload for worker in living):
            await db.write(workers.forget_dead, reload)
            return living
        await asyncio.sleep(0.05)


def _outcome(reports: list[WorkerRow]) -> Reloaded:
    """Sum up the workers' reports. Raises `BadInput` if all have refused the desk, and `Conflict` if some have."""
    problems = [worker.problem for worker in reports if worker.problem]
    if len(problems) == len(reports):
        raise BadInput(problems[0])
    if problems:
        count = f"{len(reports) - len(problems)} of {len(reports)} workers"
        raise Conflict(f"Only {count} serve the new desk. Another says: {problems[0]}")
    return Reloaded(workers=[Worker(version=worker.version, canary=worker.canary) for worker in reports])


def _refuse_new_faults(new: Version, old: Version) -> None:
    """Refuse a version that must do without something, such as an MCP server, unless the old one must too."""
    known = old.faults()
    for name, fault in new.faults().items():
        if name not in known:
            raise BadInput(fault)
