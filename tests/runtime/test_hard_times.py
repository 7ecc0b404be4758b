"""A turn that kills its process, a drain, and a full disk."""

import asyncio
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.checkpoints.backends import sqlite
from deskgraph.core.errors import Unavailable, Unfinished
from deskgraph.core.filters import Filter
from deskgraph.runtime import suspects
from deskgraph.service.customers import Incoming

from support.model import calls, says
from support.running import crash, until


@settings(derandomize=True, deadline=None)
@given(st.permutations(range(60)), st.integers(2, 60))
def test_only_the_turn_that_kills_its_process_runs_out_of_attempts(order, count):
    attempts = dict.fromkeys(order[:count], 1)
    poison = min(attempts)
    while max(attempts.values()) < suspects.MAX_ATTEMPTS or len(attempts) > 1:
        by_attempts = dict(sorted(attempts.items(), key=lambda item: item[1]))
        running = suspects.that_may_start({key: made for key, made in by_attempts.items() if made < 5}, [])
        assert running
        for turn in running:
            attempts[turn] += 1
            if poison not in running:
                del attempts[turn]
        assert all(made < suspects.MAX_ATTEMPTS for turn, made in attempts.items() if turn != poison)
    assert list(attempts) == [poison]


@pytest.mark.both_databases
async def test_turns_on_their_last_attempt_run_one_at_a_time(start, model):
    first = await start()
    model.then = lambda _: says("Lost.", wait=threading.Event())
    for name in "ab":
        await first.accept(Incoming(name, "Hello", "m"))
    await until(lambda: len(model.seen) == 2)
    await first._db.write(lambda tx: tx.run("UPDATE queue SET attempts = 4"))
    await crash(first)
    go = threading.Event()
    model.then = lambda _: says("Found.", wait=go)
    second = await start()
    await second._upkeep.stop()
    for name in "ab":
        await second.accept(Incoming(name, "Hello?"))
    for _ in range(2):
        await second._upkeep.look_after_turns()
    assert len(second._runner._tasks) == 1
    go.set()
    second._upkeep.start_for_own_turns()
    assert [(await second.chat(name, "Hello", message_id="m")).text for name in "ab"] == ["Found."] * 2


@pytest.mark.both_databases
async def test_a_drain_leaves_a_write_that_it_might_cut_off_to_the_next_process(start, desk, model):
    stopping = await start()
    go = threading.Event()
    model.script(calls("transfer_to_tech"), calls("file_bug", {"title": "Leak"}, wait=go), says("Filed."))
    call = asyncio.create_task(stopping.chat("t", "File it", message_id="m"))
    await until(lambda: len(model.seen) == 2)
    stopping.stop()
    go.set()
    with pytest.raises(Unfinished):
        await call
    await stopping.__aexit__()
    assert not desk.ran("file_bug")
    assert (await (await start()).chat("t", "File it", message_id="m")).text == "Filed."
    assert len(desk.ran("file_bug")) == 1 and len(model.seen) == 3


async def test_a_drain_still_runs_a_write_that_has_time_to_end(start, desk, model):
    desk.set("tool_timeout = 5")
    stopping = await start()
    go = threading.Event()
    model.script(calls("transfer_to_tech"), calls("file_bug", {"title": "Leak"}, wait=go), says("Filed."))
    accepted = await stopping.accept(Incoming("t", "File it"))
    stopping.stop()
    go.set()
    assert (await stopping.answer(accepted)).text == "Filed."


@pytest.fixture
def disk(monkeypatch):
    """While `disk.is_full` is set, every commit fails."""
    run_once = sqlite.Sqlite._run_once

    def unless_full(db, work, writes):
        if writes and unless_full.is_full:
            raise OSError(28, "No space left on device")
        return run_once(db, work, writes)

    unless_full.is_full = False
    monkeypatch.setattr(sqlite.Sqlite, "_run_once", unless_full)
    return unless_full


async def test_on_a_full_disk_the_desk_is_unhealthy_and_can_still_be_looked_into(start, model, disk):
    service = await start(background=False)
    await service.chat("t", "Hello")
    await service.check_health()
    disk.is_full = True
    assert b"deskgraph_" in await service.reports.metrics()
    assert await service.search(Filter(text="hello")) == []
    with pytest.raises(Unavailable, match="No space"):
        await service.check_health()
    disk.is_full = False
    await service.check_health()


async def test_a_wait_for_the_disk_is_not_taken_from_the_turns_time(start, desk, model, disk):
    desk.set("turn_timeout = 2")
    service = await start()
    await service.chat("warm", "Hello")
    model.script(calls("list_prices", wait=(go := threading.Event())), says("There are two sizes."))
    accepted = await service.accept(Incoming("t", "Prices?"))
    await until(lambda: len(model.seen) == 2)
    disk.is_full = True
    go.set()
    await asyncio.sleep(2.2)
    disk.is_full = False
    assert (await service.answer(accepted)).text == "There are two sizes."
