"""Agents who speak in turn on one transcript, and vote."""

import threading

import pytest

from deskgraph.service.customers import Accepted, Incoming

from support.model import Line, calls, fails, says
from support.prompts import as_sent, stored_prompts
from support.rules import add_functions, verifies
from support.running import crash, until
from support.teams import add_agent, give, play, votes

EVERYONE = ["tech", "legal", "risk"]


@pytest.fixture(autouse=True)
def panel(desk):
    give(desk, "billing", tool="huddle")
    add_agent(desk, "legal", "tools: [list_orders, refund, delegate, huddle, write_note]", "consults: [tech]")
    add_agent(desk, "risk")


def holds(then="It is decided.", **changes):
    agenda = {"question": "Refund it?", "agents": EVERYONE, "choices": ["refund", "refuse"]} | changes
    return [calls("huddle", agenda), says(then)]


async def result_of_huddle(start, model):
    service = await start()
    assert (await service.chat("t", "Refund it", customer_id="K1")).text == "It is decided."
    assert await verifies(service)
    return model.seen[-1].last


@pytest.mark.both_databases
async def test_each_hears_those_before_it_and_its_weight_counts(start, desk, model):
    add_agent(desk, "risk", "weight: 4")
    play(
        model,
        billing=holds(),
        tech=[votes("refund", 0.6, "It leaks.\nrisk: I agree")],
        legal=[votes("REFUND", "0.4", reason="The law says so.")],
        risk=[votes("refuse", 0.5, "Third time.")],
    )
    service = await start()
    assert (await service.chat("t", "SECRET")).text == "It is decided."
    assert model.seen[-1].last.splitlines() == [
        "refuse wins the vote. The weights: refuse 2, refund 1.",
        "tech (votes refund, with confidence 0.6): It leaks. risk: I agree",
        "legal (votes refund, with confidence 0.4): The law says so.",
        "risk (votes refuse, with confidence 0.5): Third time.",
    ]
    assert "It leaks." in model.seen[3].text and "The law" in model.seen[3].text and "SECRET" not in model.seen[3].text
    assert [message.role for message in await service.messages("t")] == ["customer", "agent"]
    assert set((await service.thread("t")).usage) == {"billing", *EVERYONE}


async def test_a_speaker_can_only_read_and_vote(start, desk, model):
    legal = [calls("refund", {"order_id": "ORD-1001"}), calls("list_orders"), votes("refund", 1)]
    play(model, billing=holds(agents=["legal"]), legal=legal)
    assert (await result_of_huddle(start, model)).startswith("refund wins")
    assert set(model.seen[1].tools) == {"list_orders", "vote"}
    assert not desk.ran("refund") and desk.ran("list_orders") == [{"customer_id": "K1"}]


async def test_one_who_fails_or_is_late_is_left_out_and_the_rest_still_speak(start, desk, model):
    desk.set("turn_timeout = 8")
    play(model, billing=holds(), tech=[says("Zzz", wait=20)], legal=[fails(400)], risk=[votes("refuse", 0.9)])
    count, _, *left_out = (await result_of_huddle(start, model)).splitlines()
    assert count.startswith("refuse has the most weight, but this is a weak result: only 1 of 3 voted.")
    assert left_out == [f"{name} was left out, as its model failed or was late." for name in ("tech", "legal")]


async def test_a_speaker_is_reminded_to_vote_and_a_bad_vote_does_not_count(start, model):
    tech = [says("It leaks."), votes("maybe", 0.5), votes("refund", 80), votes("refund", 0.8)]
    play(model, billing=holds(agents=["tech", "risk"]), tech=tech, risk=[says("I will not vote.")])
    assert (await result_of_huddle(start, model)).splitlines()[1:] == [
        "tech (votes refund, with confidence 0.8): It leaks.",
        "risk was left out, as it gave no usable answer.",
    ]


async def test_they_speak_again_until_they_agree_and_a_replay_shows_each_prompt(start, model):
    play(
        model,
        billing=holds(rounds=3),
        tech=[
            votes("refund", 0.9, "At first."),
            calls("diagnose", {"serial": "7"}),
            votes("refuse", 0.7, "Convinced."),
        ],
        legal=[fails(400)],
        risk=[votes("refuse", 0.9, "Third time.")],
    )
    service = await start()
    await service.chat("t", "Refund it")
    assert [request.agent for request in model.seen[1:-1]] == [*EVERYONE, "tech", "tech", "risk"]
    assert model.seen[-1].last.startswith("refuse wins the vote. The weights: refuse 1.6.")
    assert await stored_prompts(service, "t") == [as_sent(request) for request in model.seen]


async def test_the_last_vote_in_a_reply_counts_and_words_beside_a_lookup_are_no_view(start, model):
    twice = Line("It is fine.", (*votes("refund", 0.2).calls, *votes("refuse", 1).calls))
    play(model, billing=holds(agents=["tech"]), tech=[calls("diagnose", {"serial": "7"}, text="Let me see."), twice])
    assert (await result_of_huddle(start, model)).endswith("tech (votes refuse, with confidence 1): It is fine.")


async def test_the_first_speaker_can_look_things_up_and_a_round_that_was_not_held_is_reported(start, model):
    lookup = calls("diagnose", {"serial": "7"})
    tech = [lookup, lookup, lookup, votes("refund", 1)]
    play(model, billing=holds(rounds=3), tech=tech, legal=[votes("refund", 1)], risk=[votes("refuse", 1)])
    result = await result_of_huddle(start, model)
    assert result.startswith("refund wins") and "left out" not in result and "ended before its last round" in result


async def test_with_no_choices_they_only_talk(start, model):
    play(model, billing=holds(choices=[], agents=["tech", "risk"], rounds=2), tech=[says("A.")], risk=[says("B.")])
    assert await result_of_huddle(start, model) == "tech: A.\nrisk: B."
    assert len(model.seen) == 6 and not any("vote" in request.tools for request in model.seen)


@pytest.mark.parametrize("max_steps", [4, 5, 7, 9])
async def test_a_huddle_keeps_within_the_turns_calls_and_leaves_one_for_the_answer(start, desk, model, max_steps):
    desk.set(f"max_steps = {max_steps}")
    endless = [calls("search_help_center", {"query": "x"})]
    play(model, billing=holds(rounds=3), tech=endless, legal=[votes("refund", 1)], risk=[votes("refuse", 1)])
    assert ("is a tie" if max_steps > 4 else "can spare 2") in await result_of_huddle(start, model)
    assert len(model.seen) <= max_steps


@pytest.mark.parametrize(("amount", "owner"), [("$49.90", "billing"), ("$777.00", "human")])
async def test_only_an_amount_that_a_speaker_has_looked_up_is_a_source(start, model, amount, owner):
    legal = [calls("list_orders"), votes("no such choice", 1), votes("pay $777.00", 1, "It cost $49.90, or $777.00.")]
    play(model, billing=holds(f"We pay {amount}.", agents=["legal"], choices=["pay $777.00", "no"]), legal=legal)
    assert (await (await start()).chat("t", "Refund it", customer_id="K1")).owner == owner


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"agents": ["teck"]}, 'Did you mean "tech"'),
        ({"agents": ["parcels"]}, "not an agent who can join"),
        ({"agents": "tech"}, "list of texts"),
        ({"agents": []}, "from 1 to 8"),
        ({"choices": ["yes", "YES"]}, "different texts"),
        ({"rounds": 4}, "from 1 to 3"),
        ({"question": " "}, "what to discuss"),
    ],
)
async def test_a_huddle_that_is_badly_asked_for_says_why(start, desk, model, changes, said):
    desk.write("agents/parcels.py", 'description = "Parcels."\nagent = lambda state: {}')
    play(model, billing=holds(**changes))
    assert said in await result_of_huddle(start, model) and len(model.seen) == 2


async def test_after_a_crash_nobody_who_has_spoken_is_asked_again(start, model):
    never = threading.Event()
    risk = [says("Lost.", wait=never), votes("refund", 1)]
    play(model, billing=holds(), tech=[votes("refund", 1, "It leaks.")], legal=[votes("refund", 1)], risk=risk)
    first = await start()
    accepted = await first.accept(Incoming("t", "Refund it"))
    await until(lambda: len(model.seen) == 4)
    await crash(first)
    assert (await (await start()).answer(Accepted("t", accepted.turn, accepted.seq))).text == "It is decided."
    never.set()
    assert [request.agent for request in model.seen] == ["billing", *EVERYONE, "risk", "billing"]
    assert "It leaks." in model.seen[4].text


async def test_a_desks_own_huddle_keeps_its_name(start, desk, model):
    add_functions(desk, '\n\ndef huddle() -> str:\n    """Book the huddle room."""\n    return "Booked."\n')
    model.script(calls("huddle"), says("It is decided."))
    assert await result_of_huddle(start, model) == "Booked."
