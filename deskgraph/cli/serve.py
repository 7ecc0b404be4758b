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
from deskgraph.api.guards import is_loopback
from deskgraph.core import env, logs
from deskgraph.core.errors import BadInput
from deskgraph.service.service import DRAIN_SECONDS, Service

MIN_KEY_CHARS = 16


def serve(args: argparse.Namespace) -> None:
    key = env.variable("DESKGRAPH_API_KEY")
    if not is_loopback(args.host) and len(key) < MIN_KEY_CHARS:
        raise BadInput(f"To listen on {args.host}, set DESKGRAPH_API_KEY to a secret of {MIN_KEY_CHARS}+ characters.")
    port = free_port(args.host, args.port)
    service = asyncio.run(_try_out(args.desk))
    os.environ["DESKGRAPH_DESK"] = str(service.desk.folder)  # for the workers

    address = f"http://[{args.host}]:{port}" if ":" in args.host else f"http://{args.host}:{port}"
    engine = service.chat_model or "the built-in engine (set LLM_MODEL for a chat model)"
    print(f"{service.desk.settings.name}, answered by {engine}", file=sys.stderr)
    print(f"  Chat     {address}/\n  Console  {address}/console\n  API      {address}/docs", file=sys.stderr)
    logs.set_up(serving=True)
    del service
    uvicorn.run(
        f"{__name__}:worker",
        factory=True,
        host=args.host,
        port=port,
        workers=args.workers,
        backlog=4096,
        log_config=None,
        access_log=False,  # a search's address holds customers' words
        timeout_keep_alive=75,  # longer than a load balancer's, which would otherwise reuse a closed connection
        timeout_graceful_shutdown=int(DRAIN_SECONDS) + 2,
        timeout_worker_healthcheck=10,  # if a worker dies during a check, none is restarted until this has passed
    )


def worker() -> FastAPI:
    logs.set_up(serving=True)
    _allow_many_connections()
    app = create_app(Service())
    gc.freeze()  # the collector need never walk the imported modules again
    return app


async def _try_out(desk: Path) -> Service:
    """A mistake is reported once, in a sentence, and the workers find the articles indexed."""
    async with Service(desk, background=False) as service:
        service.check_channels()
        await service.warm()
    return service


def free_port(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BadInput(f"Port {port} is in use. Stop what is using it, or choose another with --port.") from None
        raise BadInput(f"Cannot listen on {host}:{port}: {(error.strerror or '').split(' (')[0]}.") from None


def _allow_many_connections() -> None:
    """A conversation in progress holds two, and the usual limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
