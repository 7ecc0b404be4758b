"""The built-in engine holds whole conversations on an airline's desk, through the real graph."""

import re

import pytest

from deskgraph.agents.builtin.responder import Responder

from support.model import calls, fails

INTRO = "automatic assistant"


@pytest.fixture(params=["handoff", "supervisor", "single"])
def topology(request, airline):
    """Run a test once in each topology."""
    airline.set(f'topology = "{request.param}"')


async def test_it_asks_who_the_customer_is_and_chains_the_lookups(topology, open_chat):
    chat = await open_chat(customer=None)
    assert "e-mail address" in (await chat.say("Show my bookings")).text
    assert "found nothing for t9@example.com" in (await chat.say("t9@example.com")).text
    assert "| BK-102 | Oslo |" in (await chat.say("Sorry, it's t1@example.com")).text
    assert "Lisbon" in (await chat.say("What is my seat on booking BK-101?")).text


async def test_a_row_can_be_picked_by_its_place(topology, open_chat):
    chat = await open_chat()
    assert "booking ID" in (await chat.say("What is my seat and meal?")).text
    answer = await chat.say("the second one")
    assert "Oslo" in answer.text and "12A" in answer.text


async def test_both_parts_of_a_message_are_answered_once_each(topology, open_chat):
    chat = await open_chat()
    answer = await chat.say("Is flight AE12 delayed? Also, what is the cabin bag weight?")
    assert answer.text.count("AE12 is on time") == answer.text.count("8 kg") == answer.text.count(INTRO) == 1
    assert [source.path for reply in answer.replies for source in reply.sources] == ["baggage.md"]


async def test_when_unsure_it_asks_once_and_then_calls_a_person(topology, open_chat):
    chat = await open_chat()
    assert (await chat.say("Recommend a novel")).status == "open"
    assert (await chat.say("Something with dragons")).owner == "human"
    assert await chat.escalation_reason() == "no_answer"


async def test_a_request_for_a_change_gets_the_rules_and_a_person(topology, open_chat):
    chat = await open_chat()
    assert (await chat.say("Can I cancel a booking?")).status == "open"
    answer = await chat.say("Please cancel my booking BK-101")
    assert "24 hours" in answer.text and answer.status == "waiting"
    assert "cancel_booking" not in await chat.tools_called()


async def test_a_broken_tool_brings_a_person_and_its_error_is_not_shown(topology, open_chat):
    chat = await open_chat()
    answer = await chat.say("How many miles do I have?")
    assert answer.owner == "human" and "could not look" in answer.text and "secret" not in answer.text


async def test_missing_arguments_are_asked_for_one_at_a_time(topology, open_chat):
    chat = await open_chat()
    assert "origin" in (await chat.say("Find flights to New York for 2 passengers")).text
    assert "date" in (await chat.say("from Porto")).text
    assert "| Porto to New York | 2031-03-03 | 2 |" in (await chat.say("3 March 2031")).text


async def test_a_choice_is_offered_and_the_customer_may_change_the_subject(open_chat):
    chat = await open_chat()
    assert "north, south" in (await chat.say("When is the lounge open?")).text
    assert "06:00" in (await chat.say("the south one")).text
    await chat.say("When is the lounge open?")
    assert "8 kg" in (await chat.say("What is the cabin bag weight?")).text


async def test_a_name_under_a_question_is_no_second_question(open_chat):
    chat = await open_chat()
    answer = await chat.say("What is the cabin bag weight? Thanks, Maria Lopez")
    assert "8 kg" in answer.text and "Maria" not in answer.text


async def test_follow_ups_stay_with_the_owner(open_chat):
    chat = await open_chat()
    assert (await chat.say("Is flight AE12 delayed?")).owner == "flights"
    again = await chat.say("What about AE30?")
    thanks = await chat.say("Great, thanks!")
    assert "AE30 is on time" in again.text and thanks.text == "You're welcome."
    assert again.owner == thanks.owner == "flights"


async def test_with_no_handoffs_left_the_owner_does_what_it_can(airline, open_chat):
    airline.set("max_handoffs = 0")
    chat = await open_chat()
    answer = await chat.say("What is the cabin bag weight? Is AE12 delayed?")
    assert "8 kg" in answer.text and "no answer to “Is AE12 delayed?”" in answer.text and answer.status == "open"


async def test_a_second_unknown_address_brings_a_person(topology, open_chat):
    chat = await open_chat(customer=None)
    await chat.say("I'm t8@example.com. Show my bookings")
    answer = await chat.say("t9@example.com")
    assert answer.owner == "human"
    assert "found nothing for t9@example.com" in answer.text and "e-mail address" not in answer.text


async def test_a_record_that_reads_like_the_not_found_line_is_still_shown(airline, open_chat):
    airline.edit("tools.py", '"12A"', '"I found nothing for you."')
    chat = await open_chat()
    assert "found nothing for BK-9" in (await chat.say("What is my seat on booking BK-9?")).text
    answer = await chat.say("BK-101")
    assert "Lisbon" in answer.text and answer.status == "open"


async def test_a_visitor_is_told_to_sign_in(airline, open_chat):
    airline.set('identity = "signed_in"')
    chat = await open_chat(customer=None)
    assert "signed in" in (await chat.say("Show my bookings")).text


async def test_a_near_article_can_be_picked_by_its_number(open_chat):
    chat = await open_chat()
    offered = re.search(r"(\d)\. Baggage", (await chat.say("free wifi onboard")).text)
    assert "8 kg" in (await chat.say(offered[1])).text


async def test_it_says_what_it_is_once_and_when_asked(open_chat):
    chat = await open_chat()
    assert INTRO in (await chat.say("Hello")).text
    assert INTRO not in (await chat.say("Show my bookings")).text
    assert INTRO in (await chat.say("Are you a real person?")).text


async def test_it_answers_in_the_customers_language(open_chat):
    chat = await open_chat()
    answer = await chat.say("可以携带宠物吗？")
    assert "自动助手" in answer.text and "带进客舱" in answer.text
    assert (await chat.say("谢谢")).text == "不客气。"


@pytest.mark.parametrize(
    ("text", "is_request"),
    [
        ("Can I speak to someone?", True),
        ("agent please", True),
        ("转人工", True),
        ("I don't want to talk to a person, what is the cabin bag weight?", False),
        ("Can I add a person to my booking?", False),
    ],
)
async def test_only_a_request_for_a_person_gets_one(open_chat, text, is_request):
    chat = await open_chat()
    answer = await chat.say(text)
    assert (answer.owner == "human") == is_request


async def test_a_question_is_answered_before_the_person_is_called(open_chat):
    chat = await open_chat()
    answer = await chat.say("Is flight AE12 delayed? Also I want to talk to a human")
    assert "on time" in answer.text and await chat.escalation_reason() == "requested"


@pytest.mark.parametrize(("approve", "words"), [(True, "**Cancelled:** BK-101"), (False, "not done")])
async def test_it_reports_a_decision_when_the_model_has_gone_down(model, open_chat, approve, words):
    model.script(calls("cancel_booking", {"booking_id": "BK-101"}))
    model.then = lambda _: fails(401)
    chat = await open_chat()
    await chat.say("Please cancel my booking BK-101")
    approval = (await chat.service.thread("t")).approval
    answer = await chat.service.decide("t", approval.id, "ada", approve)
    assert words in answer.text and answer.status == "open"


async def test_it_never_sends_back_a_thread_that_a_model_has_just_transferred(model, open_chat):
    model.script(calls("transfer_to_flights"))
    model.then = lambda _: fails(401)
    chat = await open_chat()
    answer = await chat.say("Show my bookings")
    assert [handoff.to for handoff in answer.handoffs] == ["flights"] and answer.text


async def test_a_fault_of_its_own_brings_a_person(open_chat, monkeypatch):
    monkeypatch.setattr(Responder, "reply", lambda _: 1 / 0)
    chat = await open_chat()
    assert (await chat.say("Hello")).owner == "human" and await chat.escalation_reason() == "no_answer"


async def test_a_desk_rewords_its_lines_and_they_are_still_understood(airline, open_chat):
    airline.set('[phrases]\nAsk = "{what}, please? ({desk})"', '[phrases.zh]\ngreeting = "欢迎。"')
    chat = await open_chat()
    assert "欢迎。" in (await chat.say("你好")).text
    assert (await chat.say("When is the lounge open?")).text.startswith("terminal, please? (Aero)")
    assert "06:00" in (await chat.say("north")).text


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('[phrases]\ngreting = "Hi"', 'Did you mean "greeting"?'),
        ('[phrases.zh]\nwelcom = "好"', 'Did you mean "welcome"?'),
        ('[phrases]\nquote = "See {articel}"', 'Did you mean "article"?'),
        ('[phrases]\nask = "Which?"', "must hold {what}"),
        ('[phrases]\nunsure = ""', "must be a line of text"),
    ],
)
def test_a_mistake_in_the_phrases_is_named(airline, cli, table, words):
    airline.set(table)
    ran = cli("check")
    assert ran.code == 2 and words in ran.err and "desk.toml, line" in ran.err


async def test_what_a_customer_says_they_do_not_want_is_not_taken_for_their_question(topology, open_chat):
    answer = await (await open_chat()).say("I don't want to cancel my booking, I just need the cabin bag weight")
    assert "8 kg" in answer.text and "24 hours" not in answer.text and answer.status == "open"
