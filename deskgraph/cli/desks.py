"""`deskgraph init` and `deskgraph check`."""

import argparse
import asyncio
from pathlib import Path

from deskgraph.cli.terminal import err, out, plural, print_table
from deskgraph.core import env
from deskgraph.core.errors import BadInput
from deskgraph.desk.load import load_desk
from deskgraph.tools.tool import Tool

STARTER = Path(__file__).parent.parent / "starter"


def init(args: argparse.Namespace) -> None:
    files = [path for path in sorted(STARTER.rglob("*")) if path.is_file() and "__pycache__" not in path.parts]
    targets = {path: args.folder / path.relative_to(STARTER) for path in files}
    if taken := [target for target in targets.values() if target.exists()]:
        raise BadInput(f"{taken[0]} exists already, so nothing was written. Choose another folder.")
    try:
        for path, target in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(path.read_bytes())
            out.print(str(target))
    except OSError as error:
        raise BadInput(f"{error.filename} cannot be written: {error.strerror}.") from None
    err.print(f"Next: deskgraph chat --desk {args.folder} --customer C001")


async def check(args: argparse.Namespace) -> None:
    desk, endpoints = load_desk(args.desk), env.endpoints()
    from deskgraph.graphs import topology
    from deskgraph.graphs.turn import Team
    from deskgraph.service.announcer import destinations

    destinations(desk.settings)
    team = Team(desk, endpoints)
    topology.build(team).compile()
    try:
        await team.toolbox.open(strict=True)
        await asyncio.to_thread(team.warm)
    finally:
        await team.close()
    tools = team.toolbox.tools
    rows = [(agent.name, ", ".join(_described(tools[name]) for name in agent.tools)) for agent in desk.agents.values()]
    print_table(["agent", "tools"], rows)
    counts = [plural(len(team.centre), "article"), plural(len(desk.examples), "example")]
    engine = endpoints[0].model if endpoints else "the built-in engine"
    out.print(f"\n{desk.settings.name} is in order: {', '.join(counts)}, answered by {engine}.")


def _described(tool: Tool) -> str:
    return tool.name + (" (needs approval)" if tool.approval else " (writes)" if tool.writes else "")
