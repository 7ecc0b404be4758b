"""A copy of the test desk that a test may change."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from deskgraph.desk.settings import Settings
from deskgraph.search.embeddings.loading import load_embedder


def embedding_model_or_skip():
    """Return the name of the default embedding model, or skip the test if it cannot be had."""
    name = Settings.model_fields["embedding_model"].default
    if not load_embedder(name):
        pytest.skip(f"needs {name}, which cannot be downloaded")
    return name


class DeskFolder:
    def __init__(self, path, original=Path(__file__).parent / "desk"):
        self.path = Path(shutil.copytree(original, path))

    def set(self, *lines):
        """Add settings to desk.toml, in place of any of the same name. Tables go to its end."""
        toml = self.path / "desk.toml"
        names = {line.split(" =")[0] for line in lines}
        kept = [line for line in toml.read_text().splitlines() if line.split(" =")[0] not in names]
        plain, tables = ([line for line in lines if line.startswith("[") == is_table] for is_table in (False, True))
        toml.write_text("\n".join([*plain, *kept, *tables, ""]))

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def ran(self, tool):
        """The arguments of each time that this tool really ran."""
        log = self.path / "calls.jsonl"
        calls = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
        return [call for call in calls if call.pop("tool") == tool]

    @contextmanager
    def holding(self):
        """Meanwhile, tools start and do not return."""
        (self.path / "hold").touch()
        try:
            yield
        finally:
            (self.path / "hold").unlink()


def with_canary(desk, share=0.5):
    """Copy the desk as its canary, whose billing agent has a prompt of its own, and return the copy."""
    trial = DeskFolder(desk.path.parent / "trial", desk.path)
    trial.write("agents/billing.md", (trial.path / "agents/billing.md").read_text() + "\nON TRIAL")
    desk.set(f'[canary]\ndesk = "../trial"\nshare = {share}')
    return trial
