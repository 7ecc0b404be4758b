"""Runs the commands of docs/improving.md in a shell, and looks for the output that the page shows."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.desks import embedding_model_or_skip
from support.running import free_port

ROOT = Path(__file__).parent.parent
BLOCKS = re.findall(r"```(sh|text)\n(.*?)```", (ROOT / "docs/improving.md").read_text(encoding="utf-8"), re.DOTALL)
NEXT_BLOCK = "--- the next block ---"


@pytest.mark.slow
def test_the_whole_loop_runs_as_the_page_says():
    if not (shutil.which("bash") and shutil.which("curl")):
        pytest.skip("needs bash and curl on PATH")
    embedding_model_or_skip()
    port = free_port()
    script = f"echo '{NEXT_BLOCK}'\n".join(text if kind == "sh" else "" for kind, text in BLOCKS)
    script = script.replace(":8000", f":{port}").replace("deskgraph serve", f"deskgraph serve --port {port}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"CHECKOUT": str(ROOT), "PATH": path, "NO_PROXY": "localhost", "no_proxy": "localhost"}
    with Path("printed").open("w") as printed:
        shell = subprocess.Popen(["bash", "-ec", script], env=variables, stdout=printed, start_new_session=True)
    try:
        assert shell.wait(600) == 0
    finally:
        with suppress(ProcessLookupError):  # If a command has failed, the server is still running.
            os.killpg(shell.pid, signal.SIGKILL)

    outputs = Path("printed").read_text(encoding="utf-8").split(NEXT_BLOCK)
    for (kind, shown), output_before in zip(BLOCKS[1:], outputs, strict=False):
        for line in shown.splitlines() if kind == "text" else []:
            assert " ".join(line.split()) in " ".join(output_before.split())
    assert "Maria" not in "".join(file.read_text() for file in Path("drafts").iterdir())
