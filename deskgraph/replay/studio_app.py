"""What `langgraph dev` loads: the desk's graph, and for `deskgraph studio`, a checkpointer on its scratch database.

The dev server brings its own checkpointer, and raises on blocking I/O, so the desk is read on a thread. No run here
has the service's turn behind it, so none reaches the journal or runs a write.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from deskgraph.core import env
from deskgraph.desk.load import load_desk
from deskgraph.graphs.turn import Team
from deskgraph.runtime.rehearsal import Stage

SCRATCH_VARIABLE = "DESKGRAPH_STUDIO_DB"
_stages: list[Stage] = []
_loading = asyncio.Lock()


async def graph() -> Any:
    async with _loading:
        if not _stages:
            stage = await asyncio.to_thread(_load)
            await stage.team.toolbox.open()
            _stages.append(stage)
    return _stages[0].graph


def _load() -> Stage:
    env.load_dotenv(Path())
    env.load_dotenv(folder := env.desk_folder())
    team = Team(load_desk(folder), env.endpoints())
    team.warm()
    return Stage(team)


@asynccontextmanager
async def checkpointer() -> AsyncIterator[AsyncSqliteSaver]:
    async with AsyncSqliteSaver.from_conn_string(os.environ[SCRATCH_VARIABLE]) as saver:
        yield saver
