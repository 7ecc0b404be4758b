"""The desk that the cost benchmarks run: two agents, and the endpoint's one tool."""

import inspect
import os
from pathlib import Path

from endpoint import look_up_order

AGENTS = {"billing": "tech", "tech": "billing"}  # Each agent transfers to the other.
PROMPT = "You help customers with their orders. Look an order up before you say where it is."


def write_desk(folder: Path, url: str) -> Path:
    """Write the desk's files, and point this process and those that it starts at the endpoint."""
    (folder / "agents").mkdir(parents=True)
    (folder / "desk.toml").write_text('name = "Orders"\ndefault_agent = "billing"\nembedding_model = ""\n')
    (folder / "tools.py").write_text(f"import json\n\n\n{inspect.getsource(look_up_order)}")
    for name in AGENTS:
        (folder / f"agents/{name}.md").write_text(f"---\ndescription: {name}\ntools: [look_up_order]\n---\n{PROMPT}\n")
    for name in [name for name in os.environ if name.startswith(("LLM_", "DESKGRAPH_", "OTEL_", "LANGSMITH_"))]:
        del os.environ[name]
    os.environ.update(LLM_MODEL="instant", LLM_BASE_URL=url)
    return folder
