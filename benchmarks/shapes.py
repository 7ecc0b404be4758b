"""Counts the model calls and tokens for a two-part question on the sample desk, in each topology.

A script plays a model that makes no wasted call, so these are the least that each shape can cost.
Tokens are those of the real requests and replies, as JSON, counted with SmolLM2's tokenizer.

python benchmarks/shapes.py
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from unittest.mock import patch

from huggingface_hub import hf_hub_download
from langchain_core.messages import convert_to_openai_messages
from tokenizers import Tokenizer

from deskgraph.agents.models.calls import new_call_id
from deskgraph.agents.models.request import Request
from deskgraph.agents.models.shaping import shape
from deskgraph.core.step_parts import ModelReply, ToolCall
from deskgraph.core.vocabulary import Json
from deskgraph.desk.load import load_desk
from deskgraph.desk.location import SAMPLE
from deskgraph.evaluation.cases import Case, CaseTurn
from deskgraph.evaluation.runs import run_case
from deskgraph.runtime.desk_runtime import DeskRuntime
from deskgraph.service.usage import usage_by_agent

CHARGE = "Was I charged twice in October?"
EXPORT = "Exporting the annual report fails with ERR_EXPORT_TIMEOUT"
INVOICES = ("list_invoices", {"month": 10})
SEARCH = ("search_help_center", {"query": "ERR_EXPORT_TIMEOUT"})
TWICE = "Yes: INV-2026-0026 and INV-2026-0123 were both paid on 8 October, 2392.00 USD each. I can refund the second."
QUARTERS = "A direct export stops after 60 seconds. Export one quarter at a time, or export in the background."
BOTH = f"{TWICE} {QUARTERS}"

# A script lists each agent's replies. A reply is a text and some calls.
Script = dict[str, list[tuple[str, list[tuple[str, Json]]]]]
SCRIPTS: dict[str, Script] = {
    "single": {"assistant": [("", [INVOICES, SEARCH]), (BOTH, [])]},
    "handoff": {
        "billing": [("", [INVOICES]), (TWICE, [("transfer_to_tech", {"reason": "An export error"})])],
        "tech": [("", [SEARCH]), (QUARTERS, [])],
    },
    "supervisor": {
        "lead": [("", [("ask_billing_agent", {"task": CHARGE}), ("ask_tech_agent", {"task": EXPORT})]), (BOTH, [])],
        "billing": [("", [INVOICES]), (TWICE, [])],
        "tech": [("", [SEARCH]), (QUARTERS, [])],
    },
}


def load_tokenizer() -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json"))


def play(script: Script, tokenizer: Tokenizer) -> Callable[[Request], Awaitable[ModelReply]]:
    """Make a stand-in for `Models.ask` that follows the script, and counts the tokens of each call."""
    encoder = tokenizer.compile()

    async def ask(request: Request) -> ModelReply:
        text, calls = script[request.agent].pop(0)
        messages = convert_to_openai_messages(shape(request.system, request.history))
        sides = {"input": [messages, request.specs], "output": [text, calls]}
        tokens = {side: len(encoder.encode(json.dumps(value)).ids) for side, value in sides.items()}
        made = [ToolCall(id=new_call_id(), name=name, args=args) for name, args in calls]
        return ModelReply(model="script", text=text, calls=made, usage=tokens)

    return ask


async def main() -> None:
    desk = load_desk(SAMPLE)
    tokenizer = load_tokenizer()
    turn = CaseTurn(say=f"{CHARGE} Also: {EXPORT}", says=("INV-2026-0123", "quarter"), escalation=False)
    for topology, script in SCRIPTS.items():
        runtime = DeskRuntime(replace(desk, settings=desk.settings.model_copy(update={"topology": topology})), ())
        with patch.object(runtime.models, "ask", play(script, tokenizer)):
            run = await run_case(runtime, Case(name="two parts", customer="C007", turns=(turn,)), topology)
        assert not run.failures, run.failures
        by_agent = usage_by_agent(run.steps, {})
        tokens = {agent: used.input_tokens + used.output_tokens for agent, used in by_agent.items()}
        calls = sum(used.calls for used in by_agent.values())
        print(f"{topology:<12}{calls} calls {sum(tokens.values()):>6,} tokens {tokens}")


if __name__ == "__main__":
    asyncio.run(main())
