"""The `[email]` table, and the two servers that it names."""

from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, PositiveInt

from deskgraph.core import env
from deskgraph.core.errors import BadInput
from deskgraph.core.hosts import is_loopback
from deskgraph.desk.schema import Table, Text
from deskgraph.service.inputs import is_email

TABLE = "email"
_PORTS = {"imap": 143, "imaps": 993, "smtp": 587, "smtps": 465}


def _check_address(address: str) -> str:
    if not is_email(address.strip()):
        raise ValueError('it must be one bare address, such as "help@example.com".')
    return address.strip()


class EmailSettings(Table):
    """The `[email]` table."""

    address: Annotated[str, AfterValidator(_check_address)]
    imap: Text
    smtp: Text
    answers_per_day: PositiveInt = 20  # For one address. It ends a loop with a robot that does not say it is one.


@dataclass(frozen=True)
class MailServer:
    """Where a server is, and how to sign in there."""

    host: str
    port: int
    is_tls: bool  # TLS from the start. Otherwise the connection is upgraded with STARTTLS.
    user: str
    password: str = field(repr=False)
    folder: str

    @property
    def is_on_this_machine(self) -> bool:
        """Say whether the server is reached without a network, so that a password needs no TLS."""
        return is_loopback(self.host)


def read_server(setting: str, protocol: str) -> MailServer:
    """Read a server's URL. Raises `BadInput`, which never quotes it."""
    # The URL is taken apart before its variables are filled in, so that a password may hold any character.
    is_one_variable = env.REFERENCE.fullmatch(setting.strip())
    url = env.expand(setting.strip(), TABLE) if is_one_variable else setting.strip()

    def filled(part: str | None) -> str:
        return unquote(part or "") if is_one_variable else env.expand(unquote(part or ""), TABLE)

    try:
        parts = urlsplit(url)
        place = urlsplit(f"//{filled(parts.netloc.rpartition('@')[2])}")
        if parts.scheme not in (protocol, f"{protocol}s") or not place.hostname:
            raise ValueError
        port = place.port or _PORTS[parts.scheme]
    except ValueError:
        example = f"{protocol}s://user:${{MAIL_PASSWORD}}@mail.example.com"
        raise BadInput(f'[{TABLE}] in desk.toml: "{protocol}" must be a URL such as {example}.') from None
    if protocol == "imap" and not (parts.username and parts.password):
        raise BadInput(f'[{TABLE}] in desk.toml: "imap" needs a user and a password, as in user:${{MAIL_PASSWORD}}@.')
    folder = filled(parts.path.strip("/")) or "INBOX"
    return MailServer(
        place.hostname, port, parts.scheme != protocol, filled(parts.username), filled(parts.password), folder
    )
