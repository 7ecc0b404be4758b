"""Measures the CPU and storage per turn of deskgraph and its peers, which alternate against one instant endpoint.

python benchmarks/cost.py [--chart docs/images/cost.svg]
"""

import argparse
import asyncio
import gc
import json
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median

import contenders
from contenders import WINDOW, Chat
from endpoint import REPLY, Json, endpoint, question
from order_desk import write_desk

TURNS = 200
LONG = 2000
# So many turns are averaged for one number. It is twice the period with which deskgraph's window grows and is cut back.
SPAN = 18
OURS = "deskgraph"
SWARM = "swarm"
SDK = "SDK"
SDK_WINDOW = "SDK, windowed"


@dataclass
class Result:
    """What each contender cost. The times are milliseconds of CPU."""

    first: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # Each is on a new thread.
    series: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # These are along one thread.
    stored: dict[str, float] = field(default_factory=dict)  # The database's size over the transcript's.

    def at_first(self, name: str) -> float:
        return median(self.first[name])

    def at_last(self, name: str) -> float:
        return mean(self.series[name][-SPAN:])


async def timed(chat: Chat, thread: str, number: int, handoff: bool) -> float:
    """Take one turn, and return its milliseconds of CPU."""
    gc.collect()  # Each contender pays for its own garbage only.
    gc.freeze()
    started = time.process_time()
    reply = await chat(thread, question(number, handoff))
    spent = time.process_time() - started
    assert reply == REPLY, reply
    return 1000 * spent


async def open_contenders(
    stack: AsyncExitStack, folder: Path, desk: Path, url: str, handoff: bool, transcripts: Json
) -> dict[str, Chat]:
    await asyncio.to_thread(folder.mkdir)
    made = {
        OURS: contenders.deskgraph(folder / OURS, desk),
        SWARM: contenders.swarm(folder / SWARM, url, windowed=False),
        "swarm, windowed": contenders.swarm(folder / "swarm, windowed", url, windowed=True),
        SDK: contenders.sdk(folder / SDK, url, None),
        SDK_WINDOW: contenders.sdk(folder / SDK_WINDOW, url, WINDOW * (6 if handoff else 4)),
        "floor": contenders.floor(folder / "floor", url, transcripts),
    }
    return {name: await stack.enter_async_context(contender) for name, contender in made.items()}


async def measure(folder: Path, desk: Path, url: str, handoff: bool) -> Result:
    """Time the first turn of many threads, and then every turn of one long thread."""
    result = Result()
    transcripts = Json()
    async with AsyncExitStack() as stack:
        chats = await open_contenders(stack, folder / f"new-{handoff}", desk, url, handoff, {})
        for number in range(45):
            for name, chat in chats.items():
                spent = await timed(chat, f"thread-{number}", 1, handoff)
                if number >= 5:  # The first few warm it up.
                    result.first[name].append(spent)
    place = folder / f"long-{handoff}"
    async with AsyncExitStack() as stack:
        chats = await open_contenders(stack, place, desk, url, handoff, transcripts)
        for number in range(1, TURNS + 1):
            for name, chat in chats.items():
                result.series[name].append(await timed(chat, "thread-long", number, handoff))
    transcript = len(json.dumps(transcripts["thread-long"]))
    result.stored = {name: (place / name).stat().st_size / transcript for name in chats}
    return result


async def flatness(folder: Path, desk: Path) -> float:
    """Return the cost of turn 2,000 over that of turn 200, with the two measured in alternation."""
    async with contenders.deskgraph(folder / "flat", desk) as chat:
        for thread, turns in (("short", TURNS), ("long", LONG)):
            for number in range(turns - 2 * SPAN):
                await chat(thread, question(number, False))
        pairs = [[await timed(chat, thread, n, False) for thread in ("short", "long")] for n in range(4 * SPAN)]
    return sum(long for _, long in pairs) / sum(short for short, _ in pairs)


def report(title: str, result: Result) -> None:
    print(f"\n{title:<20}{'turn 1':>10}{f'turn {TURNS}':>12}{'database/transcript':>22}")
    for name, stored in result.stored.items():
        print(f"{name:<20}{result.at_first(name):>7.1f} ms{result.at_last(name):>9.1f} ms{stored:>22,.1f}")
    first = result.at_first(OURS)
    last = result.at_last(OURS)
    print(f"turn 1: {first / result.at_first(SWARM):.2f} of swarm's, {first / result.at_first(SDK):.2f} of the SDK's")
    windowed = f"{last / result.at_last(SDK_WINDOW):.2f} of the windowed SDK's"
    print(f"turn {TURNS}: {last / result.at_last(SWARM):.3f} of swarm's, {windowed}", flush=True)


def chart(result: Result, path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    height = float("inf")
    for name, series in sorted(result.series.items(), key=lambda item: -median(item[1][-10:])):
        points = [median(series[start : start + 10]) for start in range(0, TURNS, 10)]
        (line,) = axes.plot(range(5, TURNS, 10), points, linewidth=3 if name == OURS else 1.3)
        height = min(points[-1], height / 1.3)  # This keeps two labels from overlapping.
        axes.annotate(f" {name}", (TURNS - 4, height), color=line.get_color(), va="center")
    axes.set(xlabel="turn of one conversation", ylabel="CPU per turn (ms)", yscale="log", xlim=(0, TURNS * 1.22))
    axes.set(xticks=range(0, TURNS + 1, 50), yticks=[3, 10, 30, 100, 300], yticklabels=["3", "10", "30", "100", "300"])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, help="also draw CPU against turn number")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, endpoint() as url:
        folder = Path(name)
        desk = write_desk(folder / "desk", url)
        plain = asyncio.run(measure(folder, desk, url, handoff=False))
        report("a tool call", plain)
        if args.chart:
            chart(plain, args.chart)
        report("with a handoff", asyncio.run(measure(folder, desk, url, handoff=True)))
        print(f"\ndeskgraph, turn {LONG:,} over turn {TURNS}: {asyncio.run(flatness(folder, desk)):.2f}")


if __name__ == "__main__":
    main()
