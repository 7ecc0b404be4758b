"""The built-in engine as a LangChain chat model, so that the same graph, transfers and tools run with no API key.

It keeps nothing between calls. Each reads the history afresh, and either names the calls that it lacks or replies.
"""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import InstanceOf

from deskgraph.agents.builtin.conversation import read
from deskgraph.agents.builtin.markdown import escape
from deskgraph.agents.builtin.phrases import Phrases
from deskgraph.agents.builtin.responder import Reply, Responder, writes_chinese
from deskgraph.agents.builtin.skills import Skills
from deskgraph.agents.models.replies import new_call_id
from deskgraph.agents.routing.router import Router
from deskgraph.core.vocabulary import Json, without_empty
from deskgraph.desk.definition import BROWSER_TOOLS, DELEGATE, SEARCH_HELP, WRITE_NOTE, Desk
from deskgraph.search.centre import HelpCentre
from deskgraph.tools.functions import as_tool
from deskgraph.tools.teamwork import TRANSFER, ask_name
from deskgraph.tools.tool import Tool

log = logging.getLogger("deskgraph")


class BuiltinEngine(BaseChatModel):
    """Call it with `agent` (a name), `tools` (in OpenAI's format) and `writes` (the names that it must not call)."""

    desk: InstanceOf[Desk]
    router: InstanceOf[Router]
    centre: InstanceOf[HelpCentre]

    @property
    def _llm_type(self) -> str:
        return "deskgraph-builtin"

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        agent = kwargs.get("agent", self.desk.first_agent)
        try:
            reply = self._responder(messages, agent, kwargs.get("tools", []), kwargs.get("writes", [])).reply()
        except Exception:  # it is the last resort, so only a person can come after it
            log.exception("The built-in engine failed.", extra={"agent": agent})
            reply = Reply(gives_up=True)
        calls = [{"id": new_call_id(), "name": call.tool, "args": call.args} for call in reply.calls]
        told = without_empty({"sources": list(reply.sources), "escalation": "no_answer" if reply.gives_up else None})
        message = AIMessage(reply.text, tool_calls=calls, additional_kwargs=told)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _responder(
        self, messages: Sequence[BaseMessage], agent: str, specs: Sequence[Json], writes: Collection[str]
    ) -> Responder:
        desk, conversation = self.desk, read(messages)
        chinese = writes_chinese(conversation)
        phrases = Phrases(escape(desk.settings.name), desk.settings.phrases, chinese=chinese)
        offered = {spec["function"]["name"]: spec["function"] for spec in specs}

        def skills(listed: Collection[str], usable: dict[str, Tool]) -> Skills:
            tools = {name: tool for name, tool in self._desk_tools.items() if name in listed} | usable
            reads = {name: tool for name, tool in usable.items() if not tool.writes}
            searches = SEARCH_HELP in listed
            return Skills(tools, reads, searches, conversation, self.centre, phrases, chinese, desk.settings.name)

        others = [name for name in desk.agents if {TRANSFER + name, ask_name(name)} & offered.keys()]
        teams = {name: skills(desk.agents[name].tools, {}) for name in others}
        if not any(ask_name(name) in offered for name in others):
            usable = {
                name: self._marked(Tool(name, spec.get("description", ""), spec.get("parameters", {})), name in writes)
                for name, spec in offered.items()
                if name not in (SEARCH_HELP, DELEGATE, WRITE_NOTE, *BROWSER_TOOLS) and not name.startswith(TRANSFER)
            }
            listed = desk.agents[agent].tools if agent in desk.agents else desk.functions
            teams[agent] = skills({*listed} - {SEARCH_HELP} | offered.keys(), usable)
        return Responder(desk, self.router, agent, teams, conversation, phrases)

    @cached_property
    def _desk_tools(self) -> dict[str, Tool]:
        """Also those that are not on offer: another team's, or one that needs a signed-in customer."""
        return {name: self._marked(as_tool(name, function)) for name, function in self.desk.functions.items()}

    def _marked(self, tool: Tool, writes: bool = False) -> Tool:
        if not (said := self.desk.settings.tools.get(tool.name)):
            return replace(tool, writes=writes)
        return replace(tool, writes=writes or said.writes or said.approval, identifies=said.identifies)
