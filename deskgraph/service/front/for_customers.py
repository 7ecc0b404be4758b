"""What the service does for customers, and for the company's back end on their behalf."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Mapping, Sequence
from functools import partial

from deskgraph.checkpoints import attachments as stored_files
from deskgraph.checkpoints import threads
from deskgraph.checkpoints.attachments import StoredFile
from deskgraph.core.errors import NotFound
from deskgraph.core.tasks import in_own_thread
from deskgraph.core.vocabulary import Json
from deskgraph.search.articles import Article
from deskgraph.service import (
    allowances,
    attaching,
    closing,
    customers,
    following,
    outbound,
    records,
    tokens,
    waiting,
)
from deskgraph.service.answers import Answer, Attachment, ChatStatus, Message
from deskgraph.service.customers import Accepted, ButtonPress, Incoming, TokenHolder
from deskgraph.service.front.base import ServiceBase
from deskgraph.service.inputs import checked_id, checked_name, checked_new_id
from deskgraph.service.uploads import read_upload


class ForCustomers(ServiceBase):
    """Messages, confirmations, files and tokens."""

    async def chat(
        self,
        thread_id: str,
        text: str,
        *,
        message_id: str | None = None,
        customer_id: str | None = None,
        context: Json | None = None,
        attachments: Sequence[str] = (),
    ) -> Answer:
        """Run one turn. It finishes even if this call is cancelled, and a repeated `message_id` is not run again."""
        incoming = Incoming(thread_id, text, message_id, customer_id, context=context, attachments=attachments)
        return await self.answer(await self.accept(incoming))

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
        return await self._db.write(tokens.new_token, checked_id(thread_id), only_if_anonymous, self.desk.settings)

    async def new_return_key(self, thread_id: str) -> str:
        """Make the key with which an anonymous thread's visitor can get a token again, after a long time away."""
        return await self._db.write(tokens.new_return_key, checked_id(thread_id), self.desk.settings)

    async def token_on_return(self, thread_id: str, return_key: str) -> str:
        """Make a token for the visitor who has this key."""
        return await self._db.write(tokens.token_on_return, checked_id(thread_id), return_key, self.desk.settings)

    async def sign_out(self, thread_id: str, token: str | None = None) -> None:
        """Revoke one of a thread's tokens, or all of them."""
        await self._db.write(tokens.sign_out, checked_id(thread_id), token)
        self._watch.changed(thread_id)

    async def send(
        self,
        thread_id: str,
        text: str,
        *,
        message_id: str | None = None,
        customer_id: str | None = None,
        to: str | None = None,
        subject: str | None = None,
        attachments: Sequence[str] = (),
    ) -> Message:
        """Write to a customer first, as the thread's agent, with no model. `to` is an e-mail address."""
        outgoing = outbound.Outgoing(thread_id, text, message_id, customer_id, to, subject, attachments)
        stored = await self._db.write(outbound.write_first, outgoing, outgoing.as_step(self.desk), self.desk)
        self._watch.changed(thread_id)
        return Message.of(stored)

    async def withdraw(self, thread_id: str, *, sender: TokenHolder | None = None) -> ChatStatus:
        """Take back the customer's request for a person. The agent then answers what they wrote during the wait."""
        await self._begin_turn(waiting.withdraw, checked_id(thread_id), sender, self.desk)
        return await self.chat_status(thread_id)

    async def restart(self, thread_id: str) -> ChatStatus:
        """Close the customer's conversation, and mark where their next one begins."""
        await self._db.write(closing.restart, checked_id(thread_id), self.desk)
        self._watch.changed(thread_id)
        await self._versions.forget(thread_id)
        return await self.chat_status(thread_id)

    async def upload(
        self, thread_id: str, name: str, data: bytes, *, create: bool = True, sender: TokenHolder | None = None
    ) -> Attachment:
        """Store a file, for a message to name by its `id`. One that no message names is deleted after a day."""
        checked_new_id(thread_id)
        settings = self.desk.settings
        if sender:  # It is counted first, since looking into a file is the costly part.
            await self._db.write(allowances.charge_upload, sender.address, thread_id, len(data), settings.limits)
        async with self._reading_files:
            file = await in_own_thread(partial(read_upload, name, data, settings.masking))
        await self._db.write(attaching.store_upload, thread_id, file, create, self.desk)
        return Attachment(id=file.id, name=file.name, type=file.type, size=len(data), picture=bool(file.preview))

    async def attachment(self, thread_id: str, file_id: str) -> StoredFile:
        """Return one of a thread's files."""
        return await self._db.read(stored_files.get, checked_id(thread_id), checked_name("An attachment's id", file_id))

    async def chat_status(self, thread_id: str) -> ChatStatus:
        """Return where a thread stands, as far as its customer may know."""
        checked_id(thread_id)
        return await self._db.read(lambda tx: following.chat_status(tx, threads.get(tx, thread_id)))

    async def messages(self, thread_id: str, *, after: int = 0, limit: int = 1000) -> list[Message]:
        """Return what the customer wrote and saw, oldest first."""
        return await self._db.read(records.messages, checked_id(thread_id), after, limit)

    async def live_messages(self, thread_id: str, after: int) -> AsyncGenerator[Message | ChatStatus | None]:
        """Return a stream of the thread's messages and statuses, which goes on with new ones as they arrive."""
        thread = await self._db.read(threads.get, checked_id(thread_id))
        return following.messages(self._db, self._watch, thread, after, lambda: self.is_stopping)

    async def rate(self, thread_id: str, seq: int, rating: str) -> None:
        """Store the customer's rating of a reply."""
        await self._db.write(customers.rate, checked_id(thread_id), seq, rating)

    async def article(self, path: str, *, for_staff: bool = False, thread_id: str | None = None) -> Article:
        """Return a help article, by the `path` that a reply's source gives. Only staff get an internal one.

        It is looked for on the desk that serves `thread_id`, or else on the main desk and then on its canary.
        """
        version = self._versions.current
        if thread_id:
            runtimes = [version.for_variant((await self._db.read(threads.get, thread_id)).serving_variant)]
        else:
            runtimes = version.runtimes
        for runtime in runtimes:
            if found := await asyncio.to_thread(runtime.help_centre.article, path, for_staff=for_staff):
                return found
        raise NotFound(f"There is no article {path[:200]!a}. It may have been moved or removed.")

    async def receive(self, channel_name: str, headers: Mapping[str, str], body: bytes) -> bool:
        """Store what another service has posted, and return whether it was for the desk. Replies go by the outbox."""
        channels = self._upkeep.post_room.channels
        if channel_name not in channels:
            raise NotFound(f"This desk has no [{channel_name}] table in its desk.toml.")
        arrival = channels[channel_name].receive(headers, body)
        if arrival:
            await self._admit(arrival)
        return arrival is not None
