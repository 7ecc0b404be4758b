"""Customers and operators who keep at it while servers die, and who remember all that they were promised."""

import asyncio
import random
from collections import Counter, defaultdict
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2

from deskgraph.core.vocabulary import Json
from stress.ledger import TOOLS

CONVERSATIONS_A_SECOND = 1.5
MOST_AT_ONCE = 40
GIVE_UP_SECONDS = 300  # This counts from the end of the kills.
WISHES = {"greet": 2, "transfer_to_human": 0.5} | dict.fromkeys(TOOLS, 2)
OPERATOR = {"operator": "operator"}


@dataclass
class Promises:
    """What was acknowledged on one thread."""

    messages: list[str] = field(default_factory=list)  # The customer's messages, in the order of sending.
    replies: list[Json] = field(default_factory=list)  # The replies that the customer was given.
    operators_texts: list[str] = field(default_factory=list)


class Crowd:
    """All of the customers and operators of one run."""

    def __init__(self, urls: Sequence[str], seed: int) -> None:
        self.urls = urls
        self.seed = seed
        self.random = random.Random(seed)
        self.promises: dict[str, Promises] = defaultdict(Promises)
        self.approved: set[str] = set()  # The orders for which a yes was sent.
        self.counts = Counter[str]()
        self.faults: dict[str, str] = {}  # What went wrong, by thread.
        self._tasks: dict[str, asyncio.Task[None]] = {}
        # No connection is kept, so that requests spread over the workers.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self.http = httpx2.AsyncClient(limits=limits, timeout=None, trust_env=False)

    async def send(self, path: str, body: Json | None = None, *, hang_up: bool = False) -> httpx2.Response:
        """Send a request to any server, and again until one answers. With `hang_up`, wait only for the headers."""
        headers = {"Accept": "text/event-stream"} if hang_up else {}
        while True:
            with suppress(httpx2.TransportError):
                async with self.http.stream(
                    "POST" if body else "GET", self._url(path), json=body, headers=headers
                ) as response:
                    if response.status_code not in (202, 503):
                        if not hang_up:
                            await response.aread()
                        return response if response.status_code == 409 else response.raise_for_status()
            self.counts["resent"] += 1
            await asyncio.sleep(self.random.uniform(0.2, 1))

    def _url(self, path: str) -> str:
        return f"{self.random.choice(self.urls)}/v1/{path}"

    async def say(self, thread_id: str, wish: str, number: int, *, hang_up: bool = False) -> list[Json]:
        """Send a customer's message, note what was promised, and return the replies.

        A resend would hide a lost message, so those who hang up take the first acknowledgement and never resend.
        """
        text = f"Please {wish} {thread_id}m{number}"
        body = {"text": text, "message_id": str(number)}
        promises = self.promises[thread_id]
        response = (await self.send(f"threads/{thread_id}/chat", body, hang_up=hang_up)).raise_for_status()
        replies: list[Json] = [] if hang_up else response.json()["replies"]
        promises.messages.append(text)
        promises.replies += replies
        self.counts["hung up"] += hang_up
        return replies

    async def customers(self) -> None:
        """Have new customers arrive until this is cancelled."""
        while True:
            await asyncio.sleep(self.random.expovariate(CONVERSATIONS_A_SECOND))
            if len(self._tasks) < MOST_AT_ONCE:
                self.counts["threads"] += 1
                thread_id = f"t{self.counts['threads']}"
                self.begin(thread_id, "customer", self._converse(thread_id))

    async def _converse(self, thread_id: str) -> None:
        chance = random.Random(f"{self.seed} {thread_id}")
        wishes = chance.choices(list(WISHES), list(WISHES.values()), k=chance.randint(2, 6))
        for number, wish in enumerate(wishes):
            await self.say(thread_id, wish, number, hang_up=chance.random() < 0.3)
            if chance.random() < 0.04:
                self.begin(thread_id, "operator", self._take_over(thread_id))
            await asyncio.sleep(chance.uniform(0, 3))

    async def operators(self) -> None:
        """Work through the inbox until this is cancelled."""
        while True:
            await asyncio.sleep(0.5)
            for thread in (await self.send("inbox")).json()["threads"]:
                self.begin(thread["thread_id"], "operator", self.attend(thread))

    async def attend(self, thread: Json) -> None:
        """Decide a thread's approval, sometimes with a double click, or else take the thread over for one reply."""
        approval = thread["approval"]
        if not approval:
            await self._take_over(thread["thread_id"])
            return
        approve = self.random.random() < 0.85
        if approve:
            self.approved.add(approval["args"]["order"])
        path = f"threads/{thread['thread_id']}/approvals/{approval['id']}"
        body = OPERATOR | {"approve": approve}
        clicks = self.random.choice([1, 1, 2])
        for response in await asyncio.gather(*(self.send(path, body) for _ in range(clicks))):
            self.promises[thread["thread_id"]].replies += response.json().get("replies", [])

    async def _take_over(self, thread_id: str) -> None:
        await self.send(f"threads/{thread_id}/claim", OPERATOR)
        text = f"A person here, at {self.random.random()}."
        with suppress(httpx2.TransportError):  # A reply has no message_id, so it is not sent again.
            response = await self.http.post(self._url(f"threads/{thread_id}/reply"), json=OPERATOR | {"text": text})
            if response.is_success:
                self.promises[thread_id].operators_texts.append(text)
        await self.send(f"threads/{thread_id}/release", OPERATOR | {"to": "billing"})

    def begin(self, thread_id: str, role: str, work: Coroutine[Any, Any, None]) -> None:
        """Start some work, unless someone in that role is busy with the thread. Work that fails is noted as a fault."""
        name = f"{role} {thread_id}"
        if name in self._tasks:
            work.close()
            return

        def end(task: asyncio.Task[None]) -> None:
            del self._tasks[name]
            if task.cancelled():
                self.faults[thread_id] = f"the {role} is still waiting"
            elif error := task.exception():
                self.faults[thread_id] = f"the {role} got {error!r}"

        self._tasks[name] = asyncio.create_task(work)
        self._tasks[name].add_done_callback(end)

    async def finish(self) -> None:
        """Wait for all the work to end, and cancel what makes no progress."""
        while self._tasks:
            done, waiting = await asyncio.wait(self._tasks.values(), timeout=GIVE_UP_SECONDS)
            if not done:
                for task in waiting:
                    task.cancel()
