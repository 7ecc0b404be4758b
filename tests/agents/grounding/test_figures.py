import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.agents.grounding.figures import Grounds, sources

INVOICES = json.dumps(
    [
        {"id": "INV-2026-0026", "amount": "2392.00", "date": "2026-10-08"},
        {"id": "INV-2026-0123", "amount": "58.50", "date": "2026-10-09"},
        {"id": "INV-2026-0124", "amount": "1000.00", "date": "2026-10-09"},
    ]
)


def unfounded(reply, *texts):
    return Grounds(lambda: texts or [INVOICES]).unfounded(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "It was $2,392.00, or 2.392,00 €, or 2 392,00 EUR, or CHF 2'392, or ２３９２元.",
        "Together that is $2,450.50, and the difference is $2,333.50.",
        "All three come to $3,450.50.",
        "You were charged $2,392 three times, so $7,176.",
        "See inv-2026-0026 and **INV‑2026‑0123**.",
        "You owe $0.00.",
        "It takes 5 to 10 days, 99.95% of the time, from 08.10.2026 at 10.30 am.",
        "Version 2.10 uses SHA-256, UTF-8 and ISO-8601 from Q3-2026, with 2FA and a 365-day trial of 100GB.",
    ],
)
def test_a_true_reply_passes(reply):
    assert unfounded(reply) == []


@pytest.mark.parametrize(
    ("reply", "figure"),
    [
        ("It was $2,392.01.", "2,392.01"),
        ("It was 9.990,00 €.", "9.990,00"),
        ("退款 300 元。", "300"),
        ("That is USD 12k.", "12k"),
        ("The total is 77.70.", "77.70"),
        ("That is $26.", "26"),
        ("You paid $58.50, so you get $409.50.", "409.50"),
        ("That is $2026.", "2026"),
        ("See INV-2026-012.", "INV-2026-012"),
        ("发票INV-2026-0999已退。", "INV-2026-0999"),
        ("Your ticket is #48213.", "#48213"),
        ("Your booking is ZFA04Y.", "ZFA04Y"),
    ],
)
def test_an_invented_figure_is_named(reply, figure):
    assert unfounded(reply) == [figure]


def test_the_total_of_one_field_over_several_results_is_true():
    results = [json.dumps({"payments": [{"amount": amount}]}) for amount in (9, 410, 305, 1700, 16_000)]
    assert unfounded("The last four come to $18,415, not $18,416.", *results) == ["18,416"]


def test_an_amount_given_in_cents_may_be_written_as_money():
    assert unfounded("That is $19.99.", '{"amount_cents": 1999}') == []


def test_a_models_own_words_are_no_source_even_when_a_tool_repeats_them():
    def exchange(call_id, args, content, **more):
        call = {"type": "ai", "content": "I guess $11.11", "tool_calls": [{"id": call_id, "name": "f", "args": args}]}
        return [call, {"type": "tool", "tool_call_id": call_id, "content": content, **more}]

    history = [
        {"type": "human", "content": "I paid $30.30"},
        {"type": "ai", "origin": "operator", "content": "I refunded $1,040.40"},
        *exchange("a", {"q": "INV-555 for 22.22"}, "Nothing found for INV-555 for 22.22"),
        *exchange("b", {}, "Error: INV-666 is unknown", status="error"),
    ]
    reply = "$30.30 $1,040.40 $11.11 $22.22 INV-555 INV-666"
    assert sorted(unfounded(reply, *sources(history))) == ["11.11", "22.22", "INV-555", "INV-666"]


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**11), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["${}", "{} €", "GBP {}"]))
def test_an_amount_is_the_same_in_every_format_and_a_cent_more_is_not(cents, marks, currency):
    def written(cents):
        return currency.format(f"{cents // 100:,}.{cents % 100:02}".translate(str.maketrans(",.", marks)))

    source = f"{cents // 100}.{cents % 100:02}"
    assert not unfounded(f"It is {written(cents)}.", source)
    assert unfounded(f"It is {written(cents + 1)}.", source) or cents == 1


@settings(derandomize=True, deadline=None)
@given(*[st.text("0123456789.,' $€k万-INV#{}[]\":٣²", max_size=60)] * 2)
def test_no_text_makes_the_check_fail(reply, source):
    assert not unfounded(reply, source, reply)
