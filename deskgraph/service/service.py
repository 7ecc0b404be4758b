"""The one object behind the terminal, the HTTP routes and every channel."""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import Concatenate, Self

from langchain_core.language_models import BaseChatModel

from deskgraph.checkpoints import indexer, journal, search, threads
from deskgraph.checkpoints.backends.connect import connect
from deskgraph.checkpoints.database import Database, P, Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core import env, telemetry
from deskgraph.core.errors import NotFound, Unavailable
from deskgraph.core.filters import Filter
from deskgraph.core.steps import DecisionStep, DeskStep, Step
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import Desk
from deskgraph.desk.location import desk_folder
from deskgraph.graphs import notes
from deskgraph.runtime import jobs
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.runtime.drain import Drain
from deskgraph.runtime.runner import Runner
from deskgraph.runtime.watch import Watch
from deskgraph.search.articles import Article
from deskgraph.service import customers, erasure, following, memory, operators, records, storage
from deskgraph.service.access import Access
from deskgraph.service.answers import Answer, Event, Message
from deskgraph.service.channel import channels_of
from deskgraph.service.customers import Accepted, ButtonPress, Incoming
from deskgraph.service.exchanges import Exchanges
from deskgraph.service.health import Health
from deskgraph.service.inputs import checked_id, checked_name, checked_new_id, checked_text
from deskgraph.service.records import Details, Summary
from deskgraph.service.reports import Reports
from deskgraph.service.suggestions import suggest_reply
from deskgraph.service.upkeep import Upkeep

DRAIN_SECONDS = 25.0  # This is inside the 30 seconds that Kubernetes gives.


class Service:
    """A desk at work on a database. Use it as `async with Service("my-desk") as service:`.

    `model` is any LangChain chat model. What is not given is read from the environment, as the `deskgraph` command
    does. With `background` off, as for a short command, it neither takes up other processes' unfinished turns nor does
    any upkeep.
    """

    # These exist while the service is open.
    access: Access
    exchanges: Exchanges
    reports: Reports
    _db: Database
    _health: Health
    _runner: Runner
    _upkeep: Upkeep

    def __init__(
        self,
        desk: str | Path | None = None,
        database: str | Path | None = None,
        *,
        background: bool = True,
        model: BaseChatModel | None = None,
    ) -> None:
        self.runtime = DeskRuntime.load(desk_folder(desk), model)
        self.is_open = False
        self._url = env.database_url(database)
        self._background = background
        self._channels = {channel.name: channel for channel in channels_of(self.desk)}
        self._watch = Watch()
        self._drain = Drain(self.desk.settings)

    @property
    def desk(self) -> Desk:
        return self.runtime.desk

    @property
    def chat_model(self) -> str | None:
        """Return the name of the main chat model, or None if the built-in engine answers."""
        return self.runtime.chat_model

    @property
    def answered_by(self) -> str:
        """Say in words who writes the desk's replies."""
        return self.runtime.answered_by

    # Starting and stopping

    async def __aenter__(self) -> Self:
        if self._background:
            self.check_channels()
            await self.check_models()
        telemetry.set_up()
        self._db = await asyncio.to_thread(connect, self._url)
        self._drain = Drain(self.desk.settings)
        self._health = Health(self._db)
        self._runner = Runner(self._db, self.runtime, self._watch, self._drain)
        self._upkeep = Upkeep(self._db, self.runtime, self._runner, self._watch, list(self._channels.values()))
        self.access = Access(self._db, self.desk.settings.limits)
        self.exchanges = Exchanges(self._db)
        self.reports = Reports(self._db, self.runtime, list(self._channels))
        try:
            await self.runtime.open()
            await self._upkeep.learn_corrections()
        except BaseException:
            await self.__aexit__()
            raise
        self._upkeep.start_for_own_turns()
        if self._background:
            self._upkeep.start_for_whole_desk()
        self.is_open = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()
        await self._runner.drain()
        await self._upkeep.stop()
        await self.runtime.close()
        await asyncio.to_thread(telemetry.flush)
        await asyncio.to_thread(self._db.close)
        self.is_open = False

    def check_channels(self) -> None:
        """Raise `BadInput` if one of the desk's channels lacks a secret."""
        for channel in self._channels.values():
            channel.check_secrets()

    async def check_models(self) -> None:
        """Raise `BadInput` if one of the desk's chat models cannot be set up. None of them is asked."""
        await asyncio.to_thread(self.runtime.models.clients)

    async def warm(self) -> None:
        """Load the models and index the articles now, so that no customer waits for it."""
        await asyncio.to_thread(self.runtime.warm)

    async def check_health(self) -> None:
        """Raise `Unavailable` unless the service takes messages, and the database can store them."""
        if self.is_stopping:
            raise Unavailable("The service is stopping.")
        await self._health.check()

    def stop(self, seconds: float = DRAIN_SECONDS) -> None:
        """Accept no more messages, and give the turns in hand this long to finish."""
        if not self.is_stopping:
            self._drain.ends_at = time.monotonic() + seconds
            self._watch.wake_all()
            asyncio.get_running_loop().call_later(seconds + 0.01, self._watch.wake_all)

    @property
    def is_stopping(self) -> bool:
        return self._drain.has_begun

    # Customers

    async def chat(
        self,
        thread_id: str,
        text: str,
        *,
        message_id: str | None = None,
        customer_id: str | None = None,
        context: Json | None = None,
    ) -> Answer:
        """Run one turn. It finishes even if this call is cancelled, and a repeated `message_id` is not run again."""
        return await self.answer(await self.accept(Incoming(thread_id, text, message_id, customer_id, context=context)))

    async def confirm(self, thread_id: str, confirmation_id: str, confirm: bool = True) -> Answer:
        """Give the customer's yes or no to a confirmation, and wait for the turn that follows."""
        return await self.answer(await self.accept_press(ButtonPress(thread_id, confirmation_id, confirm)))

    async def accept(self, incoming: Incoming) -> Accepted:
        """Put a message on disk, and start its turn. Follow it with `answer` or `follow`, or with neither."""
        return await self._begin_turn(customers.accept, incoming, incoming.as_step(self.desk), self.desk)

    async def accept_press(self, press: ButtonPress) -> Accepted:
        """Put the answer to a confirmation on disk, and start its turn."""
        checked_id(press.thread_id)
        return await self._begin_turn(customers.press_button, press, self.desk)

    def follow(self, accepted: Accepted) -> AsyncGenerator[Event | None]:
        """Yield a turn's events as they happen, with its `Answer` last. None is yielded after each quiet spell."""
        is_out_of_time = partial(self._drain.is_over_for, accepted.thread_id)
        return following.turn_events(self._db, self._watch, accepted, is_out_of_time)

    async def answer(self, accepted: Accepted) -> Answer:
        """Wait for a turn to end."""
        async with aclosing(self.follow(accepted)) as events:
            return await anext(event async for event in events if isinstance(event, Answer))

    async def open_thread(self, customer_id: str | None = None, *, context: Json | None = None) -> tuple[str, str]:
        """Start a thread. Returns its id, and a token for its customer."""
        if customer_id is not None:
            checked_name("customer_id", customer_id)
        thread_id = f"t-{secrets.token_hex(8)}"
        return thread_id, await self._db.write(customers.open_thread, thread_id, customer_id, context, self.desk)

    async def create_thread(self, thread_id: str) -> bool:
        """Start a thread under the caller's own id. Returns False if there is one with that id already."""
        return await self._db.write(customers.create_thread, checked_new_id(thread_id), None, None, self.desk)

    async def new_token(self, thread_id: str, *, only_if_anonymous: bool = False) -> str:
        """Make another token for a thread's customer."""
        return await self._db.write(customers.new_token, checked_id(thread_id), only_if_anonymous, self.desk)

    async def messages(self, thread_id: str, *, after: int = 0, limit: int = 1000) -> list[Message]:
        """Return what the customer wrote and saw, oldest first."""
        return await self._db.read(records.messages, checked_id(thread_id), after, limit)

    async def live_messages(self, thread_id: str, after: int) -> AsyncGenerator[Message | None]:
        """Return a stream of the thread's messages, which goes on with new ones as they arrive."""
        thread = await self._db.read(threads.get, checked_id(thread_id))
        return following.messages(self._db, self._watch, thread, after, lambda: self.is_stopping)

    async def rate(self, thread_id: str, seq: int, rating: str) -> None:
        """Store the customer's rating of a reply."""
        await self._db.write(customers.rate, checked_id(thread_id), seq, rating)

    async def article(self, path: str, *, for_staff: bool = False) -> Article:
        """Return a help article, by the `path` that a reply's source gives. Only staff get an internal one."""
        found = await asyncio.to_thread(self.runtime.help_centre.article, path, for_staff=for_staff)
        if not found:
            raise NotFound(f"There is no article {path[:200]!a}. It may have been moved or removed.")
        return found

    async def receive(self, channel_name: str, headers: Mapping[str, str], body: bytes) -> bool:
        """Store what another service has posted, and return whether it was for the desk. Replies go by the outbox."""
        if channel_name not in self._channels:
            raise NotFound(f"This desk has no [{channel_name}] table in its desk.toml.")
        arrival = self._channels[channel_name].receive(headers, body)
        if not arrival:
            return False
        accepted = await self._begin_turn(arrival.store)
        await self._tell_of_change(accepted.thread_id)
        if arrival.closes_thread:
            await self.runtime.toolbox.forget(accepted.thread_id)
        return True

    # Operators

    async def inbox(self, limit: int = 200) -> list[Summary]:
        """List the threads that wait for a person or an approval, longest wait first."""
        return [Summary.of(thread) for thread in await self._db.read(search.inbox, limit)]

    async def claim(self, thread_id: str, operator: str) -> Summary:
        """Give a thread to an operator. If an agent has it, a reply that is still being written is dropped."""
        return await self._act(operators.claim, thread_id, operator)

    async def reply(self, thread_id: str, operator: str, text: str) -> Summary:
        """Write to the customer, on a thread that the operator holds."""
        return await self._act(operators.reply, thread_id, operator, checked_text(text, self.desk))

    async def release(self, thread_id: str, operator: str, to: str | None = None) -> Summary:
        """Hand a thread to an agent, who answers from the next message on."""
        return await self._act(operators.release, thread_id, operator, to, self.desk)

    async def unclaim(self, thread_id: str, operator: str) -> Summary:
        """Put a thread back in the inbox."""
        return await self._act(operators.unclaim, thread_id, operator)

    async def close(self, thread_id: str, operator: str) -> Summary:
        """Close a thread, declining its approvals."""
        closed = await self._act(operators.close, thread_id, operator, self.desk)
        await self.runtime.toolbox.forget(thread_id)
        return closed

    async def finish_wrap_ups(self) -> None:
        """Run the wrap-ups of closed threads now. A service with `background` on does that by itself."""
        await self._upkeep.clock.ring_due("wrap_up")

    async def decide(
        self,
        thread_id: str,
        approval_id: str,
        operator: str,
        approve: bool,
        *,
        reason: str = "",
        seen: int | None = None,
    ) -> Answer:
        """Approve or decline a call, and wait for the turn that follows. The agent reads a refusal's `reason`.

        With `seen`, the `seq` of the last message shown, it raises `Conflict` if the customer has written since.
        """
        checked_name("operator", operator)
        reason = checked_text(reason, self.desk).strip() if reason.strip() else ""
        decision = DecisionStep(id=approval_id, approve=approve, operator=operator, reason=reason)
        return await self.answer(
            await self._begin_turn(operators.decide, checked_id(thread_id), decision, seen, self.desk)
        )

    async def comment(self, thread_id: str, operator: str, text: str) -> Summary:
        """Store a private note, which only operators see."""
        return await self._act(operators.comment, thread_id, operator, checked_text(text, self.desk))

    async def write_note(self, thread_id: str, operator: str, key: str, text: str, version: int) -> Summary:
        """Store a case note, which agents read too, in place of the `version` that the operator saw."""
        note = notes.next_version(key, text, version, checked_name("operator", operator), self.desk.settings)
        return Summary.of(await self._db.write(operators.write_note, checked_id(thread_id), note))

    async def correct(self, thread_id: str, operator: str, seq: int, team: str | None) -> Summary:
        """Teach the router which team a customer's message should have gone to. None withdraws the correction."""
        corrected = await self._act(operators.correct, thread_id, operator, seq, team, self.desk)
        await self._upkeep.learn_corrections()
        return corrected

    async def suggest(self, thread_id: str) -> str:
        """Draft a reply for an operator to edit."""
        await self._db.read(threads.get, checked_id(thread_id))
        return await suggest_reply(self.runtime, thread_id, await self._db.read(jobs.state_of, thread_id))

    # Stored threads

    async def thread(self, thread_id: str) -> Details:
        """Return who has a thread, why, and what it has cost."""
        return await self._db.read(records.details, checked_id(thread_id), self.desk.settings.prices)

    async def summary(self, thread_id: str) -> Summary:
        """Return where a thread stands, without reading its steps."""
        return Summary.of(await self._db.read(threads.get, checked_id(thread_id)))

    async def steps(self, thread_id: str, after: int = 0) -> list[Step]:
        """Return a thread's journal, oldest first."""
        return await self._db.read(records.steps, checked_id(thread_id), after)

    async def last_desk_name(self, thread_id: str) -> str | None:
        """Return the name of the desk that last ran a turn on this thread, if any has."""
        desks = await self._db.read(journal.read_kind, checked_id(thread_id), DeskStep)
        return desks[-1].name if desks else None

    async def search(self, wanted: Filter, limit: int = 50, before: int | None = None) -> list[Summary]:
        """Find threads, newest first. `before` is the `number` of the last thread of the page before."""
        if wanted.text:
            await indexer.catch_up_if_possible(self._db)
        return [Summary.of(thread) for thread in await self._db.read(search.find, wanted, limit, before)]

    async def fork(self, thread_id: str, before: int) -> str:
        """Make a sandbox copy of a thread as it stood before a customer's message, and return the copy's id."""
        return await self._db.write(records.fork, checked_id(thread_id), before)

    async def export_thread(self, thread_id: str) -> storage.WholeThread:
        """Read a thread whole, so that it can be stored elsewhere."""
        return await self._db.read(storage.export_thread, checked_id(thread_id))

    async def import_threads(self, read_threads: storage.ReadThreads, *, overwrite: bool) -> int:
        """Store threads from elsewhere, all of them or none. Returns how many there were."""
        return await self._db.write(storage.import_threads, read_threads, self.desk, overwrite)

    async def delete(self, thread_id: str) -> None:
        """Remove a thread, with its steps, checkpoint, tokens and forks."""
        await self._db.write(erasure.delete, checked_id(thread_id))
        await self._clear_up_after([thread_id])

    # What is known of a customer

    async def past(self, thread_id: str) -> memory.Past:
        """Return what is remembered of a thread's customer, and their last few other threads."""
        return await self._db.read(memory.past_of, checked_id(thread_id))

    async def forget(self, thread_id: str, operator: str, seq: int) -> Summary:
        """Remove one memory, by its `thread_id` and `seq`."""
        return await self._act(memory.forget, thread_id, operator, seq)

    async def export_customer(self, customer_id: str) -> memory.Customer:
        """Return all that is stored about a customer."""
        return await self._db.read(memory.export_customer, checked_name("customer_id", customer_id))

    async def delete_customer(self, customer_id: str) -> int:
        """Remove a customer's threads and memories. Returns how many threads there were."""
        thread_ids = await self._db.write(erasure.delete_customer, checked_name("customer_id", customer_id))
        await self._clear_up_after(thread_ids)
        return len(thread_ids)

    # The work behind them

    async def _begin_turn(
        self, work: Callable[Concatenate[Tx, P], Accepted], *args: P.args, **kwargs: P.kwargs
    ) -> Accepted:
        """Run a transaction that queues a turn, and start the turn if this process has got it."""
        if self.is_stopping:
            raise Unavailable("The service is stopping. Nothing was stored: send it again.")

        def start_turn(write: asyncio.Future[Accepted]) -> None:
            if not (write.cancelled() or write.exception()):
                self._watch.changed(write.result().thread_id)
                self._runner.start(write.result().job)

        # It is shielded, so that a caller who goes away in the middle of the commit leaves no turn behind.
        write = asyncio.ensure_future(self._db.write(work, *args, **kwargs))
        write.add_done_callback(start_turn)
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
        """Run an operator's transaction on a thread."""
        checked_id(thread_id)
        checked_name("operator", operator)
        thread = await self._db.write(action, thread_id, operator, *args, **kwargs)
        await self._tell_of_change(thread_id)
        return Summary.of(thread)

    async def _clear_up_after(self, deleted: list[str]) -> None:
        """Drop what this process and the database's files still hold of deleted threads."""
        for thread_id in deleted:
            await self._tell_of_change(thread_id)
            await self.runtime.toolbox.forget(thread_id)
        await erasure.clear_traces(self._db)
        await self._upkeep.learn_corrections()

    async def _tell_of_change(self, thread_id: str) -> None:
        """Wake the thread's watchers, and stop its turn if a person has taken it."""
        self._watch.changed(thread_id)
        await self._runner.stop_unwanted(thread_id)
