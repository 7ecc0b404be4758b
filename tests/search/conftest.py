"""Help centres on folders that a test writes, with a cache of their own."""

import pytest

from deskgraph.desk.definition import Desk
from deskgraph.desk.settings import Settings
from deskgraph.search.centre import HelpCentre

from support.desks import embedding_model_or_skip


@pytest.fixture(autouse=True)
def cache(environment, monkeypatch, tmp_path):
    monkeypatch.setenv("DESKGRAPH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def embedding_model():
    return embedding_model_or_skip()


@pytest.fixture
def centre_of(tmp_path):
    def centre_of(articles, model=""):
        for path, text in articles.items():
            file = tmp_path / "help" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        settings = Settings(name="Test", default_agent="tech", embedding_model=model)
        folder = tmp_path / "help" if (tmp_path / "help").exists() else None
        return HelpCentre(Desk(tmp_path, settings, {}, {}, (), folder, "", ""))

    return centre_of
