"""Tells the text that a model meant for the customer from its thinking aloud, and from calls that it wrote out."""

import re
from typing import Any

# This matches a model's thinking aloud, in either of two forms.
_THOUGHT = re.compile(
    r"<(think|thinking|thought)>.*?(?:</\1>|\Z)"  # It runs from a tag to its closing tag, or to the end of the text.
    r"|\A(?:(?!<think>).)*?</think>",  # Or it runs from the start of the text to a closing tag that nothing opened.
    re.DOTALL | re.IGNORECASE,
)
# This matches a tool call that a model has written into its text. Each line has an example.
_CALL_AS_TEXT = re.compile(
    r"</?(?:tool_calls?|function_calls?)\b"  # <tool_call>
    r"|<function="  # <function=refund>
    r"|\[TOOL_CALLS\]"  # [TOOL_CALLS]
    r"|<[|｜](?:python_tag|tool.call|DSML)"  # <|python_tag|>
    r"""|\{\s*["']name["']\s*:\s*["'][\w.-]+["']"""  # {"name": "refund"
    r"""\s*,\s*["'](?:arguments|parameters)["']"""  # ... followed by , "arguments"
    r"|\btransfer_to_\w+\(",  # transfer_to_billing(
    re.IGNORECASE,
)


def text_of(content: Any) -> str:
    """Return the text in a message's content, which may be a string, a block or a list of blocks."""
    if isinstance(content, list):
        return "".join(text_of(block) for block in content)
    if isinstance(content, dict):
        kind = content.get("type", "text")
        return text_of(content.get(kind)) if kind in ("text", "refusal") else ""
    return content if isinstance(content, str) else ""


def visible(text: str) -> str:
    """Return the text without the model's thinking aloud."""
    if "<" in text:
        text = _THOUGHT.sub("", text)
    return text.strip()


def has_call_as_text(text: str) -> bool:
    """Say whether the model wrote a tool call into its text, in place of making the call."""
    return bool(_CALL_AS_TEXT.search(text))
