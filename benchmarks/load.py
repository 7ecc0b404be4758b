"""Sends a thousand conversations through one worker, against a model that takes a second for each of two calls.

python benchmarks/load.py [CONVERSATIONS]
"""

import asyncio
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from endpoint import REPLY, endpoint, free_port, listening, question
from order_desk import write_desk

MODEL_SECONDS = 2  # A turn is a tool call and a reply.
TURNS = 2


async def turn(port: int, thread: str, number: int) -> float | None:
    """Take a turn, and return its seconds, or None if it failed.

    It uses a bare socket, so that the client leaves the CPU to the server.
    """
    started = time.monotonic()
    body = json.dumps({"text": question(number, handoff=False)})
    head = f"POST /v1/threads/{thread}/chat HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json"
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        answer = await reader.read()
        writer.close()
    except OSError:
        return None
    return time.monotonic() - started if REPLY.encode() in answer else None


async def crowd(port: int, name: str, size: int, spread: float) -> list[float | None]:
    """Hold `size` conversations, and return what each turn took.

    Each customer writes every `spread` seconds, out of step with the others. With 0, all write at the same instant.
    """

    async def conversation(place: int) -> list[float | None]:
        begun = time.monotonic()
        seconds = []
        for number in range(TURNS if spread else 1):
            await asyncio.sleep(begun + spread * (number + place / size) - time.monotonic())
            seconds.append(await turn(port, f"{name}-{place}", number))
        return seconds

    return [seconds for turns in await asyncio.gather(*map(conversation, range(size))) for seconds in turns]


async def measure(port: int, server: psutil.Process, size: int) -> int:
    """Run each load and print its latencies. Returns the number of errors."""
    peak = 0
    errors = 0
    await crowd(port, "warm", 1, 0)
    for name, people, spread in (("alone", 1, 2.1), ("at-one-instant", size, 0), ("once-a-minute", size, 60)):
        run = asyncio.create_task(crowd(port, name, people, spread))
        while not run.done():
            await asyncio.wait([run], timeout=0.1)
            peak = max(peak, server.memory_info().rss)
        added = sorted(seconds - MODEL_SECONDS for seconds in run.result() if seconds)
        failed = run.result().count(None)
        errors += failed
        slow = added[int(len(added) * 0.95)]
        print(f"{people:>5} {name:<17} {failed} errors; added latency: median {median(added):.2f} s, p95 {slow:.2f} s")
    print(f"peak memory of the worker: {peak / 1e6:.0f} MB")
    return errors


def main() -> int:
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16_384), hard))
    with tempfile.TemporaryDirectory() as name, endpoint(MODEL_SECONDS / 2) as url:
        desk = write_desk(Path(name) / "desk", url)
        port = free_port()
        os.environ["DESKGRAPH_DB"] = f"{name}/threads.db"
        command = [sys.executable, "-m", "deskgraph", "serve", "--desk", str(desk), "--port", str(port)]
        with listening(command, port, stderr=subprocess.DEVNULL) as server:
            errors = asyncio.run(measure(port, psutil.Process(server.pid), size))
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
