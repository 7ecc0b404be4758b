"""Tells a write that failed from one whose answer was lost, and which may therefore have happened.

An error is judged by its type and by the status that it carries, and never by its name or its text.
"""

import re
import sys
from collections.abc import Iterable
from typing import Any

from deskgraph.tools.tool import OutcomeUnknown, ToolError

# A gateway answers with one of these when the server behind it has not. The last two are Cloudflare's.
_GATEWAY_STATUSES = (502, 504, 520, 524)
_STATUS_PATHS = ("status_code", "status", "code", "errcode", "http_status", "response.status_code", "response.status")
# SQLSTATE's class 08 is about connections. These two of its codes mean that none was made.
_NOT_CONNECTED_STATES = ("08001", "08004")
_SERVER_GONE_STATES = ("57P01", "57P02", "40003")
_MYSQL_GONE_CODES = (2006, 2013, 2055)
_GRPC_LOST_CODES = ("DEADLINE_EXCEEDED", "UNAVAILABLE", "CANCELLED")

# Each table lists classes by their module. A module that is not imported cannot have raised anything.
Classes = dict[str, str]
_HTTPX_FAMILY = ("httpx", "httpx2", "httpcore", "httpcore2")

# The request was on its way when these were raised.
_BROKEN_OFF: Classes = {
    "builtins": "ConnectionResetError ConnectionAbortedError BrokenPipeError",
    "asyncio": "IncompleteReadError",
    "http.client": "IncompleteRead BadStatusLine",
    "smtplib": "SMTPServerDisconnected",
    "ssl": "SSLEOFError",
    "subprocess": "TimeoutExpired",
    "aiohttp": "ServerDisconnectedError ClientPayloadError SocketTimeoutError",
    "botocore.exceptions": "ReadTimeoutError ConnectionClosedError ResponseStreamingError",
    "requests.exceptions": "ReadTimeout ChunkedEncodingError",
    "urllib3.exceptions": "ReadTimeoutError ProtocolError",
    "websockets.exceptions": "ConnectionClosed",
    **dict.fromkeys(_HTTPX_FAMILY, "ReadTimeout WriteTimeout ReadError WriteError RemoteProtocolError"),
}
# These do not say whether the request was sent. Only a time-out in connecting, beside them, shows that it was not.
_OUT_OF_TIME: Classes = {
    "builtins": "TimeoutError",
    "asyncio": "CancelledError",
    "concurrent.futures": "CancelledError",
    "redis.exceptions": "TimeoutError",
    "requests.exceptions": "Timeout",
    **dict.fromkeys(_HTTPX_FAMILY, "TimeoutException"),
}
_OUT_OF_TIME_TO_CONNECT: Classes = {
    "aiohttp": "ConnectionTimeoutError",
    "botocore.exceptions": "ConnectTimeoutError",
    "psycopg.errors": "ConnectionTimeout",
    "psycopg_pool": "PoolTimeout",
    "requests.exceptions": "ConnectTimeout",
    **dict.fromkeys(_HTTPX_FAMILY, "ConnectTimeout PoolTimeout"),
}
# These wrap any trouble with a connection. Only an error from `_NEVER_CONNECTED` shows that nothing was sent.
_CONNECTION_TROUBLE: Classes = {
    "builtins": "ConnectionError",
    "aiohttp": "ClientConnectionError",
    "pymongo.errors": "AutoReconnect",
    "redis.exceptions": "ConnectionError",
    "requests.exceptions": "ConnectionError",
    **dict.fromkeys(("anthropic", "openai", "stripe"), "APIConnectionError"),
}
_NEVER_CONNECTED: Classes = {
    "builtins": "ConnectionRefusedError",
    "socket": "gaierror",
    "ssl": "SSLCertVerificationError",
    "aiohttp": "ClientConnectorError",
    "urllib3.exceptions": "NewConnectionError",
    **dict.fromkeys(_HTTPX_FAMILY, "ConnectError"),
}
_POSTGRES_TROUBLE: Classes = dict.fromkeys(("psycopg", "psycopg2"), "OperationalError")
_MYSQL_TROUBLE: Classes = dict.fromkeys(("pymysql", "MySQLdb", "mysql.connector"), "OperationalError InterfaceError")


def is_answer_lost(error: BaseException) -> bool:
    """Say whether an error means that a request may have been sent, and its answer never came."""
    if isinstance(error, ToolError):  # The desk's own errors say which they are.
        return isinstance(error, OutcomeUnknown)
    if type(error) is TimeoutError:  # This is the desk's own time-out, whatever the tool was doing at that moment.
        return True
    errors = _with_causes(error)
    if _has(errors, _BROKEN_OFF) or any(map(_reports_a_lost_answer, errors)):
        return True
    if _has(errors, _OUT_OF_TIME_TO_CONNECT):
        return False
    return _has(errors, _OUT_OF_TIME) or (_has(errors, _CONNECTION_TROUBLE) and not _has(errors, _NEVER_CONNECTED))


def _reports_a_lost_answer(error: BaseException) -> bool:
    return (
        isinstance(error, OutcomeUnknown)
        or _http_status(error) in _GATEWAY_STATUSES
        or _grpc_status(error) in _GRPC_LOST_CODES
        or _is_database_gone(error)
    )


def _http_status(error: BaseException) -> int | None:
    """Return the HTTP status that an error carries, wherever its library keeps it."""
    statuses = [_attribute(error, path) for path in _STATUS_PATHS]
    response = _attribute(error, "response")
    if isinstance(response, dict):  # This is botocore's form.
        statuses.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    if _has([error], {"urllib3.exceptions": "ResponseError"}):  # After its retries, urllib3 has it only in words.
        statuses += map(int, re.findall(r"\b\d{3}\b", str(error)))
    return next((status for status in statuses if isinstance(status, int) and 100 <= status < 600), None)


def _grpc_status(error: BaseException) -> str | None:
    code = _attribute(error, "code")
    return code().name if _has([error], {"grpc": "RpcError"}) and callable(code) else None


def _is_database_gone(error: BaseException) -> bool:
    """Say whether a connection to a database was lost, so that nobody knows whether its commit happened."""
    if _attribute(error, "connection_invalidated") is True:  # SQLAlchemy knows this for each of its drivers.
        return True
    if _has([error], _MYSQL_TROUBLE) and error.args and error.args[0] in _MYSQL_GONE_CODES:
        return True
    state = _attribute(error, "sqlstate") or _attribute(error, "pgcode")
    if isinstance(state, str):
        return state in _SERVER_GONE_STATES or (state.startswith("08") and state not in _NOT_CONNECTED_STATES)
    # With no state, the error is not the server's. psycopg gives it a `pgconn` when it could not connect at all.
    could_not_connect = _attribute(error, "pgconn") is not None or _has([error], _OUT_OF_TIME_TO_CONNECT)
    return _has([error], _POSTGRES_TROUBLE) and not could_not_connect


def _has(errors: Iterable[BaseException], table: Classes) -> bool:
    """Say whether any of the errors is of a class in the table."""
    named = (getattr(sys.modules.get(module), name, None) for module, names in table.items() for name in names.split())
    classes = tuple(each for each in named if isinstance(each, type))
    return any(isinstance(error, classes) for error in errors)


def _attribute(value: Any, path: str) -> Any:
    """Follow a dotted path of attributes. Returns None where one is missing, or is a property that fails."""
    try:
        for name in path.split("."):
            value = getattr(value, name)
    except Exception:
        return None
    return value


def _with_causes(error: BaseException) -> list[BaseException]:
    """Return the error and all that lie behind it: its causes, their causes, and the members of any group."""
    errors = [error]
    for current in errors:  # The list grows as it is walked.
        members = current.exceptions if isinstance(current, BaseExceptionGroup) else ()
        for other in (current.__cause__ or current.__context__, _attribute(current, "reason"), *members):
            if isinstance(other, BaseException) and other not in errors:
                errors.append(other)
    return errors
