"""The tables of `desk.toml` that say where tools come from and what they may do."""

import re
import shlex
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from deskgraph.desk.schema import Names, Table

RuleName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# A host's name, which may start with "*.", or an IPv6 address in brackets, and then an optional port.
_HOST = re.compile(r"(?:(\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::[1-9]\d{0,4})?")


class ToolSettings(Table):
    """One `[tools.NAME]` table."""

    writes: bool | None = None  # Unless this is stated, the tool's source decides.
    # A text is the name of a rule: a function in tools.py that judges each call.
    check: RuleName | None = None
    confirm: bool = False
    approval: bool | str = False
    identifies: bool = False
    cache: Annotated[float, Field(ge=0)] = 0

    @property
    def may_wait(self) -> bool:
        """Say whether a call may have to wait for a yes, which makes the tool a write."""
        return bool(self.confirm or self.approval)

    @property
    def rule_names(self) -> dict[str, str]:
        """Return the names of the tool's rules, by the setting that names each."""
        named = {"check": self.check, "approval": self.approval}
        return {setting: name for setting, name in named.items() if isinstance(name, str)}

    @field_validator("approval", mode="before")
    @classmethod
    def _is_a_flag_or_a_rule(cls, given: Any) -> bool | str:
        with suppress(ValidationError):
            return TypeAdapter(bool).validate_python(given)
        if not (isinstance(given, str) and given.strip()):
            raise ValueError(f"it is true, false or the name of a function in tools.py, not {given!r:.60}.")
        return given.strip()

    @model_validator(mode="after")
    def _only_reads_are_cached(self) -> Self:
        if self.cache and (self.writes or self.may_wait):
            raise ValueError('only a read can have a "cache", and this tool writes.', "cache")
        return self


class McpSettings(Table):
    """One `[mcp.NAME]` table: a server to start, or one to call. Any value may hold a `${NAME}`."""

    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, str] = Field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = Field(default_factory=dict)
    connect_timeout: PositiveFloat = 20

    @field_validator("command", mode="before")
    @classmethod
    def _may_be_one_line(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('a server needs either a "command" or a "url".')
        if self.url and (self.env or self.args):
            raise ValueError('"env" and "args" go with a "command". Give a "url" its secrets in "headers".')
        if self.command and self.headers:
            raise ValueError('"headers" go with a "url". Give a "command" its secrets in "env".', "headers")
        return self


class BrowserSettings(Table):
    """The `[browser]` table."""

    hosts: Names
    chromium: str = ""
    sandbox: bool = True
    storage_state: str = ""
    max_pages: PositiveInt = 8
    idle_timeout: PositiveFloat = 1800

    @field_validator("hosts")
    @classmethod
    def _are_hosts(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        hosts = tuple(host.strip().lower() for host in given)
        for host in hosts or [""]:
            if not _HOST.fullmatch(host):
                raise ValueError(f'"{host}" is not a host such as "example.com", "*.example.com" or "localhost:8080".')
        return hosts
