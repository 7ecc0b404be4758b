"""PostgreSQL: connections that drop, replicas that start together, moves, backups and wrong URLs."""

import asyncio
import os
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest

from deskgraph import Service
from deskgraph.checkpoints import copying, keys, leases
from deskgraph.checkpoints.backends import migrations
from deskgraph.checkpoints.backends.connect import connect
from deskgraph.core.errors import InDoubt, Unavailable
from deskgraph.core.filters import Filter

from support.model import calls, says
from support.running import free_port, until

psycopg = pytest.importorskip("psycopg", reason="needs the postgres extra")


class Proxy:
    """Stands before the server, and cuts the connection of one transaction: the next that carries `marker`."""

    def __init__(self, url):
        self.target, self.marker, self.moment, self.cuts = urlsplit(url), None, None, 0
        self.stays_down = self.is_down = False
        self.writers = set()

    def cut(self, marker, moment, *, stay_down=False):
        self.marker, self.moment, self.stays_down = marker.encode(), moment, stay_down

    def go_down(self):
        self.is_down = True
        for writer in self.writers:
            writer.close()

    async def serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection(self.target.hostname, self.target.port or 5432)
        self.writers |= {to_client, to_server}
        doomed, committing = False, False

        def cut():
            self.cuts += 1
            if self.stays_down:
                self.go_down()

        async def requests():
            nonlocal doomed, committing
            while (data := await from_client.read(1 << 20)) and not self.is_down:
                if self.marker and self.marker in data:
                    self.marker, doomed = None, True
                committing = doomed and b"COMMIT\0" in data
                if (doomed and self.moment == "midway") or (committing and self.moment == "before the commit"):
                    return cut()
                to_server.write(data)
            return None

        async def answers():
            while data := await from_server.read(1 << 20):
                if committing and b"COMMIT\0" in data:
                    return cut()
                to_client.write(data)
            return None

        async def until_it_ends(direction):
            with closing(to_client), closing(to_server), suppress(ConnectionError):
                await direction

        await asyncio.gather(until_it_ends(requests()), until_it_ends(answers()))


@pytest.fixture
async def proxy(postgres):
    proxy = Proxy(postgres)
    with closing(await asyncio.start_server(proxy.serve, "127.0.0.1", 0)) as server:
        login, port = proxy.target.netloc.rpartition("@")[0], server.sockets[0].getsockname()[1]
        address = proxy.target._replace(netloc=f"{login}@127.0.0.1:{port}", query="sslmode=disable")
        os.environ["DESKGRAPH_DB"] = address.geturl()
        yield proxy
        proxy.go_down()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("deskgraph.checkpoints.backends.postgres.PATIENCE", 1.0)
    monkeypatch.setattr(leases, "LIFETIME", 3.0)


async def texts(service, thread_id):
    return [message.text for message in await service.messages(thread_id)]


async def outline(service, thread_id):
    return [step.kind for step in await service.steps(thread_id)]


@pytest.mark.parametrize("moment", ["midway", "before the commit", "after the commit"])
async def test_a_dropped_connection_loses_and_repeats_nothing(desk, model, proxy, moment):
    desk.edit("agents/billing.md", "add_credit", "file_bug")
    model.then = lambda request: says("It is filed.") if request.results else calls("file_bug", {"title": "Lid"})
    transactions = ["The lid sticks", "tool_start", "Filed.", "It is filed."]
    async with Service(background=False) as service:
        await service.chat("undisturbed", "The lid sticks")
        for number, marker in enumerate(transactions, 1):
            proxy.cut(marker, moment)
            answer = await service.chat(f"t{number}", "The lid sticks")
            assert (answer.text, proxy.cuts) == ("It is filed.", number)
            assert await outline(service, f"t{number}") == await outline(service, "undisturbed")
            assert len(desk.ran("file_bug")) == 1 + number


async def test_a_database_that_is_away_accepts_nothing_and_serves_again_when_it_is_back(desk, model, proxy, impatient):
    async with Service(background=False) as service:
        await service.chat("t", "One")
        proxy.go_down()
        with pytest.raises(Unavailable, match="Nothing was stored"):
            await service.chat("t", "Two")
        proxy.is_down = False
        await until_it_is_back(service)
        await service.chat("t", "Three")
        assert (await texts(service, "t"))[::2] == ["One", "Three"]


async def until_it_is_back(service):
    async with asyncio.timeout(60):
        while True:
            with suppress(Unavailable):
                return await service.inbox()


async def test_a_message_whose_commit_is_in_doubt_says_so_and_is_stored_once_if_resent(desk, model, proxy, impatient):
    async with Service(background=False) as service:
        proxy.cut("The lid sticks", "after the commit", stay_down=True)
        with pytest.raises(InDoubt, match="resend with the same message_id"):
            await service.chat("t", "The lid sticks", message_id="m")
        proxy.is_down = False
        await until_it_is_back(service)
        await service.chat("t", "The lid sticks", message_id="m")
        assert await texts(service, "t") == ["The lid sticks", "Is there more?"]


@pytest.mark.slow
async def test_a_turn_whose_commit_is_in_doubt_stores_its_steps_once(desk, model, proxy, impatient, caplog):
    model.script(calls("list_prices", text="Let me look."))
    async with Service(background=False) as service:
        proxy.cut("Let me look.", "after the commit", stay_down=True)
        first = asyncio.create_task(service.chat("t", "Prices?", message_id="m"))
        await until(
            lambda: any(record.module == "journal_recorder" for record in caplog.records)
        )  # its patience has run out
        proxy.is_down = False
        await until_it_is_back(service)
        await asyncio.gather(first, return_exceptions=True)
        await service.chat("t", "Prices?", message_id="m")
        assert await texts(service, "t") == ["Prices?", "Let me look.", "Is there more?"]


async def test_replicas_that_start_at_once_create_the_tables_once(postgres):
    replicas = await asyncio.gather(*(asyncio.to_thread(connect, postgres) for _ in range(4)))
    for replica in replicas:
        with closing(replica):
            versions = await replica.read(lambda tx: tx.rows("SELECT version FROM migrations ORDER BY 1"))
            assert versions == [(version,) for version in migrations.MIGRATIONS]


async def fill(service, model):
    """A thread that is open, one that waits for an approval and one that waits for a person. Returns two secrets."""
    model.script(says("Descale it with 柠檬酸."), calls("refund", {"order_id": "ORD-1001"}))
    thread_id, token = await service.open_thread("K2")
    await service.chat(thread_id, "There is limescale in it", message_id="m")
    await service.chat("approval", "Refund ORD-1001", customer_id="K1")
    model.script(calls("transfer_to_human"))
    await service.chat("waiting", "A person, please")
    await service.search(Filter("limescale"))
    return token, await service._db.write(keys.add_operator, "ana")


def contents(tx):
    return {table: sorted(tx.rows(f"SELECT * FROM {table}"), key=repr) for table in copying.TABLES}


@pytest.mark.parametrize("command", ["move", "backup"])
async def test_a_copy_keeps_everything_and_its_threads_go_on(
    desk, model, postgres, cli, tmp_path, monkeypatch, command
):
    monkeypatch.setattr(copying, "_PAGE", 3)
    file = str(tmp_path / "file.db")
    source, target = (file, postgres) if command == "move" else (postgres, file)
    os.environ["DESKGRAPH_DB"] = source
    async with Service(background=False) as old:
        token, key = await fill(old, model)
        ran = await asyncio.to_thread(cli, command, target)
        assert ran.code == 0 and "3 threads" in ran.err
        stored = await old._db.read(contents)

    async with Service(database=target, background=False) as new:
        assert await new._db.read(contents) == stored
        assert await new._db.read(keys.operator_of, key) == "ana"
        thread_id = await new._db.read(keys.thread_of, token)
        assert [found.thread_id for found in await new.search(Filter("limescale 柠檬"))] == [thread_id]
        assert (await new.chat(thread_id, "There is limescale in it", message_id="m")).text == "Descale it with 柠檬酸."
        await new.chat(thread_id, "And then?")
        assert "limescale" in model.seen[-1].text

        approval, waiting = await new.inbox()
        assert (await new.decide("approval", approval.approval.id, "ana", True)).status == "open"
        assert [call["order_id"] for call in desk.ran("refund")] == ["ORD-1001"]
        assert (await new.claim(waiting.thread_id, "ana")).status == "claimed"
        await new.chat("newest", "Hello")
        assert (await new.search(Filter()))[0].thread_id == "newest"


async def test_a_copy_leaves_behind_only_what_is_of_the_moment(tmp_path):
    with closing(connect(str(tmp_path / "file.db"))) as db:
        tables = await db.read(lambda tx: tx.rows("SELECT name FROM sqlite_master WHERE type = 'table'"))
    left = {name for (name,) in tables if not name.startswith("word_index")} - copying.TABLES.keys()
    of_the_moment = {"leases", "probes", "rates", "viewers", "workers", "last_reload", "checkpoints", "writes"}
    assert left == of_the_moment | {"migrations", "sqlite_sequence", "unswept"}


def test_a_move_into_a_database_that_has_threads_changes_nothing(desk, model, postgres, cli):
    cli("chat", "--thread", "first", "Hello")
    assert cli("move", postgres).code == 0
    cli("chat", "--thread", "second", "Hello")
    ran = cli("move", postgres)
    assert ran.code == 2 and "not empty" in ran.err
    with psycopg.connect(postgres) as connection:
        assert connection.execute("SELECT id FROM threads").fetchall() == [("first",)]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://desk:hunter2@127.0.0.1:{port}/desk", "refused"),
        ("postgresql://desk:hunter2%zz@127.0.0.1:{port}/desk", "malformed"),
        ("postgresql://desk:my hunter2@127.0.0.1:{port}/desk", "malformed"),
        ("postgresql://desk:my@hunter2@127.0.0.1:{port}/desk", "%40"),
        ("postgresql://desk:my/hunter2@127.0.0.1:{port}/desk", "%2F"),
        ("postgresql://desk:hunter2@127.0.0.1:{port}/desk?sslmod=require", "malformed"),
        ("postgresql+psycopg://desk:hunter2@127.0.0.1:{port}/desk", "a postgresql:// URL"),
    ],
)
def test_a_wrong_url_is_one_line_without_the_password(desk, cli, url, cause):
    os.environ["DESKGRAPH_DB"] = url.format(port=free_port())
    ran = cli("inbox")
    assert ran.code == 2 and cause in ran.err
    assert ran.err.count("\n") == 1 and "hunter2" not in ran.err


def test_a_database_that_cannot_hold_every_script_is_refused(desk, cli, postgres):
    name = urlsplit(postgres).path[1:]
    with psycopg.connect(os.environ["TEST_POSTGRES_URL"], autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name}")
        connection.execute(f"CREATE DATABASE {name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    os.environ["DESKGRAPH_DB"] = postgres
    ran = cli("inbox")
    assert ran.code == 2 and "UTF8" in ran.err
