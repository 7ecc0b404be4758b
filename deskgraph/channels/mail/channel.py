"""The e-mail channel: it collects from the mailbox, and sends one mail for each turn."""

import asyncio
import json
import secrets
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from deskgraph.channels.mail import writing
from deskgraph.channels.mail.settings import TABLE, EmailSettings, MailServer, read_server
from deskgraph.checkpoints import attachments, journal, leases, mails, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.checkpoints.mails import KnownMail
from deskgraph.checkpoints.outbox import Parcel
from deskgraph.checkpoints.threads import Thread
from deskgraph.core.steps import AddressStep, MessageStep, Step
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import Desk
from deskgraph.service.channel import Channel, Door, Failure
from deskgraph.service.waiting import report_undelivered

if TYPE_CHECKING:
    from deskgraph.channels.mail.collector import Collector


class Email(Channel):
    """A mailbox that the desk reads and answers."""

    table_type = EmailSettings
    longest_wait = 600
    timeout = 300  # A mail may carry many files.
    collects_every = 2
    name = TABLE

    def __init__(self, settings: EmailSettings, desk: Desk) -> None:
        self._settings = settings
        self._desk = desk

    @classmethod
    def from_table(cls, table: EmailSettings, desk: Desk) -> list[Self]:
        return [cls(table, desk)]

    def check_secrets(self) -> None:
        _ = self._smtp, self._collector

    async def collect(self, door: Door) -> None:
        await self._collector.collect(door)

    def payloads(self, tx: Tx, thread: Thread, step: Step) -> list[Json]:
        if not (thread.email and writing.is_mailed(step)):
            return []
        starts_the_mail = writing.messages_of_turn(tx, thread.id, step.turn)[0].seq == step.seq
        if not starts_the_mail or step.seq < next(journal.backwards(tx, thread.id, AddressStep)).seq:
            return []
        cause = journal.at(tx, thread.id, step.turn)
        if isinstance(cause, MessageStep) and cause.envelope and cause.envelope.get("capped"):
            return []
        domain = writing.with_ascii_domain(self._settings.address).rpartition("@")[2]
        message_id = f"<{secrets.token_hex(12)}@{domain}>"
        mails.add(tx, KnownMail(message_id, thread.id, step.turn, is_ours=True))
        return [{"turn": step.turn, "message_id": message_id}]

    def prepare(self, tx: Tx, parcel: Parcel) -> Parcel | None:
        """Put all of a turn's messages into one mail, once the turn has ended."""
        stored = json.loads(parcel.payload)
        thread = threads.find(tx, parcel.thread_id)
        if not thread or stored["turn"] in leases.queued(tx, thread.id):
            return None
        messages = writing.messages_of_turn(tx, thread.id, stored["turn"])
        files = [attachments.get(tx, thread.id, file["id"]) for message in messages for file in message.attachments]
        outgoing = writing.gather(tx, thread, stored["message_id"], messages)
        return replace(parcel, payload=outgoing.model_dump_json(), files=files)

    async def deliver(self, parcel: Parcel) -> Failure | None:
        import aiosmtplib

        outgoing = writing.OutgoingMail.model_validate_json(parcel.payload)
        server = self._smtp
        # A password never crosses a network without TLS. Otherwise, TLS is used if the server offers it.
        needs_tls = bool(server.password) and not server.is_on_this_machine
        try:
            sender = writing.with_ascii_domain(self._settings.address)
            outgoing.to = writing.with_ascii_domain(outgoing.to)
            mail = await asyncio.to_thread(writing.compose, outgoing, parcel.files, self._desk.settings.name, sender)
            await aiosmtplib.send(
                mail,
                sender=sender,
                recipients=[outgoing.to],
                mail_options=[] if f"{sender}{outgoing.to}".isascii() else ["SMTPUTF8"],
                hostname=server.host,
                port=server.port,
                username=server.user or None,
                password=server.password or None,
                use_tls=server.is_tls,
                start_tls=False if server.is_tls else (needs_tls or None),
                validate_certs=server.is_tls or not server.is_on_this_machine,  # A local relay signs its own.
            )
        except aiosmtplib.SMTPRecipientsRefused as error:
            code = error.recipients[0].code
            return Failure(f"SMTP {code}", is_refusal=code >= 500)
        except aiosmtplib.SMTPResponseException as error:
            # Any other code is about our own account, which an administrator can mend while the mail waits.
            is_refusal = isinstance(error, aiosmtplib.SMTPDataError) and error.code >= 500
            return Failure(f"{type(error).__name__} {error.code}", is_refusal=is_refusal)
        except Exception as error:
            is_refusal = isinstance(error, ValueError | aiosmtplib.SMTPNotSupported) and not isinstance(error, OSError)
            # These two say what the server lacks, such as STARTTLS. The text of any other may quote the address.
            is_plain = type(error) in (aiosmtplib.SMTPException, aiosmtplib.SMTPNotSupported)
            return Failure(str(error) if is_plain else type(error).__name__, is_refusal=is_refusal)
        return None

    def give_up(self, tx: Tx, parcel: Parcel, cause: str) -> None:
        report_undelivered(tx, parcel.thread_id, f"An e-mail to the customer could not be sent ({cause}).", self._desk)

    async def close(self) -> None:
        self._collector.disconnect()

    @cached_property
    def _smtp(self) -> MailServer:
        return read_server(self._settings.smtp, "smtp")

    @cached_property
    def _collector(self) -> "Collector":
        from deskgraph.channels.mail.collector import Collector  # A desk with no mailbox needs none of its libraries.

        return Collector(read_server(self._settings.imap, "imap"), self._settings, self._desk)
