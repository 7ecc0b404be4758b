"""A replay shows what a model was really sent, whatever has become of the desk since."""

import json
import time
from pathlib import Path

import pytest

from deskgraph.core.errors import BadInput, NotFound
from deskgraph.replay.prompts import prompt_of

from support.model import calls, fails, says
from support.prompts import as_sent, stored_prompts

RECORDINGS = Path(__file__).parent.parent / "recordings"


def give_everything(desk):
    desk.edit("agents/billing.md", "tools: [", "reviewer: tone\nskills: [returns]\ntools: [delegate, remember, ")
    desk.write("reviewers/tone.md", "Be kind.")
    desk.write("skills/returns/SKILL.md", "---\nname: returns\ndescription: Returns.\n---\nAsk for the box.")
    desk.set(
        "history_turns = 2",
        'timezone = "Asia/Kathmandu"',
        '[[wrap_up]]\nname = "score"\nprompt = "Score."\noutput = "score"',
    )


@pytest.mark.both_databases
async def test_every_call_is_shown_exactly_after_the_desk_and_the_day_have_changed(start, desk, model, monkeypatch):
    give_everything(desk)
    service = await start()
    model.then = lambda request: says("ACCEPT" if "You review" in request.text else "Noted.")
    model.script(calls("remember", {"text": "Likes tea."}))
    await service.chat("earlier", "I like tea", customer_id="K1")
    model.seen.clear()
    model.script(calls("load_skill", {"name": "returns"}), says("It is $9.99."))
    await service.chat("t", "A return, ORD-1001", customer_id="K1", context={"plan": "Gold"})
    await service.write_note("t", "ana", "box", "Lost.", 0)
    for number in range(5):
        model.script(calls("delegate", {"task": f"Look {number}", "fork": number % 2 == 0}), calls("list_prices"))
        await service.chat("t", f"Question {number} [Desk] 你好")
    model.script(calls("transfer_to_tech", {"reason": "Leaks"}))
    await service.chat("t", "It leaks")
    model.script(says("Splendid!"), says("4"))
    await service.close("t", "ana")
    await service._upkeep.clock.ring_due("wrap_up")

    desk.write("agents/billing.md", "---\ndescription: Other.\ntools: [remember]\n---\nAll new.")
    (desk.path / "agents/tech.md").unlink()
    desk.edit("desk.toml", "history_turns = 2", "history_turns = 9")
    await service.reload()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3 * 86_400)
    assert await stored_prompts(service, "t") == [as_sent(request) for request in model.seen]
    assert "in short" in model.seen[-3].text and len(model.seen) > 30


async def test_a_specialists_call_and_a_history_that_had_to_be_shortened(start, desk, model):
    desk.set('topology = "supervisor"')
    service = await start()
    model.script(calls("ask_tech_agent", {"task": "Diagnose it"}), calls("diagnose", {"serial": "long"}))
    model.script(fails(400, "context_length_exceeded"))
    await service.chat("t", "It leaks")
    del model.seen[2]
    assert await stored_prompts(service, "t") == [as_sent(request) for request in model.seen]
    assert "[…]" in model.seen[2].text


async def test_a_call_that_failed_has_its_prompt_and_other_steps_have_none(service, model):
    model.script(fails(400))
    await service.chat("t", "Hello")
    assert await stored_prompts(service, "t") == [as_sent(model.seen[0])]
    with pytest.raises(NotFound, match="Its latest are 4"):
        await prompt_of(service, "t", 2)


def test_prompts_travel_with_an_export_and_leave_nothing_of_the_customer_behind(desk, model, cli, monkeypatch):
    cli("chat", "--thread", "t", "--customer", "K-SECRET", "Hello \x1b[31m")
    exported = cli("export", "t").out
    assert "K-SECRET" not in exported.splitlines()[0]
    Path("t.jsonl").write_text(exported)
    monkeypatch.setenv("DESKGRAPH_DB", "laptop.db")
    desk.edit("agents/billing.md", "tools: [", "tools: [diagnose, ")
    assert cli("import", "t.jsonl").code == 0 and cli("export", "t").out == exported
    shown = json.loads(cli("replay", "t", "--prompt", 5, "--json").out)
    assert shown["exact"] and (shown["messages"], shown["tools"]) == (model.seen[0]["messages"], model.seen[0]["tools"])
    plain = cli("replay", "t", "--prompt", 5).out
    assert "signed in as K-SECRET" in plain and "list_prices" in plain and "\x1b" not in plain

    Path("t.jsonl").write_text(exported.replace('"system": "', '"system": 1, "was": "', 1))
    assert '"instructions" must be' in cli("import", "t.jsonl", "--replace").err


def test_a_call_from_before_prompts_were_kept_says_that_it_is_todays(desk, cli):
    desk.set("answer_while_waiting = true", "[queues.engineers]")
    cli("import", RECORDINGS / "team.format-3.jsonl")
    seq = next(
        step["seq"] for step in json.loads(cli("replay", "story", "--json").out)["steps"] if step["kind"] == "model"
    )
    shown = cli("replay", "story", "--prompt", seq)
    assert "It leaks" in shown.out and "today's desk" in shown.err


async def test_a_python_agents_own_model_is_not_seen(start, desk):
    agent = "description = 'Parcels.'\nwrites = False\ndef agent(state):\n    return {'messages': [('ai', 'Here.')]}\n"
    desk.write("agents/parcels.py", agent)
    desk.edit("desk.toml", '"billing"', '"parcels"')
    service = await start()
    await service.chat("t", "Hello")
    (call,) = [step for step in await service.steps("t") if step.kind == "model"]
    with pytest.raises(BadInput, match="its own model"):
        await prompt_of(service, "t", call.seq)


def test_the_route_is_for_staff(http, model):
    opened = http.post("/v1/threads", json={}).json()
    path = f"/v1/threads/{opened['thread_id']}"
    http.post(f"{path}/chat", json={"text": "Hello"})
    assert http.get(f"{path}/steps/4/prompt").json()["messages"] == model.seen[0]["messages"]
    assert http.get(f"{path}/steps/4/prompt", headers={"Authorization": f"Bearer {opened['token']}"}).status_code == 403
    assert http.get(f"{path}/steps/{10**30}/prompt").status_code == 404
