import asyncio

import pytest

from deskgraph.core.steps import ToolStep
from deskgraph.graphs import tool_cache

from support.model import calls, says
from support.rules import verifies


@pytest.fixture
async def cached(start, desk, model):
    desk.edit("agents/billing.md", "tools: [", "tools: [diagnose, ")
    desk.set("[tools.list_prices]\ncache = 300", "[tools.diagnose]\ncache = 300", "[tools.list_orders]\ncache = 0.01")
    return await start()


async def call(service, model, tool, args=None, thread="t", **options):
    model.script(calls(tool, args), says("Done."))
    await service.chat(thread, "Next", customer_id="K1", **options)
    return model.seen[-1].last


@pytest.mark.both_databases
async def test_a_result_is_used_again_on_its_own_thread_by_any_replica(cached, start, desk, model):
    assert await call(cached, model, "list_prices") == await call(await start(), model, "list_prices")
    assert len(desk.ran("list_prices")) == 1 and await verifies(cached)
    await call(cached, model, "list_prices", thread="another")
    assert len(desk.ran("list_prices")) == 2


async def test_other_arguments_an_error_and_an_old_result_are_read_afresh(cached, desk, model):
    for serial in ("1", "2", "1", "raises", "raises"):
        await call(cached, model, "diagnose", {"serial": serial})
    assert [ran["serial"] for ran in desk.ran("diagnose")] == ["1", "2", "raises", "raises"]
    await call(cached, model, "list_orders")
    await asyncio.sleep(0.02)
    await call(cached, model, "list_orders")
    assert len(desk.ran("list_orders")) == 2


@pytest.mark.parametrize("change", ["write", "context", "release", "close"])
async def test_whatever_may_change_a_result_empties_the_cache(cached, desk, model, change):
    await call(cached, model, "list_prices")
    if change == "write":
        await call(cached, model, "add_credit", {"amount": 5})
    elif change == "context":
        await cached.chat("t", "Hi", context={"currency": "EUR"})
    else:
        await cached.claim("t", "ana")
        await getattr(cached, change)("t", "ana")
    await call(cached, model, "list_prices")
    assert len(desk.ran("list_prices")) == 2


@pytest.mark.parametrize(("chars", "kept"), [(10, tool_cache.MAX_RESULTS), (12_000, 4)])
def test_the_cache_stays_small_and_keeps_the_newest(chars, kept):
    cache = {}
    for number in range(50):
        step = ToolStep(id="a", agent="a", tool="read", args={"n": number}, result="x" * chars, read_at=1)
        cache = tool_cache.after(cache, step)
    assert len(cache) == kept and "49" in list(cache)[-1]
