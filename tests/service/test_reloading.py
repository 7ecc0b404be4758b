"""Changing a desk while it serves."""

import asyncio
import gc
import json
import os
import shutil
import sys
import threading
import weakref
from pathlib import Path

import pytest

from deskgraph import Service
from deskgraph.checkpoints import workers
from deskgraph.core.errors import BadInput, Conflict, NotFound
from deskgraph.service import reloading

from support.model import calls, says
from support.rules import add_functions, verifies
from support.running import bearer, crash, serving, until

MCP_SERVER = Path(__file__).parents[1] / "support/mcp_server.py"


def reword(desk, words):
    path = desk.path / "agents/billing.md"
    desk.write("agents/billing.md", f"{path.read_text()}\n{words}")


async def prompt_now(service, model, thread="t"):
    await service.chat(thread, "Hello")
    return model.seen[-1].text


def desks_loaded():
    return {name.partition(".")[0] for name in sys.modules if name.startswith("desk_")}


async def test_a_turn_ends_on_the_version_that_it_began_on(service, desk, model):
    model.script(calls("list_prices", wait=(reloaded := threading.Event())), says("There."))
    turn = asyncio.create_task(service.chat("t", "Prices?"))
    await until(lambda: model.seen)
    queued = asyncio.create_task(service.chat("t", "And now?"))
    reword(desk, "NEW WORDING")
    desk.edit("tools.py", '"Small"', '"Tiny"')
    await service.reload()
    reloaded.set()
    await asyncio.gather(turn, queued)
    assert ["NEW WORDING" in request.text for request in model.seen] == [False, False, True]
    assert "Small" in model.seen[1].results[0]
    versions = [step.version for step in await service.steps("t") if step.kind == "desk"]
    assert len(set(versions)) == 2 and versions[-1] == service.desk.version and await verifies(service)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("agents/billing.md", "tools: [", "tools: [no_such_tool, ", "no_such_tool"),
        ("tools.py", "import json", "import json(", "tools.py, line 3"),
        ("tools.py", "import json", "raise SystemExit(1)", "SystemExit"),
        ("tools.py", "def list_prices()", "def list_prices(*sizes)", "list_prices"),
        ("desk.toml", "name =", "nmae =", 'Did you mean "name"?'),
        ("desk.toml", 'model = ""', 'model = "./no-such-model"', "no-such-model"),
        ("desk.toml", "[tools.refund]", '[canary]\ndesk = "../gone"\nshare = 0.1\n[tools.refund]', "../gone"),
        ("desk.toml", "[tools.refund]", '[mcp.shop]\ncommand = ["no-such-program"]\n[tools.refund]', "mcp.shop"),
        ("desk.toml", "[tools.refund]", '[mcp.shop]\ncommand = ["false"]\n[tools.refund]', "shop"),
        ("desk.toml", "[tools.refund]", '[webhooks.a]\nurl = "${HOOK}"\nsecret = "${S}"\n[tools.refund]', "webhooks.a"),
    ],
)
async def test_a_broken_desk_never_replaces_a_working_one(service, desk, model, file, old, new, cause):
    loaded = desks_loaded()
    reword(desk, "NEW WORDING")
    desk.edit(file, old, new)
    with pytest.raises(BadInput, match="old desk serves on") as refusal:
        await service.reload()
    assert cause in str(refusal.value) and "NEW WORDING" not in await prompt_now(service, model)
    assert desks_loaded() == loaded
    desk.edit(file, new, old)
    await service.reload()
    assert "NEW WORDING" in await prompt_now(service, model)


async def test_a_desk_that_hangs_as_it_loads_does_not_block_the_next_reload(service, desk, monkeypatch):
    monkeypatch.setattr(reloading, "LONGEST_IMPORT", 0.5)
    add_functions(desk, '\n_note("loading")\n')
    with desk.holding():
        with pytest.raises(BadInput, match="still loading"):
            await service.reload()
        monkeypatch.undo()
        desk.edit("tools.py", '\n_note("loading")\n', "")
        assert (await service.reload()).workers[0].version == service.desk.version


@pytest.mark.both_databases
async def test_every_worker_has_switched_when_a_reload_returns(start, desk, model):
    services = [await start(), await start(), await start()]
    reword(desk, "NEW WORDING")
    reloaded = await services[0].reload()
    assert [worker.version for worker in reloaded.workers] == [services[0].desk.version] * 3
    assert all(["NEW WORDING" in await prompt_now(service, model) for service in services])

    reword(desk, "NEWER STILL")
    await asyncio.gather(*(service.reload() for service in services))
    assert all(["NEWER STILL" in await prompt_now(service, model) for service in services])


async def test_a_worker_that_is_taken_for_dead_still_reports_its_own_reload(start, desk, monkeypatch):
    service = await start()
    monkeypatch.setattr(workers, "living", lambda tx, reload: [])
    reword(desk, "NEW WORDING")
    assert [worker.version for worker in (await service.reload()).workers] == [service.desk.version]


@pytest.mark.both_databases
async def test_a_dead_worker_is_waited_for_once_and_a_slow_one_for_as_long_as_it_takes(start, desk, monkeypatch):
    monkeypatch.setattr(workers, "LONGEST_SILENCE", 1.5)
    first, slow, dead = await start(), await start(), await start()
    dead._reloader._is_worker = False  # It never says that it is leaving.
    await crash(dead)
    load = slow._reloader._load
    slow._reloader._load = lambda: (threading.Event().wait(3), load())[1]
    reword(desk, "NEW WORDING")
    assert len((await first.reload()).workers) == 2 and slow.desk.version == first.desk.version
    assert await first._db.read(lambda tx: tx.value("SELECT count(*) FROM workers")) == 2


async def test_a_replica_whose_files_are_broken_is_reported(start, desk, tmp_path):
    elsewhere = Path(shutil.copytree(desk.path, tmp_path / "elsewhere"))
    here, there = await start(), await start(desk=elsewhere)
    before = there.desk.version
    (elsewhere / "desk.toml").write_text("nonsense")
    with pytest.raises(Conflict, match=r"Only 1 of 2 workers.*elsewhere"):
        await here.reload()
    assert there.desk.version == before


async def test_a_worker_that_was_starting_during_a_reload_reads_the_desk_again(start, desk, model):
    running, starting = await start(), Service()
    reword(desk, "NEW WORDING")
    await running.reload()
    async with starting:
        await until(lambda: starting.desk.version == running.desk.version)


async def test_the_command_asks_the_servers_and_says_when_there_is_none(start, desk, database):
    await start(background=False)
    with pytest.raises(NotFound, match="No server"):
        await reloading.reload_servers(database)
    server = await start()
    reword(desk, "NEW WORDING")
    before = server.desk.version
    assert (await reloading.reload_servers(database)).workers[0].version == server.desk.version != before
    desk.write("desk.toml", "nonsense")
    with pytest.raises(BadInput, match=r"desk\.toml"):
        await reloading.reload_servers(database)


async def test_old_versions_are_let_go_with_their_modules_and_their_mcp_servers(start, desk, model, tmp_path):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    notes_its_pid = "import os, runpy; print(os.getpid(), file=open('pids', 'a'), flush=True)"
    starter = f"{notes_its_pid}; runpy.run_path({str(MCP_SERVER)!r}, run_name='__main__')"
    desk.set(f'[mcp.shop]\ncommand = {json.dumps([sys.executable, "-c", starter])}\nenv = {{ TOKEN = "none" }}')
    service = await start()
    old, loaded = weakref.ref(service.runtime), len(desks_loaded())
    for _ in range(2):
        await service.reload()
    await until(lambda: not service._versions._discarding)
    gc.collect()
    assert old() is None and len(desks_loaded()) == loaded
    *ended, running = map(int, (desk.path / "pids").read_text().split())
    os.kill(running, 0)
    assert len(ended) == 2
    for pid in ended:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


async def test_no_turn_is_lost_and_no_write_is_repeated_while_reloads_go_on(start, desk, model):
    desk.edit("agents/billing.md", "tools: [", "tools: [file_bug, ")
    services = [await start(), await start()]
    model.then = lambda request: calls("file_bug", {"title": request.last}) if not request.results else says("Filed.")
    threads = []

    async def converse(service):
        while not reloading_is_over.is_set():
            threads.append(thread := f"t{len(threads)}")
            assert (await service.chat(thread, thread)).text == "Filed."

    reloading_is_over = asyncio.Event()
    talking = asyncio.gather(*map(converse, services * 2))
    for number in range(6):
        reword(desk, f"Wording {number}")
        await services[number % 2].reload()
    reloading_is_over.set()
    await talking
    assert sorted(call["title"] for call in desk.ran("file_bug")) == sorted(threads) and len(threads) > 6


async def test_a_waiting_approval_goes_on_under_the_new_version_once(service, desk, model):
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    await service.chat("t", "Refund it", customer_id="K1")
    desk.edit("tools.py", "Refunded {order_id}.", "Paid back {order_id}.")
    await service.reload()
    await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
    assert model.seen[-1].results == ["Paid back ORD-1001."] and len(desk.ran("refund")) == 1


async def test_a_reload_follows_a_link_to_the_next_release(start, desk, model, tmp_path):
    link = tmp_path / "current"
    link.symlink_to(Path(shutil.copytree(desk.path, tmp_path / "first")))
    service = await start(desk=link)
    reword(desk, "NEW WORDING")
    link.unlink()
    link.symlink_to(desk.path)
    await service.reload()
    assert "NEW WORDING" in await prompt_now(service, model)


async def test_timers_follow_a_reload(service, desk, model):
    await service.chat("t", "Hello")
    desk.set("close_after = 0.1")
    await service.reload()

    async def is_closed():
        return (await service.summary("t")).status == "closed"

    await until(is_closed)


def test_only_the_api_key_reloads_and_the_guards_follow(desk, model, cli):
    operator = cli("operators", "add", "ana").out.strip()
    site = {"Origin": "https://shop.example"}
    with serving() as http:
        assert http.post("/v1/desk/reload", headers=bearer(operator)).status_code == 403
        assert "access-control-allow-origin" not in http.get("/v1/widget", headers=site).headers
        desk.set('[widget]\norigins = ["https://shop.example"]', "[limits]\ntoken_per_minute = 1")
        assert len(http.post("/v1/desk/reload").json()["workers"]) == 1
        assert http.get("/v1/widget", headers=site).headers["access-control-allow-origin"] == site["Origin"]
        opened = http.post("/v1/threads", json={}).json()
        chat = f"/v1/threads/{opened['thread_id']}/chat"
        sent = [http.post(chat, json={"text": "Hi"}, headers=bearer(opened["token"])) for _ in range(3)]
        assert sent[-1].status_code == 429 or sent[-2].status_code == 429
