"""What the service does for operators."""

from collections.abc import Sequence

from deskgraph.checkpoints import threads
from deskgraph.core.steps import DecisionStep, MessageStep
from deskgraph.graphs import notes
from deskgraph.runtime import jobs
from deskgraph.service import closing, operators, records
from deskgraph.service.answers import Answer
from deskgraph.service.front.base import ServiceBase
from deskgraph.service.inputs import checked_id, checked_message_id, checked_name, checked_text
from deskgraph.service.records import Listed, Summary
from deskgraph.service.suggestions import Suggestion, suggest_reply


class ForOperators(ServiceBase):
    """The inbox, and all that an operator can do to a thread."""

    async def inbox(self, limit: int = 200, *, queues: Sequence[str] = ()) -> list[Listed]:
        """List the threads that wait for a person or an approval, longest wait first. With `queues`, only theirs."""
        names = [checked_name("queue", name) for name in queues]
        return await self._db.read(records.inbox, limit, names, self.desk.settings)

    async def claim(self, thread_id: str, operator: str) -> Summary:
        """Give a thread to an operator. If an agent has it, a reply that is still being written is dropped."""
        return await self._act(operators.claim, thread_id, operator, self.desk)

    async def assign(
        self, thread_id: str, operator: str, *, queue: str | None = None, to: str | None = None
    ) -> Summary:
        """Move a thread to another queue, or give it to the colleague `to`."""
        colleague = None if to is None else checked_name('"to"', to)
        return await self._act(operators.assign, thread_id, operator, queue, colleague, self.desk)

    async def reply(
        self,
        thread_id: str,
        operator: str,
        text: str,
        *,
        message_id: str | None = None,
        attachments: Sequence[str] = (),
    ) -> Summary:
        """Write to the customer, on a thread that the operator holds. A repeated `message_id` is stored once."""
        text = checked_text(text, self.desk, has_files=bool(attachments))
        step = MessageStep(role="operator", author=operator, text=text, message_id=checked_message_id(message_id))
        return await self._act(operators.reply, thread_id, operator, step, attachments)

    async def release(self, thread_id: str, operator: str, to: str | None = None, *, answer: bool = False) -> Summary:
        """Hand a thread to an agent. With `answer`, it at once answers what the customer wrote since the last reply."""
        checked_name("operator", operator)
        await self._begin_turn(operators.release, checked_id(thread_id), operator, to, answer, self.desk)
        return Summary.of(await self._db.read(threads.get, thread_id))

    async def unclaim(self, thread_id: str, operator: str) -> Summary:
        """Put a thread back in the inbox, in the place that it had."""
        return await self._act(operators.unclaim, thread_id, operator)

    async def close(self, thread_id: str, operator: str, *, tell: bool = False) -> Summary:
        """Close a thread, declining its approvals. With `tell`, the customer gets a notice of it."""
        closed = await self._act(closing.close, thread_id, operator, self.desk, tell=tell)
        await self._versions.forget(thread_id)
        return closed

    async def reopen(self, thread_id: str, operator: str) -> Summary:
        """Undo a close."""
        return await self._act(closing.reopen, thread_id, operator, self.desk)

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

    async def comment(self, thread_id: str, operator: str, text: str, *, message_id: str | None = None) -> Summary:
        """Store a private note, which only operators see. A repeated `message_id` is stored once."""
        text = checked_text(text, self.desk)
        return await self._act(operators.comment, thread_id, operator, text, checked_message_id(message_id))

    async def write_note(self, thread_id: str, operator: str, key: str, text: str, version: int) -> Summary:
        """Store a case note, which agents read too, in place of the `version` that the operator saw."""
        note = notes.next_version(key, text, version, checked_name("operator", operator), self.desk.settings)
        return Summary.of(await self._db.write(operators.write_note, checked_id(thread_id), note))

    async def correct(self, thread_id: str, operator: str, seq: int, team: str | None) -> Summary:
        """Teach the router which team a customer's message should have gone to. None withdraws the correction."""
        corrected = await self._act(operators.correct, thread_id, operator, seq, team, self.desk)
        await self._upkeep.learn_corrections()
        return corrected

    async def suggest(self, thread_id: str) -> Suggestion:
        """Draft a reply for an operator to edit."""
        async with self.runtime_of(thread_id) as runtime:
            state = await self._db.read(jobs.state_of, thread_id)
            return await suggest_reply(runtime, thread_id, state, self.picture_reader(thread_id))
