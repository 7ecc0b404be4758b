"""Which errors leave a write in doubt. Real clients raise them here, against servers on loopback."""

import os
import socket
import threading
import urllib.error
import urllib.request
import xmlrpc.client
from contextlib import contextmanager, suppress

import httpx
import psycopg
import psycopg_pool
import pytest
import requests
import sqlalchemy
from botocore.exceptions import ClientError
from urllib3.exceptions import MaxRetryError, ResponseError

from deskgraph import OutcomeUnknown
from deskgraph.desk.settings import Settings
from deskgraph.tools.functions import as_tool
from deskgraph.tools.running import run_write
from deskgraph.tools.tool import CallContext

from support.running import free_port


async def is_in_doubt(action):
    def pay() -> str:
        """Pay."""
        if isinstance(action, BaseException):
            raise action
        action()

    result = await run_write(as_tool("pay", pay), {}, CallContext("t"), Settings(name="D", default_agent="a"))
    assert result.error
    return result.unknown


def wrapped(cause):
    error = RuntimeError("payment failed")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "in_doubt"),
    [
        (OutcomeUnknown(), True),
        (wrapped(OutcomeUnknown("The bank went quiet.")), True),
        (wrapped(TimeoutError("read")), True),
        (ExceptionGroup("both", [ValueError(), ConnectionResetError()]), True),
        (ClientError({"ResponseMetadata": {"HTTPStatusCode": 504}}, "Invoke"), True),
        (ClientError({"ResponseMetadata": {"HTTPStatusCode": 400}}, "Invoke"), False),
        (type("OrderAlreadyCancelled", (Exception,), {})(), False),
        (type("ConnectionPlanTimeoutExceeded", (Exception,), {"exceptions": 3})(), False),
        (xmlrpc.client.ProtocolError("erp", 504, "Gateway Timeout", {}), True),
        (wrapped(MaxRetryError(None, "/pay", ResponseError("too many 504 error responses"))), True),
        (wrapped(MaxRetryError(None, "/pay", ResponseError("too many 429 error responses"))), False),
        (psycopg_pool.PoolTimeout(), False),
        (ValueError("504 Gateway Timeout"), False),
        (wrapped(httpx.ConnectTimeout("")), False),
    ],
)
async def test_an_error_is_judged_by_its_type_and_status(error, in_doubt):
    assert await is_in_doubt(error) is in_doubt


@contextmanager
def server_that_answers(answer):
    """Yields a URL. With None, nothing listens there."""
    if answer is None:
        yield f"http://127.0.0.1:{free_port()}"
        return

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65_536)
            connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


CLIENTS = {
    "urllib": lambda url: urllib.request.urlopen(url, b"").read(),
    "requests": lambda url: requests.post(url).raise_for_status(),
    "httpx": lambda url: httpx.post(url).raise_for_status(),
}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("answer", "in_doubt"),
    [
        (b"HTTP/1.1 504 Late\r\nContent-Length: 0\r\n\r\n", True),
        (b"HTTP/1.1 502 Bad\r\nContent-Length: 0\r\n\r\n", True),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", True),
        (b"", True),
        (b"HTTP/1.1 409 No\r\nContent-Length: 0\r\n\r\n", False),
        (None, False),
    ],
    ids=["504", "502", "cut", "dropped", "409", "refused"],
)
async def test_each_http_client_is_understood(client, answer, in_doubt):
    os.environ["no_proxy"] = "127.0.0.1"
    with server_that_answers(answer) as url:
        assert await is_in_doubt(lambda: CLIENTS[client](url)) is in_doubt


@pytest.mark.parametrize(
    ("statement", "in_doubt"), [("SELECT pg_terminate_backend(pg_backend_pid())", True), ("SELECT 1 / 0", False)]
)
async def test_a_database_that_goes_away_leaves_a_doubt_and_its_refusal_does_not(postgres, statement, in_doubt):
    engine = sqlalchemy.create_engine(postgres.replace("postgresql:", "postgresql+psycopg:"))
    with psycopg.connect(postgres) as plain, engine.connect() as through_orm:
        assert await is_in_doubt(lambda: plain.execute(statement)) is in_doubt
        assert await is_in_doubt(lambda: through_orm.exec_driver_sql(statement)) is in_doubt
    engine.dispose()


async def test_a_database_that_was_never_reached_leaves_no_doubt():
    assert not await is_in_doubt(lambda: psycopg.connect(host="127.0.0.1", port=free_port()))
