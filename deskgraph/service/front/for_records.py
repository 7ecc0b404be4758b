"""What the service does with stored threads, and with all that is known of a customer."""

from deskgraph.checkpoints import indexer, instructions, journal, search, threads
from deskgraph.core.errors import BadInput
from deskgraph.core.filters import Filter
from deskgraph.core.prompt_marks import Instructions
from deskgraph.core.steps import DeskStep, Step
from deskgraph.service import erasure, memory, records, storage
from deskgraph.service.front.base import ServiceBase
from deskgraph.service.inputs import checked_id, checked_name
from deskgraph.service.records import Details, Summary

MAX_SEARCH_CHARS = 500


class ForRecords(ServiceBase):
    """Reading, searching, copying and deleting."""

    async def thread(self, thread_id: str) -> Details:
        """Return who has a thread, why, and what it has cost."""
        return await self._db.read(records.details, checked_id(thread_id), self.desk)

    async def summary(self, thread_id: str) -> Summary:
        """Return where a thread stands, without reading its steps."""
        return Summary.of(await self._db.read(threads.get, checked_id(thread_id)))

    async def steps(self, thread_id: str, after: int = 0) -> list[Step]:
        """Return a thread's journal, oldest first."""
        return await self._db.read(records.steps, checked_id(thread_id), after)

    async def instructions_for(self, step: Step) -> Instructions | None:
        """Return the desk's part of a model call's prompt, if it was kept."""
        return next(iter(await self._db.read(instructions.named_by, [step])), None)

    async def last_desk_name(self, thread_id: str) -> str | None:
        """Return the name of the desk that last ran a turn on this thread, if any has."""
        desks = await self._db.read(journal.read_kind, checked_id(thread_id), DeskStep)
        return desks[-1].name if desks else None

    async def search(self, wanted: Filter, limit: int = 50, before: int | None = None) -> list[Summary]:
        """Find threads, newest first. `before` is the `number` of the last thread of the page before."""
        if len(wanted.text or "") > MAX_SEARCH_CHARS:
            raise BadInput(f"A search has at most {MAX_SEARCH_CHARS} characters. Choose a few of its words.")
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
