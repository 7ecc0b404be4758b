"""Checks what must hold for any message or value, and the small parts that read and show values."""

import random
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deskgraph.agents.builtin import markdown, mentions
from deskgraph.agents.builtin.conversation import CallResult, EngineCall
from deskgraph.agents.builtin.phrases import Phrases

PHRASES = Phrases("Aero", {}, chinese=False)
# Random messages are put together from these.
PIECES = [
    *("Show my bookings.", "Is flight AE12 delayed?", "cabin bag weight?", "Also,", "the second one", "yes", "no", "3"),
    *("t1@example.com", "BK-102", "BK-9", "find flights from A to B", "31 February", "thanks", "what about", "你好"),
    *("lounge", "north", "???", "{what}", "\\", "🙂", "宠物呢", "cancel", "why", "\n- x: y", "9" * 50, "a " * 900),
]


async def test_any_messages_get_a_reply_with_no_fault_loop_or_ping_pong(airline, start, caplog):
    service = await start()
    chance = random.Random(0)
    for number in range(25):
        thread_id = f"t{number}"
        for _ in range(4):
            pieces = chance.sample(PIECES, chance.randint(1, 3))
            answer = await service.chat(thread_id, " ".join(pieces))
            assert answer.replies and len(answer.handoffs) <= 1
            escalation = (await service.thread(thread_id)).escalation
            if escalation:
                assert escalation.reason in ("no_answer", "requested")
                break
    assert "engine failed" not in caplog.text


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.text("ab1 _*`|\\[]()<>&;#!~-+.=\n", min_size=1, max_size=20).filter(str.strip))
def test_a_value_is_shown_as_text_wherever_it_stands(value):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for result in ([{"note": value}], {"note": value}, [value]):
        tokens = parser.parse(markdown.show(result, PHRASES))
        inline_tokens = [token for token in tokens if token.type == "inline"]
        last = inline_tokens[-1].children[-1]
        assert last.type == "text" and last.content.strip() == " ".join(value.split())


def test_a_long_result_that_was_cut_is_still_a_table():
    kept = "[" + '{"n": 1}, ' * 20 + '{"n'
    result = CallResult(EngineCall("list", {}), f"{kept}\n[Cut here: the whole result is longer.]", cut_at=len(kept))
    assert markdown.show(result.value, PHRASES).startswith("| N |\n| --- |\n| 1 |")


def test_dates_amounts_and_error_names_are_not_ids():
    assert mentions.ids("On 2026-10-08 at 9am ORD-7 cost $2392 (ERR_NO_DISK), a1@b2.com, my 2nd 2FA") == ["ORD-7"]


@pytest.mark.parametrize("text", ["3rd of March", "Mar 3", "3月3日", "2027-03-03"])
def test_a_date_with_no_year_is_the_nearest(text):
    assert mentions.day(text, date(2026, 12, 25)) == date(2027, 3, 3)


def test_the_docs_name_every_line():
    docs = (Path(__file__).parents[3] / "docs/built-in-engine.md").read_text(encoding="utf-8")
    english, chinese = PHRASES._languages
    assert english.keys() - {"zh"} == chinese.keys()
    assert [key for key in chinese if f"`{key}`" not in docs] == []
