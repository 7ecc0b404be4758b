"""Reloads a desk again and again while customers write, and checks that no turn is lost and that memory levels off.

python benchmarks/reloads.py [--reloads 100] [--workers 2] [--database URL]

The desk has an MCP server and a canary, and its tools.py holds 5 MB, so that a version which is not let go shows.
"""

import argparse
import asyncio
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from statistics import median

import httpx2
import psutil
from endpoint import REPLY, endpoint, free_port, listening, question
from order_desk import PROMPT, write_desk

CUSTOMERS = 8
MODEL_SECONDS = 0.2
WAREHOUSE = Path(__file__).parent.parent / "examples/mcp/warehouse.py"


def furnish(desk: Path) -> None:
    """Give the desk its ballast, its canary and its MCP server."""
    with (desk / "tools.py").open("a") as tools:
        tools.write('\nBALLAST = b"x" * 5_000_000\n')
    shutil.copytree(desk, desk.parent / "trial")
    command = json.dumps([sys.executable, str(WAREHOUSE)])
    with (desk / "desk.toml").open("a") as settings:
        settings.write(f'[canary]\ndesk = "../trial"\nshare = 0.3\n[mcp.warehouse]\ncommand = {command}\n')


async def converse(
    client: httpx2.AsyncClient, name: str, sent: Counter[str], errors: list[str], stop: asyncio.Event
) -> None:
    """Hold conversations of five turns, one after another, until told to stop."""
    for number in takewhile(lambda _: not stop.is_set(), count()):
        thread = f"{name}-{number // 5}"
        sent[thread] += 1
        answer = await client.post(f"/v1/threads/{thread}/chat", json={"text": question(number, number % 3 == 0)})
        if REPLY not in answer.text:
            errors.append(answer.text)


def footprint(server: psutil.Process) -> tuple[float, int]:
    """Return the megabytes that the server's own processes hold, and how many MCP servers are running."""
    memory, warehouses = 0, 0
    for process in [server, *server.children(recursive=True)]:
        with suppress(psutil.Error):
            if str(WAREHOUSE) in process.cmdline():
                warehouses += 1
            else:
                memory += process.memory_info().rss
    return memory / 1e6, warehouses


async def count_unanswered(client: httpx2.AsyncClient, sent: Counter[str]) -> int:
    """Count the messages that do not have exactly one reply in the database."""
    wrong = 0
    for thread, messages in sent.items():
        stored = (await client.get(f"/v1/threads/{thread}/messages")).json().get("messages", [])
        roles = Counter(message["role"] for message in stored)
        wrong += max(abs(messages - roles["customer"]), abs(messages - roles["agent"])) + roles["notice"]
    return wrong


async def measure(port: int, server: psutil.Process, desk: Path, reloads: int) -> int:
    sent: Counter[str] = Counter()
    errors: list[str] = []
    seconds, megabytes = [], []
    stop = asyncio.Event()
    agent = desk / "agents/billing.md"
    written = agent.read_text()
    async with httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
        talking = [asyncio.create_task(converse(client, f"c{place}", sent, errors, stop)) for place in range(CUSTOMERS)]
        for number in range(1, reloads + 1):
            agent.write_text(written.replace(PROMPT, f"{PROMPT} This is wording {number}."))
            started = time.monotonic()
            (await client.post("/v1/desk/reload")).raise_for_status()
            seconds.append(time.monotonic() - started)
            megabytes.append(footprint(server)[0])
        stop.set()
        await asyncio.gather(*talking)
        await asyncio.sleep(3)
        lost = await count_unanswered(client, sent)

    print(f"{reloads} reloads, a median of {median(seconds):.1f} s each, during {sent.total():,} turns")
    print(f"{len(errors)} failed requests, {lost} messages without their one reply")
    fifth = reloads // 5
    peaks = [max(megabytes[start : start + fifth]) for start in range(0, 5 * fifth, fifth)]
    print(f"peak memory in each fifth of the run: {', '.join(f'{peak:.0f}' for peak in peaks)} MB")
    print(
        f"the last fifth over the second: {peaks[4] / peaks[1]:.2f}; MCP servers left running: {footprint(server)[1]}"
    )
    return len(errors) + lost


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--reloads", type=int, default=100)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--database", help="an empty PostgreSQL database (default: a new SQLite file)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, endpoint(MODEL_SECONDS) as url:
        desk = write_desk(Path(name) / "desk", url)
        furnish(desk)
        port = free_port()
        os.environ.update(DESKGRAPH_DB=args.database or f"{name}/threads.db", DESKGRAPH_LOG="warning")
        flags = [f"--desk={desk}", f"--port={port}", f"--workers={args.workers}"]
        with listening([sys.executable, "-m", "deskgraph", "serve", *flags], port) as server:
            faults = asyncio.run(measure(port, psutil.Process(server.pid), desk, args.reloads))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
