"""The ways in which compatible endpoints disagree about a request.

An address says little about what is behind it. So the first request is a guess, and a refusal corrects it.
"""

import re
from enum import Enum

_ABOUT_A_VALUE = re.compile(r"range|too (?:large|high|big)|at (?:most|least)|less than|exceed|maximum", re.IGNORECASE)


class Habit(Enum):
    """Something that one endpoint demands and another refuses. Its value matches a refusal that is about it."""

    # OpenAI's and Azure's newer models refuse `max_tokens`, and Mistral knows nothing else (rcourtman/Pulse 1867).
    MAX_COMPLETION_TOKENS = r"max_(?:completion_)?tokens"
    # Most servers count a stream's tokens only on request. Mistral refused that (openai/openai-agents-python 442).
    STREAM_OPTIONS = r"stream_options"
    # Gemini 3 refuses another model's calls, unless they carry its placeholder (pipecat-ai/pipecat 5809).
    SIGNATURES = r"thought_signature|extra_content"
    # DeepSeek wants the field on every assistant message: api-docs.deepseek.com/guides/thinking_mode.
    REASONING_CONTENT = r"reasoning_content"
    # Ollama and vLLM send their reasoning under this name (vllm-project/vllm 27755). Not all who send it take it back.
    REASONING = r"\breasoning\b"


def likely_habits(base_url: str, model: str) -> frozenset[Habit]:
    """Guess an endpoint's habits from its address and its model's name."""
    guesses = {
        Habit.MAX_COMPLETION_TOKENS: "openai." in base_url,
        Habit.STREAM_OPTIONS: True,
        Habit.SIGNATURES: model.removeprefix("models/").startswith("gemini") or "googleapis.com" in base_url,
        Habit.REASONING_CONTENT: model.startswith("deepseek-") or "deepseek.com" in base_url,
        Habit.REASONING: True,
    }
    return frozenset(habit for habit, is_likely in guesses.items() if is_likely)


def habits_named_in(refusal: str) -> frozenset[Habit]:
    """Return the habits that the text of a refusal is about."""
    named = frozenset(habit for habit in Habit if re.search(habit.value, refusal))
    # A cap that is too high is refused by name too. Under the other name it might be ignored without a word.
    return named - {Habit.MAX_COMPLETION_TOKENS} if _ABOUT_A_VALUE.search(refusal) else named
