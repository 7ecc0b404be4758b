"""Runs `replay --all --verify` on 100 and on 1,000 threads of five turns, and prints its verdict and peak memory.

python benchmarks/verifying.py
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from endpoint import endpoint, question
from order_desk import write_desk

from deskgraph import Service


async def fill(desk: Path, numbers: range) -> None:
    async def converse(number: int) -> None:
        for turn in range(5):
            await service.chat(f"thread-{number}", question(turn, handoff=(number + turn) % 3 == 0))

    async with Service(desk, background=False) as service:
        for start in numbers[::20]:
            await asyncio.gather(*map(converse, range(start, start + 20)))


def verify(desk: Path) -> int:
    """Verify every thread, and return the command's peak memory."""
    command = [sys.executable, "-m", "deskgraph", "replay", "--all", "--verify", "--desk", str(desk)]
    process = subprocess.Popen(command)
    peak = 0
    started = time.monotonic()
    while process.poll() is None:
        peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.05)
    print(f"  exit {process.returncode}, {time.monotonic() - started:.0f} s, {peak / 1e6:.0f} MB", flush=True)
    return peak


def main() -> None:
    with tempfile.TemporaryDirectory() as name, endpoint() as url:
        desk = write_desk(Path(name) / "desk", url)
        peaks = []
        os.environ["DESKGRAPH_DB"] = f"{name}/threads.db"
        for numbers in (range(100), range(100, 1000)):
            asyncio.run(fill(desk, numbers))
            peaks.append(verify(desk))
    print(f"memory at 1,000 threads over 100: {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main()
