"""Ways to run deskgraph in a test: the HTTP app in a thread, and the command in this process or its own."""

import asyncio
import json
import os
import random
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import uvicorn

from deskgraph import Service, create_app

KEY = "a-key-for-the-tests-0123456789"
_TLS = httpx.create_ssl_context()  # slow to make, so every client shares it


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def wait_until(condition, seconds=20):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


async def until(condition, seconds=20):
    """The same, without blocking the event loop. The condition may be async."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if asyncio.iscoroutine(value) else value:
                return value
            await asyncio.sleep(0.02)


def free_port():
    """A port that stays free until the test uses it.

    Each worker has ports of its own, and all are below those that the system gives to other sockets.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    while True:
        port = random.randrange(20_000 + worker, 32_000, workers)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def _client(port, key):
    headers = bearer(key) if key else {}
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=30, trust_env=False, verify=_TLS)


@contextmanager
def serving(desk=None, key=KEY, **options):
    """The real app on a real port. Yields an HTTP client that sends the key."""
    port = free_port()
    with running_app(create_app(Service(desk, **options), key), port), _client(port, key) as client:
        yield client


@contextmanager
def running_app(app, port):
    """Any ASGI app, served from a thread of its own."""
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started or not thread.is_alive(), 120)
    assert server.started
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(30)


@contextmanager
def process(*arguments):
    """`deskgraph serve` in a process of its own, with no key. Yields it and a client."""
    port = free_port()
    server = subprocess.Popen([sys.executable, "-m", "deskgraph", "serve", "--port", str(port), *arguments])

    def ready():
        assert server.poll() is None
        try:
            return client.get("/healthz").is_success
        except httpx.TransportError:
            return False

    try:
        with _client(port, None) as client:
            wait_until(ready, 120)
            yield server, client
    finally:
        server.kill()
        server.wait()


def events(response):
    """The name and data of each server-sent event."""
    name = None
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)


async def crash(service):
    """Stop a service as a SIGKILL would: it stores nothing more, and releases no lease. Then let its leases lapse."""
    tasks = [*service._upkeep._chores._tasks, *service._runner._tasks.values()]
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await lapse_leases(service)
    await service.__aexit__()


async def lapse_leases(service):
    await service._db.write(lambda tx: tx.run("UPDATE leases SET expires_at = 0"))
