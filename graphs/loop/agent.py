"""The one agent loop: ask the model, check what it wrote, run its calls, and go round until there is an outcome."""

from collections.abc import Mapping
from dataclasses import replace

from deskgraph.agents import prompts
from deskgraph.agents.grounding.drafts import Gate
from deskgraph.agents.grounding.figures import Grounds
from deskgraph.agents.models.asking import BUILTIN
from deskgraph.core.steps import Json, Step, message
from deskgraph.desk.definition import Agent
from deskgraph.graphs.loop import colleagues
from deskgraph.graphs.loop.asking import ask_model
from deskgraph.graphs.loop.calls import run_calls, unsettled
from deskgraph.graphs.loop.review import review
from deskgraph.graphs.turn import AwaitApproval, Context, Draft, Escalate, Outcome, Replied
from deskgraph.tools.tool import Tool
from deskgraph.tools.transfers import TO_HUMAN

MAX_DRAFTS = 3  # refused for one cause, before a person is called


async def run_agent(context: Context, agent: Agent) -> Outcome:
    settings, state = context.team.settings, context.state
    tools = context.team.toolbox.offered(agent, state["customer_id"])
    if not context.role:
        tools[TO_HUMAN.name] = TO_HUMAN
    refusals: list[str] = []  # in a row

    while state["calls"] < context.max_calls:
        grounds = context.grounds(agent)
        reply = await _ask(context, agent, tools, grounds)
        if reply.kind == "outage":
            if context.parent or settings.on_model_failure == "human":
                return Escalate("model_unavailable", ", ".join(dict.fromkeys(reply["failures"])))
            continue

        if refusal := await _check(context, agent, reply, grounds):
            if isinstance(refusal, Escalate):
                return refusal
            _show(context, agent, "")
            refusals.append(context.record("rejection", refusal)["why"])
            if enough := _out_of_tries(refusal, refusals.count(refusal["why"])):
                return enough
            continue

        if text := reply.get("text"):
            refusals.clear()
            if not context.parent:
                await _send(context, agent, reply)
        if reply.get("escalation"):
            return Escalate(reply["escalation"])
        if not reply.get("calls"):
            return Replied(text or "")

        team_up = colleagues.Colleagues(context, agent, reply["calls"], run_agent)
        transfer = await run_calls(context, agent, tools, reply["calls"], team_up.run)
        if outcome := unsettled(context) or transfer:
            return outcome
        if state["pending"]:
            return AwaitApproval()
    return Escalate("step_limit")


def _out_of_tries(refusal: Json, times: int) -> Escalate | None:
    if refusal["why"] == "ungrounded":
        return Escalate("ungrounded", ", ".join(refusal["figures"])) if times > 1 else None
    if times < MAX_DRAFTS:
        return None
    return Escalate("no_answer", f"{times} drafts were refused. {refusal.get('said') or refusal['why']}")


async def _ask(context: Context, agent: Agent, tools: Mapping[str, Tool], grounds: Grounds) -> Step:
    gate = None
    if context.turn.on_draft and not context.parent and not agent.policy:
        unfounded = grounds.unfounded if context.team.settings.check_figures else lambda _: []
        gate = Gate(unfounded, lambda text: _show(context, agent, text))
    return await ask_model(context, agent, context.system(agent), tools, gate)


def _show(context: Context, agent: Agent, text: str) -> None:
    if context.turn.on_draft and not context.parent:
        sent = sum(step.kind == "message" and step["role"] == "agent" for step in context.turn.recorder.steps)
        context.turn.on_draft(Draft(sent, agent.name, text))


async def _check(context: Context, agent: Agent, reply: Step, grounds: Grounds) -> Json | Escalate | None:
    """The fields of a `rejection` step, if the reply may not stand."""
    if fault := reply.get("fault"):
        return {"why": fault, "feedback": prompts.FAULTS[fault]}
    # The built-in engine only quotes, and a colleague's report is checked when it is repeated to the customer.
    if reply["model"] == BUILTIN or context.parent or not (text := reply.get("text")):
        return None
    if context.team.settings.check_figures and (missing := grounds.unfounded(text)):
        return {"why": "ungrounded", "figures": missing, "feedback": prompts.unfounded(missing)}
    return await review(context, replace(agent, name="reviewer"), text) if agent.policy else None


async def _send(context: Context, agent: Agent, reply: Step) -> None:
    found = reply.get("sources") or context.sources  # the built-in engine names the one passage that it quotes
    sources = list({source["path"]: source for source in found}.values())
    context.take(message("agent", agent.name, reply["text"], sources=sources))
    if reply.get("calls"):  # the customer need not wait for them
        await context.turn.recorder.save()
    context.sources = []
