"""What the desk remembers of a customer, and how it is exported and erased."""

import json
import os
from pathlib import Path

import pytest

from deskgraph.checkpoints import copying, memories
from deskgraph.core.errors import NotFound

from support.model import Line, calls, says
from support.rules import add_functions, verifies

FERNS = "Keeps ferns in a lighthouse."


@pytest.fixture(autouse=True)
def with_memory(desk):
    desk.edit("agents/billing.md", "tools: [", "tools: [remember, ")


async def remember(service, model, text=FERNS, thread="first", customer="K1"):
    model.script(calls("remember", {"text": text}), says("Noted."))
    await service.chat(thread, "About my plants", customer_id=customer)


async def facts(service, customer="K1"):
    return [memory.text for memory in (await service.export_customer(customer)).memories]


@pytest.mark.both_databases
async def test_a_fact_reaches_that_customers_later_threads_and_nobody_elses(service, model):
    await remember(service, model)
    model.script(calls("transfer_to_tech"))
    await service.chat("t", "Hello", customer_id="K1")
    billing, tech = model.seen[-2:]
    assert FERNS in billing.text and FERNS in tech.text and FERNS not in billing["messages"][0]["content"]
    assert "About my plants" in billing.text and "About my plants" not in tech.text
    await service.chat("other", "Hello", customer_id="K2")
    await service.chat("visitor", "Hello")
    assert not any("lighthouse" in seen.text or "plants" in seen.text for seen in model.seen[-2:])


async def test_memory_is_recorded_where_it_is_read_and_only_when_it_changes(service, model):
    await remember(service, model)
    for _ in range(3):
        await service.chat("t", "Hello", customer_id="K1")
    assert [step.facts[0]["text"] for step in await service.steps("t") if step.kind == "recall"] == [FERNS]
    await service.delete("first")
    await service.chat("t", "Hello")
    assert "lighthouse" not in model.seen[-1].text and await verifies(service)


async def test_a_fact_is_masked_and_no_source_for_an_amount(service, model):
    await remember(service, model, "Is owed $77.70, on card 4111 1111 1111 1111.")
    assert "4111 1111" not in (await facts(service))[0]
    model.script(says("We owe you $77.70."), says("Let me check."))
    assert (await service.chat("t", "Hello", customer_id="K1")).text == "Let me check."


@pytest.mark.both_databases
async def test_facts_are_bounded_in_number_and_length_and_are_kept_once(service, model):
    texts = [f"Fact {letter}" for letter in "abcdefghijklmnopqrstuvwxy"]
    model.script(Line(calls=tuple(("remember", {"text": text}) for text in [*texts, "fact Y", "x" * 301])))
    await service.chat("t", "Much to tell", customer_id="K1")
    assert await facts(service) == [*texts[-memories.MAX_FACTS : -1], "fact Y"]
    assert "at most 300" in model.seen[-1].results[-1]


async def test_an_operator_removes_a_fact_and_open_threads_stop_seeing_it(service, model):
    await remember(service, model)
    await service.chat("t", "Hello", customer_id="K1")
    past = await service.past("t")
    assert [other.thread_id for other in past.threads] == ["first"]
    (memory,) = past.memories
    await service.forget(memory.thread_id, "ana", memory.seq)
    await service.chat("t", "Hello again")
    assert "lighthouse" not in model.seen[-1].text and not await facts(service)
    with pytest.raises(NotFound):
        await service.forget(memory.thread_id, "ana", memory.seq)


async def test_a_fork_neither_writes_memory_nor_reads_what_came_later(service, model):
    await service.chat("t", "Hello", customer_id="K1")
    fork = await service.fork("t", (await service.messages("t"))[0].seq)
    await remember(service, model)
    await remember(service, model, "Lives in a fork.", fork)
    assert "lighthouse" not in model.seen[-1].text and await facts(service) == [FERNS]
    await service.chat("t", "Hello again")
    assert len((await service.past("t")).threads) == 1 and not (await service.past(fork)).memories


async def test_a_customer_who_only_claims_a_name_gets_no_memory(start, desk, model):
    desk.set('identity = "claimed"')
    service = await start()
    await remember(service, model)
    model.script(calls("list_orders", {"customer_id": "K1"}), calls("remember", {"text": "Owns it all."}))
    await service.chat("visitor", "I am K1")
    assert "lighthouse" not in model.seen[-1].text and "remember" not in model.seen[-1].tools
    assert await facts(service) == [FERNS]


async def test_a_desks_own_remember_keeps_its_name_and_such_a_desk_recalls_nothing(start, desk, model):
    add_functions(desk, '\ndef remember(text: str) -> str:\n    """Ours."""\n    return "In the CRM."\n')
    service = await start()
    await remember(service, model)
    assert model.seen[-1].last == "In the CRM."
    await service.chat("t", "Hello", customer_id="K1")
    assert not await facts(service) and "recall" not in [step.kind for step in await service.steps("t")]


@pytest.mark.both_databases
async def test_erasing_a_customer_leaves_nothing_of_them_in_any_table(service, model):
    await remember(service, model, customer="Zephyrine")
    await service.chat("t", "Hello", customer_id="Zephyrine", message_id="m", context={"home": "lighthouse"})
    await service.fork("t", (await service.messages("t"))[0].seq)
    await remember(service, model, "Likes tea.", "other", "K2")
    exported = await service.export_customer("Zephyrine")
    assert [thread.thread_id for thread in exported.threads] == ["t", "first"]
    assert exported.threads[1].messages[0].text == "About my plants"

    assert await service.delete_customer("Zephyrine") == 3
    tables = [*copying.TABLES, "checkpoints"]
    everything = await service._db.read(lambda tx: str([tx.rows(f"SELECT * FROM {table}") for table in tables]))
    assert "Likes tea" in everything and "lighthouse" not in everything and "zephyr" not in everything.lower()


def test_the_commands_export_and_erase_a_customer_and_a_case_or_an_import_treats_memory_rightly(cli, model):
    model.script(calls("remember", {"text": FERNS}), says("Noted."))
    cli("chat", "--thread", "t", "--customer", "K1", "About my plants")
    Path("cases.yaml").write_text(cli("case", "t").out)
    model.script(calls("remember", {"text": "Said in a test."}), says("Noted."))
    assert cli("eval", "cases.yaml").code == 0 and "lighthouse" not in model.seen[-1].text

    Path("t.jsonl").write_text(cli("export", "t").out)
    assert cli("customer", "erase", "k1").code == 2 and cli("customer", "erase", "K1").code == 0
    assert cli("customer", "export", "K1").code == 2 and cli("import", "t.jsonl").code == 0
    assert cli("backup", "copy.db").code == 0
    os.environ["DESKGRAPH_DB"] = "copy.db"
    assert [memory["text"] for memory in json.loads(cli("customer", "export", "K1").out)["memories"]] == [FERNS]
