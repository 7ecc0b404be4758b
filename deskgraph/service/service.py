"""The one object behind the terminal, the HTTP routes and every channel."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from pathlib import Path
from typing import Concatenate, Self

from deskgraph.channels import chatwoot
from deskgraph.checkpoints import indexer, keys, search, threads
from deskgraph.checkpoints.database import Database, P, Tx, connect
from deskgraph.checkpoints.threads import Thread
from deskgraph.core import env, telemetry
from deskgraph.core.errors import Unavailable
from deskgraph.core.steps import Step
from deskgraph.desk.definition import HUMAN, Example
from deskgraph.desk.load import load_desk
from deskgraph.graphs import notes
from deskgraph.graphs.turn import Team
from deskgraph.runtime import jobs
from deskgraph.runtime.runner import Runner
from deskgraph.runtime.watch import POLL_SECONDS, Watch
from deskgraph.service import announcer, customers, following, operators, records, upkeep, wrap_up
from deskgraph.service.answers import Answer, Event, Message
from deskgraph.service.courier import Courier
from deskgraph.service.customers import Accepted, Incoming, checked_id, checked_name, checked_text
from deskgraph.service.records import Details, Summary
from deskgraph.service.suggestions import suggest_reply

DRAIN_SECONDS = 25.0  # inside the 30 that Kubernetes gives
log = logging.getLogger("deskgraph")


class Service:
    """A desk at work on a database. Use it as `async with Service("my-desk") as service:`.

    What is not given is read from the environment, as the `deskgraph` command does. With `background` off, as for
    a short command, it neither takes up other processes' unfinished turns nor does any upkeep.
    """

    db: Database
    _runner: Runner

    def __init__(
        self, desk: str | Path | None = None, database: str | Path | None = None, *, background: bool = True
    ) -> None:
        self.desk = load_desk(env.desk_folder(desk))
        self.team = Team(self.desk, env.endpoints())
        self.is_open = False
        self._url, self._background = env.database_url(database), background
        self._watch = Watch()
        self._chores: list[asyncio.Task[None]] = []
        self._couriers: list[Courier] = []
        self._stop_by: float | None = None
        self._corrections: list[Example] = []

    async def __aenter__(self) -> Self:
        destinations = announcer.destinations(self.desk.settings) if self._background else []
        telemetry.set_up()
        self.db = await asyncio.to_thread(connect, self._url)
        self._runner, self._stop_by = Runner(self.db, self.team, self._watch), None
        try:
            await self.team.toolbox.open()
            await self._learn()
        except BaseException:
            await self.__aexit__()
            raise
        self._every(POLL_SECONDS, lambda: self._watch.poll(self.db))
        self._every(0.5, self._tend)
        if self._background:
            self._every(1, self._nudge)
            self._every(2, lambda: indexer.catch_up(self.db))
            self._every(1, lambda: wrap_up.run_due(self.db, self.team))
            self._every(5, self._learn)
            self._every(30, self._clean_up)
            self._every(POLL_SECONDS if destinations else 2, lambda: announcer.catch_up(self.db, destinations))
            self._every(60, lambda: announcer.give_up_old(self.db))
            self._couriers = [Courier(self.db, destination) for destination in destinations]
            for courier in self._couriers:
                self._every(POLL_SECONDS, courier.send_due)
        self.is_open = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()
        await self._runner.drain(max(0, (self._stop_by or 0) - time.monotonic()))
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await asyncio.gather(*(courier.close() for courier in self._couriers))
        await self.team.close()
        await asyncio.to_thread(telemetry.flush)
        await asyncio.to_thread(self.db.close)
        self.is_open, self._chores, self._couriers = False, [], []

    async def warm(self) -> None:
        """Load the models and index the articles now, so that no customer waits for it."""
        await asyncio.to_thread(self.team.warm)

    def stop(self, seconds: float = DRAIN_SECONDS) -> None:
        """Accept no more messages, and give the turns in hand this long to finish."""
        if self._stop_by is None:
            self._stop_by = time.monotonic() + seconds
            self._watch.wake_all()
            asyncio.get_running_loop().call_later(seconds + 0.01, self._watch.wake_all)

    @property
    def is_stopping(self) -> bool:
        return self._stop_by is not None

    # Customers

    async def chat(
        self, thread_id: str, text: str, *, message_id: str | None = None, customer_id: str | None = None
    ) -> Answer:
        """One turn. It finishes even if this call is cancelled, and a repeated `message_id` gets the first answer."""
        return await self.answer(await self.accept(Incoming(thread_id, text, message_id, customer_id)))

    async def accept(self, incoming: Incoming) -> Accepted:
        """Put a message on disk. Follow it with `answer` or `follow`, or with neither."""
        return await self._begin(customers.accept, incoming, incoming.as_step(self.desk), self.desk)

    def follow(self, accepted: Accepted) -> AsyncGenerator[Event | None]:
        def out_of_time() -> bool:
            return self._stop_by is not None and time.monotonic() > self._stop_by

        return following.turn(self.db, self._watch, accepted, out_of_time)

    async def answer(self, accepted: Accepted) -> Answer:
        async with aclosing(self.follow(accepted)) as events:
            return await anext(event async for event in events if isinstance(event, Answer))

    async def open_thread(self, customer_id: str | None = None) -> tuple[str, str]:
        """A new thread's id, and a token for its customer."""
        thread_id = f"t-{secrets.token_hex(8)}"
        customer_id = None if customer_id is None else checked_name("customer_id", customer_id)
        return thread_id, await self.db.write(customers.open_thread, thread_id, customer_id, self.desk)

    async def new_token(self, thread_id: str, *, only_if_anonymous: bool = False) -> str:
        return await self.db.write(customers.new_token, checked_id(thread_id), only_if_anonymous, self.desk)

    async def messages(self, thread_id: str, *, after: int = 0, limit: int = 1000) -> list[Message]:
        """What the customer wrote and saw, oldest first."""
        steps = await self.db.read(records.steps, checked_id(thread_id), after, ("message",), limit)
        return [Message.of(step) for step in steps]

    async def live_messages(self, thread_id: str, after: int) -> AsyncGenerator[Message | None]:
        thread = await self.db.read(threads.get, checked_id(thread_id))
        return following.messages(self.db, self._watch, thread, after, lambda: self.is_stopping)

    async def rate(self, thread_id: str, seq: int, rating: str) -> None:
        await self.db.write(customers.rate, checked_id(thread_id), seq, rating)

    async def hear_from_chatwoot(self, news: chatwoot.News) -> None:
        """Store what happened in a conversation. Any reply goes out afterwards, through the outbox."""
        await self._begin(chatwoot.receive, news, self.desk)
        await self._changed(news.thread_id)
        if news.status == "resolved":
            await self.team.toolbox.forget(news.thread_id)

    # Operators

    async def inbox(self, limit: int = 200) -> list[Summary]:
        return [Summary.of(thread) for thread in await self.db.read(search.inbox, limit)]

    async def claim(self, thread_id: str, operator: str) -> Summary:
        return await self._act(operators.claim, thread_id, operator)

    async def reply(self, thread_id: str, operator: str, text: str) -> Summary:
        return await self._act(operators.reply, thread_id, operator, checked_text(text, self.desk))

    async def release(self, thread_id: str, operator: str, to: str | None = None) -> Summary:
        return await self._act(operators.release, thread_id, operator, to, self.desk)

    async def unclaim(self, thread_id: str, operator: str) -> Summary:
        return await self._act(operators.unclaim, thread_id, operator)

    async def close(self, thread_id: str, operator: str) -> Summary:
        closed = await self._act(operators.close, thread_id, operator, self.desk)
        await self.team.toolbox.forget(thread_id)
        return closed

    async def decide(self, thread_id: str, approval_id: str, operator: str, approve: bool) -> Answer:
        who = checked_name("operator", operator)
        return await self.answer(
            await self._begin(operators.decide, checked_id(thread_id), approval_id, who, approve, self.desk)
        )

    async def comment(self, thread_id: str, operator: str, text: str) -> Summary:
        return await self._act(operators.comment, thread_id, operator, checked_text(text, self.desk))

    async def write_note(self, thread_id: str, operator: str, key: str, text: str, version: int) -> Summary:
        asked = {"key": key, "text": text, "version": version}
        note = notes.written(asked, checked_name("operator", operator), self.desk.settings)
        return Summary.of(await self.db.write(operators.write_note, checked_id(thread_id), note))

    async def correct(self, thread_id: str, operator: str, seq: int, team: str) -> Summary:
        corrected = await self._act(operators.correct, thread_id, operator, seq, team, self.desk)
        await self._learn()
        return corrected

    async def suggest(self, thread_id: str) -> str:
        await self.db.read(threads.get, checked_id(thread_id))
        return await suggest_reply(self.team, thread_id, await self.db.read(jobs.state_of, thread_id))

    # Stored threads

    async def thread(self, thread_id: str) -> Details:
        return await self.db.read(records.details, checked_id(thread_id), self.desk.settings.prices)

    async def summary(self, thread_id: str) -> Summary:
        return Summary.of(await self.db.read(threads.get, checked_id(thread_id)))

    async def steps(self, thread_id: str, after: int = 0) -> list[Step]:
        return await self.db.read(records.steps, checked_id(thread_id), after)

    async def search(self, wanted: search.Filter, limit: int = 50, before: int | None = None) -> list[Summary]:
        if wanted.text:
            await indexer.catch_up(self.db)
        return [Summary.of(thread) for thread in await self.db.read(search.find, wanted, limit, before)]

    async def fork(self, thread_id: str, before: int) -> str:
        return await self.db.write(records.fork, checked_id(thread_id), before)

    async def delete(self, thread_id: str) -> None:
        await self.db.write(upkeep.delete, checked_id(thread_id))
        await self._changed(thread_id)
        await self.team.toolbox.forget(thread_id)
        await self.db.tidy()
        await self._learn()

    # The work behind them

    async def _begin(self, work: Callable[Concatenate[Tx, P], Accepted], *args: P.args, **kwargs: P.kwargs) -> Accepted:
        if self.is_stopping:
            raise Unavailable("The service is stopping. Nothing was stored: send it again.")

        def launch(write: asyncio.Future[Accepted]) -> None:
            if not (write.cancelled() or write.exception()):
                self._watch.changed(write.result().thread_id)
                self._runner.start(write.result().job)

        # Shielded, so that a caller who goes away in the middle of the commit leaves no turn behind.
        write = asyncio.ensure_future(self.db.write(work, *args, **kwargs))
        write.add_done_callback(launch)
        return await asyncio.shield(write)

    async def _act(
        self,
        action: Callable[Concatenate[Tx, str, str, P], Thread],
        thread_id: str,
        operator: str,
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Summary:
        thread = await self.db.write(action, checked_id(thread_id), checked_name("operator", operator), *args, **kwargs)
        await self._changed(thread_id)
        return Summary.of(thread)

    async def _changed(self, thread_id: str) -> None:
        self._watch.changed(thread_id)
        await self._runner.stop_unwanted(thread_id)

    def _every(self, seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await chore()
                except Unavailable as error:
                    log.warning("Upkeep waits for the database.", extra={"error": str(error)})
                except Exception:
                    log.exception("Upkeep failed, and will be tried again.")

        self._chores.append(asyncio.create_task(repeat()))

    async def _tend(self) -> None:
        takes_any = self._background and not self.is_stopping
        await self._runner.tend(None if takes_any else self._watch.watchers)

    async def _nudge(self) -> None:
        for thread_id in await upkeep.nudge(self.db, self.desk.settings):
            self._watch.changed(thread_id)

    async def _learn(self) -> None:
        teams = {*self.desk.agents, HUMAN}
        corrections = [example for example in await self.db.read(records.corrections) if example.team in teams]
        if corrections != self._corrections:
            self._corrections = corrections
            self.team.router.learn(corrections)

    async def _clean_up(self) -> None:
        await upkeep.expire(self.db, self.desk.settings)
        await self.db.write(keys.forget_expired)
        await self.db.tidy()
