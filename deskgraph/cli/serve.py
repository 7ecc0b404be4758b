"""`deskgraph serve`: checks all that can go wrong at the start, and then runs the HTTP service."""

import argparse
import asyncio
import errno
import gc
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from deskgraph.api.app import create_app
from deskgraph.core import env, logs
from deskgraph.core.errors import BadInput
from deskgraph.core.hosts import is_loopback
from deskgraph.service.front.base import DRAIN_SECONDS
from deskgraph.service.service import Service

MIN_KEY_CHARS = 16


def serve(args: argparse.Namespace) -> None:
    """Run the HTTP service until it is stopped."""
    key = env.variable("DESKGRAPH_API_KEY")
    if not is_loopback(args.host) and len(key) < MIN_KEY_CHARS:
        raise BadInput(f"To listen on {args.host}, set DESKGRAPH_API_KEY to a secret of {MIN_KEY_CHARS}+ characters.")
    port = free_port(args.host, args.port)
    service = asyncio.run(_try_out(args.desk))
    os.environ["DESKGRAPH_DESK"] = str(service.desk.folder)  # The workers load the desk from there.

    address = f"http://[{args.host}]:{port}" if ":" in args.host else f"http://{args.host}:{port}"
    engine = service.answered_by if service.chat_model else f"{service.answered_by} (set LLM_MODEL for a chat model)"
    print(f"{service.desk.settings.name}, answered by {engine}", file=sys.stderr)
    print(f"  Chat     {address}/\n  Console  {address}/console\n  API      {address}/docs", file=sys.stderr)
    logs.set_up(serving=True)
    del service  # The worker opens its own, so this one's indexes need not stay in memory.
    uvicorn.run(
        f"{__name__}:worker",
        factory=True,
        host=args.host,
        port=port,
        workers=args.workers,
        backlog=4096,
        log_config=None,
        access_log=False,  # A search's address holds customers' words.
        timeout_keep_alive=75,  # This is longer than a load balancer's, so that it never reuses a closed connection.
        timeout_graceful_shutdown=int(DRAIN_SECONDS) + 2,
        timeout_worker_healthcheck=10,  # If a worker dies during a check, none is restarted until this has passed.
    )


def worker() -> FastAPI:
    """Make the application for one worker process. Uvicorn calls this."""
    logs.set_up(serving=True)
    _allow_many_connections()
    app = create_app(Service())
    gc.freeze()  # The collector need never walk the imported modules again.
    return app


async def _try_out(desk: Path) -> Service:
    """Open the desk before the workers do, so that a mistake is reported once and the articles are indexed once."""
    async with Service(desk, background=False) as service:
        service.check_channels()
        await service.warm()
    return service


def free_port(host: str, port: int) -> int:
    """Check that a port can be listened on, and return it. For port 0, the system chooses one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadInput(f"Port {port} is in use. Stop what is using it, or choose another with --port.") from None
        cause = (error.strerror or "").partition(" (")[0]  # Python adds the address in brackets.
        raise BadInput(f"Cannot listen on {host}:{port}: {cause}.") from None


def _allow_many_connections() -> None:
    """Raise the limit on open files. A conversation in progress holds two connections, and the usual limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
