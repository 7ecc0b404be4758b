"""Agents that are written in Python."""

import asyncio
import os
import textwrap

import pytest

from deskgraph.core.errors import BadInput
from deskgraph.desk.load import load_desk
from deskgraph.evaluation.saving import case_of
from deskgraph.replay.rerun import ask_again, verify

from support.model import calls, says
from support.running import crash, until

HEAD = """
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from tools import _note

description = "Where parcels are."

def graph_of(*nodes, **options):
    return StateGraph(MessagesState).add_sequence(nodes).add_edge(START, nodes[0].__name__).compile(**options)
"""
ANSWERS = """
def agent(state):
    _note("parcels")
    return {"messages": [AIMessage("It is in Leeds.")]}
"""


@pytest.fixture
def with_agent(start, desk, model):
    """Starts a desk whose model hands every thread to an agent with this source."""

    async def start_with(source):
        desk.write("agents/parcels.py", HEAD + textwrap.dedent(source))
        model.script(calls("transfer_to_parcels"))
        return await start()

    return start_with


@pytest.mark.parametrize(
    "source",
    [
        'def agent(state): return {"messages": [("ai", "Leeds.")]}',
        'async def agent(state, config): return {"messages": AIMessage("<think>Hm.</think>Leeds.")}',
        'def agent(state): return {"messages": [*state["messages"], {"role": "assistant", "content": "Leeds."}]}',
        'def agent(state): return Command(update={"messages": [AIMessage("Leeds.")]}, goto="__end__")',
        'def say(state): return {"messages": [AIMessage("Leeds.")]}\nagent = graph_of(say)',
        'def say(state): return {"messages": [("ai", "Leeds.")]}\nagent = graph_of(say, checkpointer=InMemorySaver())',
        """
        def draft(state): return {"messages": [AIMessage("Rude.")]}
        def guard(state): return {"messages": [AIMessage("Leeds.", id=state["messages"][-1].id)]}
        agent = graph_of(draft, guard)
        """,
    ],
)
async def test_only_what_it_adds_is_its_reply(with_agent, source):
    service = await with_agent(source)
    for text in ("Where is it?", "And now?"):
        answer = await service.chat("t", text)
        assert (answer.owner, answer.text) == ("parcels", "Leeds.")


@pytest.mark.both_databases
async def test_a_replay_or_a_fork_does_not_run_it(with_agent, desk, model):
    service = await with_agent(ANSWERS)
    await service.chat("t", "Where is it?")
    await service.chat("t", "And now?")
    assert not (await verify(service, "t")).differences
    model.script(calls("transfer_to_parcels"))
    live = await ask_again(service, "t", run_reads=True)
    assert not live.differences and live.recalled == 2
    fork = await service.fork("t", (await service.messages("t"))[-2].seq)
    assert "writes = False" in (await service.chat(fork, "And now?")).text
    assert len(desk.ran("parcels")) == 2
    assert "agents/parcels.py" not in await case_of(service, "t")


@pytest.mark.parametrize("topology", ["handoff", "supervisor"])
async def test_the_built_in_engine_finds_it_by_its_description(start, desk, topology):
    desk.set(f'topology = "{topology}"')
    desk.write("agents/parcels.py", HEAD + ANSWERS)
    assert "It is in Leeds." in (await (await start()).chat("t", "Where are my parcels?")).text


async def test_one_that_does_not_write_runs_in_a_fork(with_agent):
    service = await with_agent(ANSWERS + "writes = False")
    await service.chat("t", "Where is it?")
    await service.chat("t", "And now?")
    fork = await service.fork("t", (await service.messages("t"))[-2].seq)
    assert (await service.chat(fork, "And now?")).text == "It is in Leeds."


@pytest.mark.parametrize(("writes", "runs"), [(True, 1), (False, 2)])
async def test_after_a_crash_it_runs_again_only_if_it_does_not_write(with_agent, start, desk, writes, runs):
    service = await with_agent(f"{ANSWERS}writes = {writes}")
    with desk.holding():
        asking = asyncio.create_task(service.chat("t", "Where is it?", message_id="m"))
        await until(lambda: desk.ran("parcels"))
        asking.cancel()
        await crash(service)
    service = await start()
    await service.chat("t", "Where is it?", message_id="m")
    escalation = (await service.thread("t")).escalation
    assert (escalation and escalation.reason) == ("uncertain_write" if writes else None)
    assert len(desk.ran("parcels")) == runs


async def test_it_sees_only_the_customer_as_human_and_keeps_its_own_keys(with_agent, desk):
    service = await with_agent("""
        def agent(state):
            said = [(message.type, message.text) for message in state["messages"]]
            _note("parcels", said=said, customer=state["customer_id"], visits=state.get("visits", 0))
            return {"messages": [AIMessage("Noted.")], "visits": state.get("visits", 0) + 1, "lock": object()}
    """)
    await service.chat("t", "First", customer_id="K1")
    await service.claim("t", "ana")
    await service.write_note("t", "ana", "mood", "In a hurry", 0)
    await service.reply("t", "ana", "Ana here.")
    await service.release("t", "ana", "parcels")
    await service.chat("t", "Second")
    seen = desk.ran("parcels")[-1]
    assert [text for kind, text in seen["said"] if kind not in ("ai", "tool")] == ["First", "Second"]
    assert "Ana here." in str(seen) and "In a hurry" in str(seen) and (seen["customer"], seen["visits"]) == ("K1", 1)


@pytest.mark.parametrize("wrapping", ["agent = go", "agent = graph_of(go)", "agent = lambda s: graph_of(go).invoke(s)"])
async def test_its_command_is_a_counted_transfer(with_agent, model, wrapping):
    command = 'Command(goto="Billing", graph=Command.PARENT, update={"messages": [AIMessage("One moment.")]})'
    service = await with_agent(f"def go(state): return {command}\n{wrapping}")
    model.then = lambda _: calls("transfer_to_parcels")
    answer = await service.chat("t", "My invoice")
    assert [handoff.to for handoff in answer.handoffs] == ["parcels", "billing"]
    assert answer.replies[0].text == "One moment." and "The thread is now yours, billing" in model.seen[-1].last
    assert (await service.thread("t")).escalation.reason == "handoff_limit"
    assert not (await verify(service, "t")).differences


@pytest.mark.parametrize(
    ("source", "reason", "in_brief"),
    [
        ('def agent(state): return Command(goto="human")', "requested", "A person was asked for"),
        ('def agent(state): return Command(goto="biling")', "no_answer", 'Did you mean "billing"?'),
        ('def agent(state): raise KeyError("carrier")', "no_answer", "KeyError"),
        ("def agent(state): raise ConnectionResetError", "uncertain_write", "may have taken effect"),
        ("def agent(state): pass", "no_answer", "added no message"),
        ('def agent(state): return "Leeds."', "no_answer", "not an update"),
        ('def agent(state): return {"messages": [("ai", "You get $77.10.")]}', "ungrounded", "77.10"),
        ('def ask(state): interrupt("Sure?")\nagent = graph_of(ask)', "no_answer", "interrupt()"),
        (
            """
            def again(state):
                calling = AIMessage("", tool_calls=[{"id": "x", "name": "look", "args": {}}])
                return Command(goto="again", update={"messages": [calling, ToolMessage("No.", tool_call_id="x")]})
            agent = graph_of(again)
            """,
            "step_limit",
            "ran look()",
        ),
    ],
)
async def test_whatever_goes_wrong_in_it_calls_a_person(with_agent, source, reason, in_brief):
    service = await with_agent(source)
    answer = await service.chat("t", "Where is it?")
    escalation = (await service.thread("t")).escalation
    assert [reply.role for reply in answer.replies] == ["notice"]
    assert escalation.reason == reason and in_brief in escalation.brief
    assert not (await verify(service, "t")).differences


async def test_its_tool_messages_and_its_prompt_are_sources(with_agent):
    service = await with_agent("""
        prompt = "Postage is $3.20."
        def agent(state):
            found = ToolMessage("paid 77.10 by card 4111 1111 1111 1111", tool_call_id="x")
            return {"messages": [AIMessage("You paid $77.10, and postage is $3.20."), found]}
    """)
    assert "77.10" in (await service.chat("t", "What did I pay?")).text
    assert "4111 1111" not in str(await service.steps("t"))


async def test_a_call_beside_a_handoff_tool_ends_and_keeps_its_result(with_agent, model):
    service = await with_agent("""
        import time
        from langgraph.prebuilt import ToolNode
        from langgraph_swarm import create_handoff_tool

        def reship() -> str:
            "Send it again."
            time.sleep(0.3)
            return "Sent again."

        def ask(state):
            calls = [{"id": name, "name": name, "args": {}} for name in ("reship", "transfer_to_billing")]
            return {"messages": [AIMessage("", tool_calls=calls)]}

        builder = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").add_edge("ask", "tools")
        agent = builder.add_node(ToolNode([reship, create_handoff_tool(agent_name="billing")])).compile()
    """)
    assert (await service.chat("t", "It never came")).owner == "billing" and "Sent again." in model.seen[-1].results


@pytest.mark.both_databases
async def test_what_it_did_during_a_takeover_is_known_to_the_next_agent(with_agent, desk, model):
    service = await with_agent("""
        def agent(state):
            _note("parcels")
            return {"messages": [ToolMessage("Sent again.", name="reship", tool_call_id="x"), AIMessage("On its way.")]}
    """)
    with desk.holding():
        asking = asyncio.create_task(service.chat("t", "It never came"))
        await until(lambda: desk.ran("parcels"))
        await service.claim("t", "ana")
    await asking
    await until(lambda: has_step(service, "tool"))
    await service.release("t", "ana", "billing")
    await service.chat("t", "And now?")
    assert "It ran reship(): Sent again." in model.seen[-1].text and "On its way" not in model.seen[-1].text
    assert not (await verify(service, "t")).differences


async def has_step(service, kind):
    return any(step.kind == kind for step in await service.steps("t"))


async def test_a_specialist_that_may_have_written_and_then_fails_is_not_asked_again(start, desk, model):
    desk.set('topology = "supervisor"')
    os.environ["CARRIER_KEY"] = "our-carriers-key"
    desk.write("agents/parcels.py", HEAD + 'def agent(state): raise KeyError("our-carriers-key")')
    model.then = lambda request: calls("ask_parcels_agent", {"task": f"Try {len(request.results)}"})
    service = await start()
    await service.chat("t", "Send it again")
    assert (await service.thread("t")).escalation.reason == "uncertain_write" and len(model.seen) == 1
    assert "our-carriers-key" not in str(await service.steps("t"))


async def test_it_can_be_a_leads_specialist(start, desk, model):
    desk.set('topology = "supervisor"')
    desk.write(
        "agents/parcels.py", HEAD + 'agent = lambda state: {"messages": [("ai", state["messages"][0].text * 2)]}'
    )
    model.script(calls("ask_parcels_agent", {"task": "Ho"}), says("Done."))
    service = await start()
    assert (await service.chat("t", "Where is it?")).text == "Done." and "HoHo" in model.seen[-1].last
    assert not (await verify(service, "t")).differences


def test_a_file_with_no_agent_is_not_run_unless_an_agent_imports_it(desk):
    desk.write("agents/script.py", "for agent in []: pass\nif __name__ == '__main__': agent = 1\nraise SystemExit")
    desk.write("agents/words.py", "ABOUT = 'Parcels.'")
    desk.write("agents/parcels.py", "from .words import ABOUT as description\nagent = print")
    before = load_desk(desk.path)
    desk.write("agents/words.py", "ABOUT = 'Letters.'")
    after = load_desk(desk.path)
    assert set(after.agents) == {"billing", "tech", "parcels"} and after.agents["parcels"].description == "Letters."
    assert before.version != after.version


@pytest.mark.parametrize(
    ("name", "source", "said"),
    [
        ("parcels", "agent = print", "description"),
        ("parcels", HEAD + "agent = StateGraph(MessagesState)", "not compiled"),
        ("parcels", HEAD + "agent = 7", "not a int"),
        ("parcels", "\ndef agent(:", r"parcels\.py, line 2"),
        ("parcels", "import nowhere\nagent = print", "line 1 fails when it is loaded"),
        ("tech", HEAD + ANSWERS, "Keep one"),
    ],
)
def test_a_mistake_in_its_file_is_named(desk, name, source, said):
    desk.write(f"agents/{name}.py", source)
    with pytest.raises(BadInput, match=said):
        load_desk(desk.path)
