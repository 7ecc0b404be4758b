"""Sets the prompts that a replay writes again beside those that the scripted model was sent."""

import json

from deskgraph.replay.prompts import prompt_of


def as_sent(request):
    """A request's messages and tools, apart from how JSON is spaced and how an empty text is written."""

    def plain(message):
        functions = {call["id"]: call["function"] for call in message.get("tool_calls", [])}
        calls = [(key, called["name"], json.loads(called["arguments"])) for key, called in functions.items()]
        return message["role"], message["content"] or "", message.get("tool_call_id"), calls

    return [plain(message) for message in request["messages"]], request.get("tools", [])


async def stored_prompts(service, thread_id):
    """The prompt of each of a thread's model calls, all of which must say that they are exact."""
    calls = [step for step in await service.steps(thread_id) if step.kind in ("model", "outage")]
    prompts = [await prompt_of(service, thread_id, step.seq) for step in calls]
    assert [prompt.seq for prompt in prompts if not prompt.exact] == []
    return [as_sent(prompt.model_dump()) for prompt in prompts]
