"""Fixtures for every test. None can reach a real model: the environment is cleared of all that names one."""

import asyncio
import os
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import httpcore2
import pytest

from deskgraph import Service
from deskgraph.cli.main import main
from deskgraph.core import env

from support.chromium import write_launcher
from support.desks import DeskFolder
from support.model import ScriptedModel
from support.running import serving


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases"):
        metafunc.parametrize("database", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    ours = ("LLM_", "OPENAI_", "DESKGRAPH_", "OTEL_", "LANGSMITH_", "LANGCHAIN_")
    ours += ("ANTHROPIC_", "AWS_", "AZURE_", "GEMINI_", "GOOGLE_", "OLLAMA_")
    before = dict(os.environ)
    for name in [name for name in os.environ if name.startswith(ours)]:
        del os.environ[name]
    os.environ["DESKGRAPH_DB"] = str(tmp_path / "threads.db")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(env, "_dotenv_folders", [])
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session", autouse=True)
def shared_certificates():
    """Read the certificate authorities once in each worker, and not once for every HTTP client."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(httpcore2, "default_ssl_context", cache(httpcore2.default_ssl_context))
        yield


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model(environment):
    model = ScriptedModel()
    os.environ.update(LLM_MODEL="scripted", LLM_BASE_URL=model.url, LLM_API_KEY="model-key")
    yield model
    model.stop()
    assert not model.refused


@pytest.fixture
def desk(environment, tmp_path):
    desk = DeskFolder(tmp_path / "desk")
    os.environ["DESKGRAPH_DESK"] = str(desk.path)
    return desk


@contextmanager
def new_database(template="template1"):
    """Create a PostgreSQL database as a copy of the template, yield its URL, and drop it afterwards."""
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("needs PostgreSQL: set TEST_POSTGRES_URL to a server on which it may create databases")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres():
    """The URL of a new, empty database."""
    with new_database() as url:
        yield url


@pytest.fixture(scope="session")
def postgres_template(tmp_path_factory):
    """The name of a database that has the tables already. Copying it is quicker than running the migrations."""
    desk = DeskFolder(tmp_path_factory.mktemp("template") / "desk")

    async def create_tables(url):
        async with Service(desk.path, database=url, background=False):
            pass

    with new_database() as url:
        with ThreadPoolExecutor() as elsewhere:  # Playwright may have this thread's event loop
            elsewhere.submit(asyncio.run, create_tables(url)).result()
        yield urlsplit(url).path.removeprefix("/")


@pytest.fixture(autouse=True)
def database(request, environment):
    """The database that services open: SQLite, and then PostgreSQL too in a test marked `both_databases`."""
    with ExitStack() as stack:
        if getattr(request, "param", "sqlite") == "postgres":
            template = request.getfixturevalue("postgres_template")
            os.environ["DESKGRAPH_DB"] = stack.enter_context(new_database(template))
        yield os.environ["DESKGRAPH_DB"]


@pytest.fixture
async def start(desk, database):
    """Opens a service on the desk as it is at that moment. Two are two replicas."""
    services = []

    async def start(**options):
        services.append(await Service(**options).__aenter__())
        return services[-1]

    yield start
    async with AsyncExitStack() as stack:
        for service in [service for service in services if service.is_open]:
            service.stop(0)
            stack.push_async_exit(service)


@pytest.fixture
async def service(start, model):
    return await start()


@pytest.fixture
def http(desk, model):
    """A client, with the API key, of a server on the test desk."""
    with serving() as client:
        yield client


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """The path of a program that starts the browser."""
    if not (path := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        pytest.skip("needs Chromium on PATH")
    return write_launcher(path, tmp_path_factory.mktemp("chromium"))


@dataclass
class Ran:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the `deskgraph` command in this process."""

    def run(*arguments):
        capsys.readouterr()
        return Ran(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run
