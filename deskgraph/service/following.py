"""Follows a turn to its answer, or a thread's messages as they arrive, whichever process writes them."""

from collections.abc import AsyncGenerator, Callable, Iterator

from deskgraph.checkpoints import journal, leases, threads
from deskgraph.checkpoints.database import Database, Tx
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.errors import Unavailable, Unfinished
from deskgraph.core.steps import Step
from deskgraph.graphs.turn import Draft
from deskgraph.runtime.watch import Watch, Watcher
from deskgraph.service.answers import ANSWER_KINDS, Answer, Delta, Event, Handoff, Message, Reset
from deskgraph.service.customers import Accepted

QUIET_SECONDS = 15.0  # a stream says something this often, or proxies cut it
_UNFINISHED = "The message is stored and will be answered. Read the thread's messages, or resend its message_id."


async def turn(
    db: Database, watch: Watch, accepted: Accepted, must_stop: Callable[[], bool]
) -> AsyncGenerator[Event | None]:
    """Its events, the `Answer` last, and None after each quiet spell."""
    told, steps, misses = _Told(), list[Step](), 0
    with watch.on(accepted.thread_id, Watcher(accepted.seq, accepted.turn)) as watcher:
        if not accepted.job:
            watcher.wake()
        while True:
            await watcher.wait(QUIET_SECONDS)
            finished = False
            if watcher.stale:
                watcher.stale = False
                try:
                    watcher.seq, finished, steps = await db.read(_progress, accepted)
                except Unavailable:
                    if (misses := misses + 1) > 3:
                        raise Unfinished(_UNFINISHED) from None
            events: list[Event | None] = list(told.news(steps, None if finished else watcher.draft))
            for event in events or [None]:
                yield event
            if finished:
                yield Answer.of(accepted.thread_id, steps)
                return
            if must_stop():
                raise Unfinished(_UNFINISHED)


def _progress(tx: Tx, accepted: Accepted) -> tuple[int, bool, list[Step]]:
    thread = threads.get(tx, accepted.thread_id)
    steps = journal.of_turn(tx, thread.id, accepted.turn, ANSWER_KINDS)
    return thread.seq, accepted.turn not in leases.queued(tx, thread.id), steps


class _Told:
    """What a stream has been told, and so what it lacks. Stored steps are the truth; a draft only runs ahead."""

    def __init__(self) -> None:
        self.steps = 0
        self.replies = 0
        self.text = ""  # of the reply that is not finished

    def news(self, steps: list[Step], draft: Draft | None) -> Iterator[Event]:
        for step in steps[self.steps :]:
            if step.kind == "message" and step["role"] == "agent":
                yield from self._up_to(step["author"], step["text"])
                self.text, self.replies = "", self.replies + 1
            elif not step.from_customer:
                yield from self._up_to("", "")
            if step.kind == "handoff":
                yield Handoff.model_validate(step.data)
            elif step.kind == "message" and not step.from_customer:
                yield Message.of(step)
        self.steps = len(steps)
        if draft and draft.index == self.replies:
            yield from self._up_to(draft.author, draft.text)

    def _up_to(self, author: str, text: str) -> Iterator[Event]:
        if not text.startswith(self.text):
            self.text = ""
            yield Reset()
        if more := text.removeprefix(self.text):
            self.text = text
            yield Delta(author=author, text=more)


async def messages(
    db: Database, watch: Watch, thread: Thread, after: int, must_stop: Callable[[], bool]
) -> AsyncGenerator[Message | None]:
    """Those after `after`, and None after each quiet spell. It ends when the thread is deleted."""

    def read(tx: Tx) -> tuple[Thread | None, list[Step]]:
        return threads.find(tx, thread.id), journal.read(tx, thread.id, after=after, kinds=["message"], limit=200)

    with watch.on(thread.id, Watcher()) as watcher:
        while not must_stop():
            now, steps = await db.read(read)
            if not now or now.number != thread.number:
                return
            watcher.seq = now.seq
            for step in steps:
                after = step.seq
                yield Message.of(step)
            if len(steps) < 200:
                yield None
                await watcher.wait(QUIET_SECONDS)
