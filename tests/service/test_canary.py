"""Giving a share of the threads to another desk, and comparing the two."""

import json
from pathlib import Path

import pytest

from deskgraph.core.errors import NotFound
from deskgraph.core.filters import Filter

from support.desks import with_canary
from support.model import calls, says
from support.rules import verifies
from support.running import serving

PRICES = "[prices.scripted]\ninput = 1000\noutput = 2000"


def take_table_out(desk):
    desk.write("desk.toml", (desk.path / "desk.toml").read_text().partition("[canary]")[0])


def is_on_trial(model):
    return "ON TRIAL" in model.seen[-1].text


@pytest.mark.both_databases
async def test_a_thread_keeps_its_variant_across_workers_restarts_closes_and_a_new_share(start, desk, model):
    with_canary(desk, 0.3)
    first = await start()
    variants = {}
    for thread in (f"t{number}" for number in range(40)):
        await first.chat(thread, "Hello")
        variants[thread] = "canary" if is_on_trial(model) else "main"
    assert 4 <= list(variants.values()).count("canary") <= 22

    desk.edit("desk.toml", "share = 0.3", "share = 0.9")
    second = await start()
    for thread, variant in variants.items():
        await second.close(thread, "ana")
        await second.chat(thread, "Again")
        assert (await second.thread(thread)).variant == variant and is_on_trial(model) == (variant == "canary")
    found = await second.search(Filter(variant="canary"))
    assert {thread.thread_id for thread in found} == {name for name in variants if variants[name] == "canary"}


async def test_an_approval_a_suggestion_a_fork_and_a_replay_all_use_the_canary(start, desk, model):
    trial = with_canary(desk, 1)
    trial.edit("tools.py", "Refunded {order_id}.", "Paid back {order_id}.")
    trial.write("help/new.md", "# New\n\nOnly on trial.")
    service = await start()
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    await service.chat("t", "Refund it", customer_id="K1")
    other = await start()
    await other.decide("t", (await other.thread("t")).approval.id, "ana", True)
    assert (
        model.seen[-1].results == ["Paid back ORD-1001."] and len(trial.ran("refund")) == 1 and not desk.ran("refund")
    )

    await service.suggest("t")
    assert is_on_trial(model) and await verifies(service)
    await service.chat(await service.fork("t", 3), "Hello")
    assert is_on_trial(model) and (await service.article("new.md", thread_id="t")).title == "New"

    desk.edit("desk.toml", "share = 1", "share = 0")
    await service.reload()
    await service.chat("main", "Hello")
    with pytest.raises(NotFound):
        await service.article("new.md", thread_id="main")


@pytest.mark.parametrize("begin", ["upload", "send", "open"])
async def test_a_thread_gets_its_variant_however_it_begins(start, desk, model, begin):
    with_canary(desk, 1).edit("desk.toml", '"billing"', '"tech"')
    service = await start()
    thread = "t"
    if begin == "upload":
        await service.upload(thread, "log.txt", b"disk full")
    elif begin == "send":
        assert (await service.send(thread, "News.")).author == "tech"
    else:
        thread, _ = await service.open_thread()
    assert (await service.chat(thread, "Hello")).owner == "tech" and (await service.thread(thread)).variant == "canary"


async def test_after_a_rollback_its_threads_go_on_even_if_their_agent_is_gone(start, desk, model):
    trial = with_canary(desk, 1)
    trial.write("agents/sales.md", "---\ndescription: Sells.\ntools: [refund]\n---\nSell.")
    trial.edit("desk.toml", '"billing"', '"sales"')
    service = await start()
    assert (await service.chat("talking", "Hello")).owner == "sales"
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    await service.chat("approval", "Refund it", customer_id="K1")
    await service.claim("talking", "ana")
    assert (await service.release("talking", "ana", "sales")).owner == "sales"

    take_table_out(desk)
    await service.reload()
    assert (await service.chat("talking", "Still there?")).owner == "billing" and "Hello" in model.seen[-1].text
    decided = await service.decide("approval", (await service.thread("approval")).approval.id, "ana", True)
    assert decided.replies and len(desk.ran("refund")) == 1 and not trial.ran("refund")
    assert (await service.thread("talking")).variant == "canary" and await service.reports.comparison() is None


@pytest.mark.both_databases
@pytest.mark.parametrize("share", [0.999999, 1])
async def test_a_later_canary_gets_neither_the_threads_nor_the_results_of_one_that_was_rolled_back(
    start, desk, model, share
):
    with_canary(desk, share)
    with_table = (desk.path / "desk.toml").read_text()
    service = await start()
    await service.chat("t", "Hello")
    assert is_on_trial(model)
    take_table_out(desk)
    await service.reload()
    desk.write("desk.toml", with_table)
    await service.reload()
    for thread in ("t", await service.fork("t", 2)):
        await service.chat(thread, "Still there?")
        assert not is_on_trial(model)
    assert (await service.reports.comparison()).threads == {"main": 0, "canary": 0}


async def test_a_queue_is_the_main_desks_and_the_canary_is_warned_of_it(start, desk, model, caplog):
    with_canary(desk, 1).set('[queues.gold]\nagents = ["billing"]')
    service = await start()
    model.script(calls("transfer_to_human"))
    await service.chat("t", "Hello")
    assert (await service.thread("t")).queue == "general" and '"queues" differently' in caplog.text


async def test_a_helper_that_is_imported_relatively_is_part_of_the_version(start, desk):
    trial = with_canary(desk)
    trial.write("rates.py", "RATE = 1")
    trial.edit("tools.py", "import json", "import json\nfrom . import rates")
    service = await start()
    before = service.desk.trial
    trial.write("rates.py", "RATE = 2")
    await service.reload()
    assert service.desk.trial != before


async def test_what_is_masked_is_the_main_desks_choice_and_a_copied_table_means_nothing(start, desk, model):
    trial = with_canary(desk, 1)
    trial.set('[canary]\ndesk = "../trial"\nshare = 0.5')
    desk.set("mask = ['Small']")
    model.script(calls("list_prices"))
    await (await start()).chat("t", "Prices?")
    assert "[masked]" in model.seen[-1].results[0] and is_on_trial(model)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("../trial", ".", "names this desk itself"),
        ("../trial", "../trail", "no desk.toml"),
        ("share = 0.5", "share = 10", "less than or equal to 1"),
        ("share = 0.5", "", '"canary.share"'),
    ],
)
def test_a_mistake_in_the_table_is_named(desk, cli, old, new, cause):
    with_canary(desk)
    desk.edit("desk.toml", old, new)
    checked = cli("check")
    assert checked.code == 2 and cause in checked.err and "desk.toml" in checked.err


def test_check_looks_at_the_canary_too(desk, cli):
    trial = with_canary(desk)
    assert "Its canary" in cli("check").out
    trial.edit("agents/tech.md", "tools: [", "tools: [no_such_tool, ")
    assert "trial/agents/tech.md" in cli("check").err


def test_an_exported_thread_keeps_its_variant_and_counts_in_no_comparison(desk, model, cli):
    with_canary(desk, 0.999999)
    cli("chat", "--thread", "t", "Hello")
    Path("t.jsonl").write_text(cli("export", "t").out)
    assert json.loads(cli("canary", "--json").out)["threads"] == {"main": 0, "canary": 1}
    assert cli("import", "t.jsonl", "--replace").code == 0 and "on the canary" in cli("replay", "t").out
    assert json.loads(cli("canary", "--json").out)["threads"] == {"main": 0, "canary": 0}


async def play_trial(service, model, threads):
    """The main desk calls a person every time. The canary answers, and is rated up."""
    model.then = lambda request: says("Here.") if "ON TRIAL" in request.text else calls("transfer_to_human")
    for thread in threads:
        answer = await service.chat(thread, "Help")
        if answer.status == "open":
            await service.rate(thread, answer.replies[0].seq, "down")
            await service.rate(thread, answer.replies[0].seq, "up")
    comparison = await service.reports.comparison()
    return comparison, {measure.name: measure for measure in comparison.measures}


@pytest.mark.both_databases
async def test_it_is_too_early_to_tell_until_it_is_not(start, desk, model):
    desk.set(PRICES)
    service = await start()
    await service.chat("from before", "Hello")
    trial = with_canary(desk)
    await service.reload()
    await service.open_thread()
    comparison, measures = await play_trial(service, model, [f"early{number}" for number in range(12)])
    assert sum(comparison.threads.values()) == 12
    assert {measure.verdict for measure in measures.values()} == {"too early to tell"}

    comparison, measures = await play_trial(service, model, [f"later{number}" for number in range(70)])
    alone, helpful, cost = measures["no_person"], measures["helpful"], measures["cost"]
    assert (alone.main.mean, alone.canary.mean, alone.verdict) == (0, 1, "better") and 0 < alone.main.high < 0.5
    assert (helpful.main.mean, helpful.canary.mean, helpful.verdict) == (None, 1, "too early to tell")
    assert cost.main.mean == pytest.approx(0.06) == cost.canary.mean and cost.verdict == "about the same"
    assert measures["seconds"].canary.threads == comparison.threads["canary"] and measures["seconds"].canary.mean > 0

    await service.delete("later0")
    await service.chat(await service.fork("later1", 2), "In a sandbox")
    assert sum((await service.reports.comparison()).threads.values()) == 81

    trial.write("help/new.md", "# New\n\nArticles need no reload, so every process must go on with the same trial.")
    assert sum((await (await start()).reports.comparison()).threads.values()) == 81
    trial.edit("agents/billing.md", "ON TRIAL", "ON TRIAL AGAIN")
    await service.reload()
    assert (await service.reports.comparison()).threads == {"main": 0, "canary": 0}


def test_the_metrics_and_the_command_show_the_comparison_only_while_there_is_one(desk, model, cli):
    cli("chat", "Hello")
    assert "no [canary] table" in cli("canary").err
    with serving() as http:
        assert "canary" not in http.get("/metrics").text and http.get("/v1/desk/canary").json() == {"comparison": None}
        with_canary(desk)
        http.post("/v1/desk/reload").raise_for_status()
        for number in range(20):
            http.post(f"/v1/threads/t{number}/chat", json={"text": "Hello"})
        lines = http.get("/metrics").text.splitlines()
    assert 'deskgraph_canary_measure{measure="tokens",value="mean",variant="canary"} 55.0' in lines
    assert 'deskgraph_canary_verdict{measure="no_person",verdict="too early to tell"} 1.0' in lines
    assert any(line.startswith('deskgraph_canary_measure{measure="no_person",value="low"') for line in lines)
    assert "Tokens in a thread" in cli("canary").out
