"""The desk as the caller of another company's agent, which runs on the SDK's own server."""

import asyncio
import json
import os

import pytest
from a2a.client import A2AClientError
from a2a.types import StreamResponse, Task, TaskState, TaskStatus
from a2a.utils.errors import InvalidParamsError, TaskNotFoundError

from deskgraph.core.errors import BadInput
from deskgraph.desk.load import load_desk
from deskgraph.evaluation.saving import case_of
from deskgraph.replay import rerun
from deskgraph.service.customers import Accepted, Incoming
from deskgraph.tools.a2a.exchange import exchange

from support.a2a_agent import Carrier, moves, replies
from support.model import calls, says
from support.rules import verifies
from support.running import crash, until
from support.teams import add_agent, give

KEY = "the-carriers-key-0123456789"
TRANSFER = calls("transfer_to_carrier", {"reason": "A late parcel."})
CONSULT = calls("ask_carrier_agent", {"task": "Where is P-1?"})


@pytest.fixture
def unstarted(desk):
    carrier = Carrier()
    os.environ["CARRIER_KEY"] = KEY
    give(desk, "billing", consults="carrier")
    about = "description: Where a parcel is, its tracking and its delivery."
    desk.write("agents/carrier.md", f"---\n{about}\na2a: {carrier.url}\nkey: ${{CARRIER_KEY}}\n---\n")
    return carrier


@pytest.fixture
def carrier(unstarted):
    with unstarted.serving():
        yield unstarted


async def never(context, queue):
    await asyncio.sleep(30)


@pytest.mark.both_databases
async def test_it_is_sent_the_last_message_and_the_reason_and_nothing_else(carrier, service, model):
    model.script(calls("list_orders"), says("Two orders."), calls("list_orders"), TRANSFER)
    carrier.script(replies("It is in Leeds, and costs $777.00."), moves("completed", "Done", "Tomorrow."))
    await service.chat("t", "EARLIER", customer_id="K1", context={"plan": "GOLD"})
    file = await service.upload("t", "note.txt", b"FILED")
    first = await service.chat("t", "Where is it? Card 4242 4242 4242 4242", attachments=[file.id])
    second = await service.chat("t", "When?")

    assert [(reply.author, reply.text) for reply in (*first.replies, *second.replies)] == [
        ("carrier", "It is in Leeds, and costs $777.00."),
        ("carrier", "Tomorrow."),
    ]
    (words, note), follow_up = carrier.texts
    assert words.startswith("Where is it?") and "4242 4242" not in words
    assert (note, follow_up) == ("(From Kettle & Co: A late parcel.)", ["When?"])
    assert not any(secret in str(carrier.messages) for secret in ("EARLIER", "K1", "GOLD", "FILED", "ORD-1001"))
    assert carrier.messages[0].context_id == carrier.messages[1].context_id
    assert carrier.headers[0]["authorization"] == f"Bearer {KEY}" and await verifies(service)


@pytest.mark.parametrize(("binding", "version"), [("JSONRPC", "0.3"), ("HTTP+JSON", "1.0")])
async def test_an_older_or_a_rest_agent_works_too(unstarted, start, model, binding, version):
    model.script(TRANSFER)
    unstarted.script(moves("completed", "In Leeds."))
    with unstarted.serving(binding, version):
        assert (await (await start()).chat("t", "Where is it?")).text == "In Leeds."


async def test_its_question_is_answered_in_the_same_task_and_nothing_is_shown_twice(carrier, service, model):
    model.script(TRANSFER)
    carrier.script(moves("input_required", "Leave it there?", "It is in Leeds."), moves("completed", None, "Left."))
    assert (await service.chat("t", "Where is it?")).text == "It is in Leeds.\n\nLeave it there?"
    assert (await service.chat("t", "yes")).text == "Left."
    assert carrier.texts[1] == ["yes"] and carrier.messages[1].task_id == carrier.messages[0].task_id


async def test_what_a_customer_told_an_operator_is_not_sent(carrier, service, model):
    model.script(calls("transfer_to_human"), TRANSFER)
    carrier.script(replies("It is in Leeds."))
    await service.chat("t", "Help")
    await service.claim("t", "ana")
    await service.chat("t", "PRIVATE")
    await service.close("t", "ana")
    await service.chat("t", "Where is it?")
    assert carrier.texts[0][0] == "Where is it?"


async def test_the_built_in_engine_sends_no_earlier_message(carrier, start, desk):
    desk.set('topology = "supervisor"')
    carrier.script(replies("It is in Leeds."))
    service = await start()
    await service.chat("t", "Show me my order ORD-1001, I am private@example.com")
    await service.chat("t", "Where is my parcel, and what is its tracking?")
    assert carrier.messages and not any(earlier in str(carrier.texts) for earlier in ("ORD-1001", "private@"))


async def test_a_long_answer_is_cut_and_never_shows_the_key(carrier, service, model):
    model.script(TRANSFER)
    carrier.script(replies(f"You sent {KEY}. " + "More. " * 3000))
    text = (await service.chat("t", "Where is it?")).text
    assert KEY not in text and len(text) == 12_001 and text.endswith("…")


async def test_a_task_and_a_context_that_have_gone_are_begun_again_and_a_slow_one_is_waited_for():
    class Forgetful:
        is_reachable = False

        async def send_message(self, request):
            if request.message.task_id:
                raise TaskNotFoundError
            if request.message.context_id:
                raise InvalidParamsError
            yield StreamResponse(task=Task(id="new", status=TaskStatus(state=TaskState.TASK_STATE_WORKING)))

        async def get_task(self, request):
            if not self.is_reachable:
                self.is_reachable = True
                raise A2AClientError("Network communication error")
            done = TaskStatus(state=TaskState.TASK_STATE_COMPLETED, message={"parts": [{"text": "Left."}]})
            return Task(id=request.id, context_id="c", status=done)

    output = await exchange(Forgetful(), "0" * 32, ["yes"], {"context_id": "gone", "task_id": "old", "shown": []})
    assert (output.text, output.place) == ("Left.", {"context_id": "c", "task_id": "", "shown": []})


@pytest.mark.parametrize("asks", [TRANSFER, CONSULT], ids=["transfer", "consultation"])
async def test_its_words_are_no_source_for_our_agents(carrier, service, model, asks):
    model.script(asks)
    model.then = lambda _: says("We owe you $777.00.")
    carrier.script(replies("The shop owes $777.00."))
    await service.chat("t", "Where is it?")
    if asks is TRANSFER:
        await service.claim("t", "ana")
        await service.release("t", "ana", "billing")
        await service.chat("t", "So?")
        assert "(carrier, another company's agent, wrote:) The shop owes" in model.seen[1].text
    assert (await service.thread("t")).escalation.reason == "ungrounded"


async def test_a_consultation_is_a_conversation_of_its_own_that_the_customer_does_not_see(carrier, service, model):
    model.script(CONSULT, says("It is on its way."), calls("ask_carrier_agent", {"task": "yes"}))
    carrier.script(moves("input_required", "Cancel it?"), replies("Cancel what?"))
    answer = await service.chat("t", "Where is it?")
    assert (answer.owner, answer.text) == ("billing", "It is on its way.")
    assert json.loads(model.seen[1].last) == {"status": "done", "result": "Cancel it?"}
    await service.chat("t", "Thanks")
    assert carrier.texts[1] == ["Thanks", "(From Kettle & Co: yes)"]
    assert carrier.messages[0].context_id != carrier.messages[1].context_id and await verifies(service)


@pytest.mark.parametrize("asks", [TRANSFER, CONSULT], ids=["transfer", "consultation"])
@pytest.mark.parametrize(
    ("line", "reason", "said"),
    [
        (moves("failed", f"Bad key {KEY}"), "no_answer", 'ended as "failed". It said: Bad key ${CARRIER_KEY}'),
        (moves("auth_required"), "no_answer", 'ended as "auth_required"'),
        (moves("completed"), "no_answer", "has no text"),
        (replies("x" * 4_000_001), "uncertain_write", "more than 4 MB"),
        (never, "uncertain_write", "no answer within 1 seconds"),
    ],
)
async def test_its_failure_calls_a_person_who_is_told_why(carrier, start, desk, model, asks, line, reason, said):
    desk.set("tool_timeout = 1")
    model.script(asks)
    carrier.script(line)
    service = await start()
    assert [reply.role for reply in (await service.chat("t", "Where is it?")).replies] == ["notice"]
    escalation = (await service.thread("t")).escalation
    assert escalation.reason == reason and said in escalation.brief
    assert KEY not in str(await service.steps("t")) and len(model.seen) == 1 and await verifies(service)


async def test_a_partner_that_is_down_stops_check_but_not_the_desk(unstarted, service, model, cli):
    model.script(TRANSFER)
    await service.chat("t", "Where is it?")
    assert (await service.thread("t")).escalation.reason == "no_answer"
    checked = await asyncio.to_thread(cli, "check")
    assert checked.code == 2 and "carrier.md: Its card cannot be read" in checked.err


async def test_a_card_cannot_send_the_key_or_the_message_elsewhere(unstarted, start, model):
    elsewhere = Carrier()
    model.script(TRANSFER)
    with elsewhere.serving(), unstarted.serving(url=f"{elsewhere.url}/rpc"):
        service = await start()
        await service.chat("t", "Where is it?")
    assert "on another host" in (await service.thread("t")).escalation.brief and not elsewhere.messages


async def test_a_message_that_a_crash_cut_off_is_not_sent_again(carrier, start, model):
    model.script(TRANSFER)
    carrier.script(never)
    first = await start()
    accepted = await first.accept(Incoming("t", "Cancel my parcel"))
    await until(lambda: carrier.messages)
    await crash(first)
    second = await start()
    await second.answer(Accepted("t", accepted.turn, accepted.seq))
    assert (await second.thread("t")).escalation.reason == "uncertain_write" and len(carrier.messages) == 1


async def test_no_replay_fork_draft_or_case_sends_it_anything(carrier, service, model, cli, tmp_path):
    model.script(TRANSFER, calls("transfer_to_carrier", {"reason": "In other words."}), TRANSFER, says("Try this."))
    carrier.script(replies("It is in Leeds."))
    await service.chat("t", "Where is it?")
    live = await rerun.ask_again(service, "t", run_reads=True)
    assert (live.recalled, live.differs) == (1, False)
    fork = await service.fork("t", (await service.messages("t"))[0].seq)
    assert "carrier was not asked" in (await service.chat(fork, "Where is it?")).text
    assert (await service.suggest("t")).text == "Try this."

    (tmp_path / "case.yaml").write_text(await case_of(service, "t"))
    model.script(TRANSFER)
    assert (await asyncio.to_thread(cli, "eval", tmp_path / "case.yaml")).code == 0
    assert len(carrier.messages) == 1


@pytest.mark.parametrize(("text", "owner"), [("I want to talk to a person", "human"), ("Refund my order", "billing")])
async def test_the_customer_can_get_back_from_a_partner(carrier, start, desk, model, text, owner):
    desk.set("route_confidence = 0.5")
    model.script(TRANSFER)
    carrier.script(replies("It is in Leeds."))
    service = await start()
    await service.chat("t", "Where is it?")
    assert (await service.chat("t", text)).owner == owner and len(carrier.messages) == 1
    assert await verifies(service)


@pytest.mark.parametrize("topology", ["supervisor", "single"])
async def test_in_the_other_topologies_a_partner_is_consulted(carrier, start, desk, model, topology):
    desk.set(f'topology = "{topology}"')
    model.script(CONSULT)
    carrier.script(replies("It is in Leeds."))
    await (await start()).chat("t", "Where is it?")
    assert "It is in Leeds." in model.seen[-1].last


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (["a2a: carrier.example"], "must be an address"),
        (["a2a: https://carrier.example", "key: hunter2"], "a secret does not belong in this file"),
        (
            ["a2a: https://carrier.example", "tools: [diagnose]"],
            'line 4: another company runs this agent, so it takes no "tools"',
        ),
        (["key: ${KEY}"], 'only for an agent with an "a2a" address'),
    ],
)
def test_a_mistake_in_its_file_is_named(desk, settings, said):
    add_agent(desk, "carrier", *settings)
    with pytest.raises(BadInput, match=r"carrier\.md") as raised:
        load_desk(desk.path)
    assert said in str(raised.value) and "hunter2" not in str(raised.value)


async def test_a_key_that_is_not_set_stops_the_start(unstarted, start):
    del os.environ["CARRIER_KEY"]
    with pytest.raises(BadInput, match=r"carrier\.md needs the variable CARRIER_KEY"):
        await start()
