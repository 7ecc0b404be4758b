"""`deskgraph eval` and `deskgraph case`."""

import argparse
import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.progress import Progress

from deskgraph.agents.models.endpoints import read_endpoints
from deskgraph.cli.storage import existing_service
from deskgraph.cli.terminal import err, out, print_json, print_table, safe
from deskgraph.core.errors import BadInput
from deskgraph.desk.definition import Desk
from deskgraph.desk.load import load_desk
from deskgraph.evaluation.cases import Case, case_of, read_cases
from deskgraph.evaluation.runs import Run, run_cases
from deskgraph.evaluation.scores import Score, junit, score
from deskgraph.runtime.desk_runtime import DeskRuntime

TOPOLOGIES = ("handoff", "supervisor", "single")


async def case(args: argparse.Namespace) -> None:
    async with existing_service(args) as service:
        print(case_of(args.thread, await service.steps(args.thread), service.desk), end="")


async def evaluate(args: argparse.Namespace) -> int:
    desk = load_desk(args.desk)
    cases = read_cases(args.file or desk.folder / "cases.yaml", desk)
    names = [desk.settings.topology] if args.compare is None else args.compare or TOPOLOGIES
    runtimes = {name: _variant(name, desk) for name in names}
    if args.junit:
        _write(args.junit, "")  # a bad path must not cost a paid run
    with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
        bar = progress.add_task("Running cases", total=len(cases) * args.repeat * len(runtimes))
        runs = {
            name: await _run(runtime, cases, args, lambda: progress.advance(bar)) for name, runtime in runtimes.items()
        }
    scores = {name: score(runs[name], runtime.desk.settings.prices) for name, runtime in runtimes.items()}
    if args.junit:
        _write(args.junit, junit(runs))
    if args.json:
        print_json({name: result.model_dump(mode="json") for name, result in scores.items()})
    else:
        _print(scores)
    return 1 if any(result.failures for result in scores.values()) else 0


def _variant(name: str, desk: Desk) -> DeskRuntime:
    endpoints = read_endpoints()
    if name in TOPOLOGIES:
        desk = replace(desk, settings=desk.settings.model_copy(update={"topology": name}))
    elif name == "model=builtin":
        endpoints = ()
    elif name.startswith("model="):
        if not endpoints:
            raise BadInput(f"To compare {name}, set LLM_MODEL and its endpoint.")
        endpoints = (replace(endpoints[0], model=name.removeprefix("model=")),)
        desk = replace(desk, agents={key: replace(agent, model=None) for key, agent in desk.agents.items()})
    elif Path(name).is_dir():
        desk = load_desk(name)
    else:
        raise BadInput(f'--compare takes {", ".join(TOPOLOGIES)}, model=NAME or a desk\'s folder, not "{name}".')
    # An outage must show as a failure, and not as the built-in engine's score.
    return DeskRuntime(
        replace(desk, settings=desk.settings.model_copy(update={"on_model_failure": "human"})), endpoints
    )


async def _run(
    runtime: DeskRuntime, cases: Sequence[Case], args: argparse.Namespace, done: Callable[[], None]
) -> list[list[Run]]:
    try:
        await runtime.open()
        await asyncio.to_thread(runtime.warm)
        return await run_cases(runtime, cases, args.repeat, args.jobs, done)
    finally:
        await runtime.close()


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None


def _print(scores: Mapping[str, Score]) -> None:
    for name, result in scores.items():
        for case_name, misses in result.failures:
            out.print(safe(f"FAIL {case_name}" + (f" [{name}]" if len(scores) > 1 else "")), style="bold red")
            out.print(safe("\n".join(f"  {miss}" for miss in misses)))
    if any(result.failures for result in scores.values()):
        out.print()
    print_table(["", *scores], _rows(list(scores.values())), numbers_from=1)
    if len(scores) == 1 and (confusion := next(iter(scores.values())).confusion):
        owners = sorted({*confusion, *(owner for row in confusion.values() for owner in row)})
        out.print()
        rows = [[expected, *(confusion[expected].get(owner, 0) for owner in owners)] for expected in sorted(confusion)]
        print_table(["expected \\ got", *owners], rows, numbers_from=1)


def _rows(scores: Sequence[Score]) -> list[list[str]]:
    def row(label: str, cell: Callable[[Score], str]) -> list[str]:
        return [label, *map(cell, scores)]

    def total(result: Score, field: str, agent: str | None = None) -> float:
        return sum(getattr(used, field) or 0 for name, used in result.usage.items() if agent in (None, name))

    def tokens(agent: str | None, result: Score) -> str:
        return f"{total(result, 'input_tokens', agent) + total(result, 'output_tokens', agent):,}"

    first, agents = scores[0], sorted({agent for result in scores for agent in result.usage})
    rows = [row("cases", lambda s: str(s.cases)), row("pass rate", lambda s: f"{s.pass_rate:.1%}")]
    rows += [[f"  {tag}", *(f"{s.by_tag[tag]:.1%}" for s in scores)] for tag in first.by_tag]
    rows += [row(f"pass^{first.repeat}", lambda s: f"{s.pass_all:.1%}")] if first.repeat > 1 else []
    rows += [
        row("turns", lambda s: str(s.turns)),
        row("handoffs", lambda s: str(s.handoffs)),
        row("  by the router", lambda s: str(s.routed)),
        row("escalations", lambda s: str(s.escalations)),
        row("model calls", lambda s: f"{total(s, 'calls'):,}"),
        row("tokens", partial(tokens, None)),
    ]
    if any(total(result, "input_tokens") for result in scores):
        rows += [row(f"  {agent}", partial(tokens, agent)) for agent in agents]
        rows += [row("cached tokens", lambda s: f"{total(s, 'cached_tokens'):,}")]
    if any(total(result, "cost") for result in scores):
        rows += [row("cost", lambda s: f"{total(s, 'cost'):.4f}")]
    seconds = row("seconds a turn, median", lambda s: f"{s.median_seconds:.2f}")
    return [*rows, seconds, row("  95th percentile", lambda s: f"{s.p95_seconds:.2f}")]
