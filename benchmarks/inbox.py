"""Times the inbox and searches at 1,000 and at 100,000 threads, and prints the ratios.

    python benchmarks/inbox.py [--threads 100000] [--databases SMALL LARGE]

The threads are made up, and are stored through the real journal and indexer. Each request goes
through the HTTP application, in this process, to the two sizes by turns, so that a busy machine
slows both alike. It exits 1 if a ratio is above 3, other than that of the worst case, which is
only shown.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from itertools import accumulate
from pathlib import Path

import httpx2

from deskgraph import Service, create_app
from deskgraph.checkpoints import indexer, journal, threads
from deskgraph.checkpoints.database import Tx
from deskgraph.core.steps import (
    ClaimStep,
    CloseStep,
    CustomerStep,
    EscalationStep,
    MessageStep,
    OpenStep,
    Step,
    customer_message,
)
from deskgraph.desk.location import SAMPLE

SMALL = 1000
LIMIT = 3
ROUNDS = 41
DAY = 86_400
START = 1_700_000_000
WORDS = [f"w{rank}" for rank in range(1, 20_001)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
NEEDLES = 20  # So many threads have the rare word at either size, so that both searches return as much.
KEY = "a-key-for-this-benchmark"

REQUESTS = {
    "The inbox": "/v1/inbox?limit=50",
    "Claimed threads": "/v1/threads?status=claimed",
    "The newest threads": "/v1/threads",
    "A page far back": "/v1/threads?before=200",
    "A common word": "/v1/threads?text=w1",
    "A rare word": "/v1/threads?text=needle",
    "A word that no thread has": "/v1/threads?text=nowhere",
    "Two common words": "/v1/threads?text=w2+w5",
    "A rare and a common word": "/v1/threads?text=needle+w1",
    "A thread's id": "/v1/threads?text=thread-500",
    "A customer": "/v1/threads?customer_id=C7",
    "A reason for escalation": "/v1/threads?reason=no_answer",
    "A common word and a status": "/v1/threads?text=w1&status=waiting",
    "A common word and a customer": "/v1/threads?text=w1&customer_id=C7",
    "A common word and a rare reason": "/v1/threads?text=w1&reason=uncertain_write",
    "A status and a rare reason": "/v1/threads?status=closed&reason=uncertain_write",
    "The first day": f"/v1/threads?since={START}&until={START + DAY}",
    "A common word on the first day": f"/v1/threads?text=w1&since={START}&until={START + DAY}",
    "The first 30 days": f"/v1/threads?since={START}&until={START + 30 * DAY}",
    "Two words of middling use": "/v1/threads?text=w20+w30",
}
# Every thread of one word is checked for the other, and none fills the page. No index of single
# words avoids that.
WORST_CASE = {"Worst case: two words, each in half the threads, never together": "/v1/threads?text=odd+even"}


def steps_of(number: int, total: int) -> list[Step]:
    """Make up a thread's steps. There are five threads to a customer.

    One in ten waits, one in ten is claimed, and most are closed.
    """
    chance = random.Random(number)
    is_needle = number % (total // NEEDLES) == 0

    def text(length: int) -> str:
        return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=length))

    question = f"{text(10)} {'odd' if number % 2 else 'even'} {'needle' if is_needle else ''}"
    steps: list[Step] = [
        OpenStep(owner="billing"),
        CustomerStep(customer_id=f"C{number // 5}"),
        customer_message(question),
        MessageStep(role="agent", author="billing", text=text(15)),
    ]
    if number % 10 in (1, 2) or is_needle:
        reason = "uncertain_write" if is_needle else chance.choice(["requested", "no_answer"])
        steps.append(EscalationStep(reason=reason, brief=text(40)))
    if number % 10 == 2:
        steps.append(ClaimStep(operator="operator"))
    elif number % 10 not in (1, 3):
        steps.append(CloseStep(operator="operator", owner="billing"))
    return steps


def store(tx: Tx, numbers: range, total: int) -> None:
    """Store and index these threads, as if 500 had begun each day."""
    for number in numbers:
        tx.now = START + number * DAY / 500
        journal.append(tx, threads.get_or_create(tx, f"thread-{number}"), steps_of(number, total))
    indexer.index(tx, [f"thread-{number}" for number in numbers])


async def filled(stack: AsyncExitStack, database: str, total: int) -> httpx2.AsyncClient:
    """Fill a database unless it is full already, and return a client for a desk on it."""
    service = await stack.enter_async_context(Service(SAMPLE, database, background=False))
    if not await service._db.read(threads.find, "thread-0"):
        for first in range(0, total, 5000):
            print(f"Storing threads: {first:,} of {total:,}", end="\r", file=sys.stderr)
            await service._db.write(store, range(first, min(total, first + 5000)), total)
    transport = httpx2.ASGITransport(create_app(service, KEY))
    headers = {"Authorization": f"Bearer {KEY}"}
    client = httpx2.AsyncClient(transport=transport, base_url="http://localhost", headers=headers)
    return await stack.enter_async_context(client)


async def timed(client: httpx2.AsyncClient, path: str) -> tuple[float, int]:
    """Make a request, and return its milliseconds and the number of threads that it found."""
    started = time.perf_counter()
    response = (await client.get(path)).raise_for_status()
    return 1000 * (time.perf_counter() - started), len(response.json()["threads"])


async def main(large: int, databases: list[str] | None) -> int:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        databases = databases or [str(folder / "small.db"), str(folder / "large.db")]
        clients = [await filled(stack, *pair) for pair in zip(databases, (SMALL, large), strict=True)]
        print(f"| Request | Rows | ms at {SMALL:,} | ms at {large:,} | Ratio |\n|---|--:|--:|--:|--:|")
        ratios = []
        for name, path in (REQUESTS | WORST_CASE).items():
            rounds = [[await timed(client, path) for client in clients] for _ in range(ROUNDS)]
            few, many = (statistics.median(ms for ms, _ in size) for size in zip(*rounds, strict=True))
            rows = " / ".join(dict.fromkeys(str(found) for _, found in rounds[0]))
            ratios.append(many / few)
            print(f"| {name} | {rows} | {few:.1f} | {many:.1f} | {many / few:.1f} |")
    return int(max(ratios[: len(REQUESTS)]) > LIMIT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--threads", type=int, default=100_000, help="the larger size")
    parser.add_argument("--databases", nargs=2, metavar="DB", help="two new files or URLs, kept for the next run")
    arguments = parser.parse_args()
    sys.exit(asyncio.run(main(arguments.threads, arguments.databases)))
