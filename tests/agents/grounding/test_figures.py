import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.agents.grounding.figures import Grounds
from deskgraph.agents.grounding.sources import sources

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


@pytest.mark.parametrize(
    ("source", "reply"),
    [
        ({"total": 59.97000000000001}, "Your total is $59.97."),
        ({"total": 33.333333}, "That is $33.33."),
        ({"total": 49.9}, "That is about $50."),
        ({"total": 2392}, "That is roughly $2,400, or $2.4k."),
        ({"total": 4990, "currency": "usd"}, "You owe $49.90."),
        ({"currency": "eur", "lines": [{"amount": 1250}, {"amount": 300}]}, "Das sind 15,50 €."),
        ({"amount": 12500, "currency": "KWD"}, "It is KWD 12.500."),
        ({"total": "0.50"}, "It is 50 cents."),
        ({"price": 12, "seats": 25}, "25 seats at $12 each come to $300 a month, or $3,600 a year."),
        ({"items": [{"price": 19.99, "quantity": 3}, {"price": 5, "quantity": 2}]}, "You paid $69.97."),
        ({"price": 90}, "Half of it is $45, and a third is $30."),
        ({"price": "80.00", "fee_percent": 15}, "The 15% fee on $80.00 is $12.00, so you get $68.00."),
        ({"price": "119.00"}, "Darin sind 19 % MwSt., also 19,00 €."),
        ({"total": 12000}, "合計は1万2000円、つまり1.2万円です。"),
        ({"total": 250000}, "It is ₹2,50,000, or Rs. 2.5 lakh."),
        ({"total": 5900}, "المبلغ ٥٬٩٠٠ د.إ"),
        ({"delivery": "2026-12-24"}, "Lieferung: 24.12."),
        ({"opens": "09:30", "closes": "17:30"}, "Öffnungszeiten: 9.30–17.30"),
        ({}, "Ihr Paket kommt am 24.12. an. Wir sind von 9.30 bis 17.30 Uhr da."),
        ({}, "Are you on Ubuntu 22.04, or macOS 10.15? The cable is 1.50 m, and it weighs 2.25 kg."),
        ({}, "There are 5 real problems with PHP 8, and 100000 rows. A bag may weigh 50 pounds."),
        ({}, "Your booking is CONFIRMED. Order 2 more, or see the invoice 2026 summary."),
        ("It is order 9502126", "I cannot find #W9502126."),
        ("it is inv 2026 0123", "I cannot find INV-2026-0123."),
        ({"rows": "1,234,567"}, "It has 1234567 rows."),
    ],
)
def test_a_reply_that_follows_from_its_source_passes(source, reply):
    assert unfounded(reply, source if isinstance(source, str) else json.dumps(source)) == []


@pytest.mark.parametrize(
    "reply",
    [
        "合計は5900円です。",
        "환불 금액은 5,900원입니다.",
        "Сумма: 5900 руб.",
        "Сумма: 5900 российских рублей.",
        "We will refund ₱9,990.",
        "Totalnya Rp 59.000.",
        "It is RM590.",
        "Stojí to 590 Kč.",
        "Az ára 5900 Ft.",
        "Tutar 590 TL.",
        "ราคา 590 บาทครับ",
        "कुल ५९० रुपए है।",
        "It is NGN 5900.",
        "It is 590 Canadian dollars.",
        "São R$ 59.",
        "Det blir 590,- kr.",
        "It is 59€.",
        "You get about $3,000.",
        "You get $4,000.",
        "You get $41.",
        "Your order number is 88213456.",
        "It is order 48213.",
        "Use 88213456 when you call.",
        "See 408-1234567-7654321.",
        "Your confirmation code is QXZRTB.",
        "Your reservation is AB3DEF.",
        "See REF-1001.",
    ],
)
def test_an_invented_figure_is_stopped_in_any_currency_or_form(reply):
    assert len(unfounded(reply, '{"id": "ORD-1001", "total": 4100}')) == 1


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
        *exchange("b", {"id": "inv666", "sum": 3300.5}, "Error: INV-666 has no $3,300.50. See CN-777.", status="error"),
    ]
    reply = "$30.30 $1,040.40 $11.11 $22.22 INV-555 INV-666 $3,300.50 CN-777"
    assert sorted(unfounded(reply, *sources(history))) == ["11.11", "22.22", "3,300.50", "INV-555", "INV-666"]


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


@pytest.mark.parametrize(
    "reply",
    [
        *("Your refund is CAD 85.", "That is 85 CAD.", "RM85", "85 lei", "850.000đ", "Your case is ES-48213."),
        *("We sent Anna 85.00 today.", "I refunded 85.00 minus fees.", "It is 149 dollars and 98 cents."),
    ],
)
def test_a_small_or_unmarked_amount_needs_a_source_too(reply):
    assert Grounds(lambda: ["Paid $149.99 on 2026-03-14."]).unfounded(reply)


@pytest.mark.parametrize(
    "reply", ["We are open 9.00-17.00.", "It ships 14-Mar-2026.", "It is 149 dollars and 99 cents.", "Use ES256."]
)
def test_hours_dates_and_spoken_cents_are_not_stopped(reply):
    assert not Grounds(lambda: ["Paid $149.99 on 2026-03-14."]).unfounded(reply)
