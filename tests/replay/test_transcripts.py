import json
from pathlib import Path

import pytest

HELLO = {"role": "user", "content": "Hello"}


def imported(cli, *lines):
    Path("old.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return cli("import", "old.jsonl")


def test_transcripts_with_no_ids_are_all_kept_and_never_doubled(desk, cli):
    lines = [{"messages": [HELLO]}, {"messages": [HELLO]}, {"messages": [HELLO, HELLO]}]
    assert imported(cli, *lines).code == 0
    assert imported(cli, *lines).code == 2
    assert cli("export", "--all").out.count('"deskgraph"') == 3


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "In transit."}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "track", "input": {}}]},
        {"role": "assistant", "text": "It has shipped."},
        {"role": "assistant", "content": None, "parts": [{"text": "It has shipped."}]},
        {"role": "tool", "output": "In transit."},
    ],
)
def test_a_message_whose_words_would_be_lost_is_refused(desk, cli, message):
    ran = imported(cli, {"messages": [HELLO, message]})
    assert ran.code == 2 and "line 1: message 2" in ran.err


@pytest.mark.parametrize(
    "said",
    [
        {"content": [{"type": "refusal", "refusal": "I will not."}]},
        {"content": None, "audio": {"transcript": "I will not."}},
        {"content": [{"type": "image_url", "image_url": {}}, {"type": "output_text", "text": "I will not."}]},
    ],
)
def test_words_are_kept_wherever_openai_puts_them(desk, cli, said):
    assert imported(cli, {"thread_id": "a/b", "messages": [HELLO, {"role": "assistant", **said}]}).code == 0
    assert "I will not." in cli("export", "a/b").out
