"""Times the command's start, beside the time that it takes to import LangGraph and langchain-openai.

python benchmarks/startup.py
"""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

ROUNDS = 7
COMMANDS = {
    "import": ["-c", "import langgraph.graph, langchain_openai"],
    "deskgraph --help": ["-m", "deskgraph", "--help"],
    "deskgraph chat, no key": ["-m", "deskgraph", "chat", "How do I export a report?"],
}


def main() -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("LLM_", "DESKGRAPH_"))}
    seconds: dict[str, list[float]] = {name: [] for name in COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS + 1):  # The first round warms the caches.
            for name, arguments in COMMANDS.items():
                started = time.monotonic()
                subprocess.run(
                    [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
                )
                seconds[name].append(time.monotonic() - started)
    medians = {name: median(times[1:]) for name, times in seconds.items()}
    for name, typical in medians.items():
        print(f"{name:<24}{typical:6.2f} s{typical / medians['import']:6.2f}")


if __name__ == "__main__":
    main()
