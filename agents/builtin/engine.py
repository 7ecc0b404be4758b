"""The built-in engine as a LangChain chat model."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class BuiltinEngine(BaseChatModel):
    desk: Any
    router: Any
    centre: Any

    @property
    def _llm_type(self) -> str:
        return "deskgraph-builtin"

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        message = AIMessage("", additional_kwargs={"escalation": "no_answer"})
        return ChatResult(generations=[ChatGeneration(message=message)])
