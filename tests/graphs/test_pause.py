"""Check, confirm, approve, run."""

import asyncio
import threading

import pytest

from deskgraph.core.errors import Conflict, NotFound
from deskgraph.graphs.recorder import Recorder
from deskgraph.replay import rerun
from deskgraph.runtime.journal_recorder import JournalRecorder
from deskgraph.service.customers import ButtonPress, Incoming

from support.model import Line, calls, says
from support.rules import add_functions, ask_for_credit, credited, give_rules, verifies
from support.running import crash, until


@pytest.fixture
async def ruled(start, desk, model):
    give_rules(desk)
    return await start()


async def approve(service, is_approved=True, **options):
    return await service.decide("t", (await service.thread("t")).approval.id, "ana", is_approved, **options)


@pytest.mark.both_databases
async def test_of_two_presses_one_counts_and_the_write_runs_once(ruled, start, desk, model):
    answer = await ask_for_credit(ruled, model, 20)
    assert (answer.status, answer.owner, answer.confirmation.summary) == ("open", "billing", "Credit 20.00")
    assert "Credit 20.00" in answer.text and not await ruled.inbox() and not credited(desk)
    assert (await ruled.thread("t")).confirmation == answer.confirmation

    presses = [service.confirm("t", answer.confirmation.id) for service in (ruled, await start())]
    outcomes = await asyncio.gather(*presses, return_exceptions=True)
    assert sum(isinstance(outcome, Conflict) for outcome in outcomes) == 1 and credited(desk) == [20]
    assert model.seen[-1].last == "Added 20.00." and await verifies(ruled)
    with pytest.raises(NotFound):
        await ruled.confirm("t", "another")


async def test_a_typed_yes_confirms_and_sending_it_again_changes_nothing(ruled, desk, model):
    await ask_for_credit(ruled, model, 20)
    answers = [await ruled.chat("t", "Ja, bitte!", message_id="m") for _ in range(2)]
    assert answers[0] == answers[1] and credited(desk) == [20] and "bitte" not in model.seen[-1].text


async def test_the_no_button_tells_the_agent_who_cannot_ask_again_in_that_turn(ruled, desk, model):
    asked = await ask_for_credit(ruled, model, 20)
    model.script(calls("add_credit", {"amount": 20}))
    answer = await ruled.confirm("t", asked.confirmation.id, False)
    assert "customer said no" in model.seen[-1].results[-1] and not (answer.confirmation or credited(desk))


async def test_any_other_message_withdraws_the_question_and_goes_to_the_agent(ruled, desk, model):
    first = await ask_for_credit(ruled, model, 20)
    model.script(calls("add_credit", {"amount": 30}))
    second = await ruled.chat("t", "Yes, but make it 30")
    assert "Not run" in model.seen[-1].results[-1] and model.seen[-1].last == "Yes, but make it 30"
    with pytest.raises(Conflict):
        await ruled.confirm("t", first.confirmation.id)
    await ruled.confirm("t", second.confirmation.id)
    assert credited(desk) == [30] and await verifies(ruled)


@pytest.mark.parametrize("how", ["claim", "close", "person"])
async def test_a_person_or_a_close_withdraws_the_question(ruled, desk, model, how):
    asked = await ask_for_credit(ruled, model, 20)
    if how == "person":
        await ruled.answer(await ruled.accept(Incoming("t", "yes", human=True)))
    else:
        await getattr(ruled, how)("t", "ana")
    if how != "close":
        await ruled.claim("t", "ana")
        await ruled.release("t", "ana")
    assert (await ruled.thread("t")).confirmation is None
    with pytest.raises(Conflict):
        await ruled.confirm("t", asked.confirmation.id)
    assert (await ruled.chat("t", "yes")).replies and not credited(desk) and await verifies(ruled)


@pytest.mark.both_databases
@pytest.mark.parametrize("is_noticed", [True, False], ids=["before the question is asked", "before it is stored"])
async def test_a_yes_that_came_before_the_question_confirms_nothing(ruled, desk, model, monkeypatch, is_noticed):
    if not is_noticed:
        monkeypatch.setattr(JournalRecorder, "has_unread_message", Recorder.has_unread_message)
    model.script(calls("add_credit", {"amount": 20}, wait=(go_on := threading.Event())))
    first = await ruled.accept(Incoming("t", "Credit me"))
    early = await ruled.accept(Incoming("t", "yes"))
    go_on.set()
    asked = (await ruled.answer(first)).confirmation
    assert (asked is None) == is_noticed and (await ruled.thread("t")).confirmation is None
    assert (await ruled.answer(early)).replies and (await ruled.chat("t", "yes")).replies
    assert not credited(desk) and await verifies(ruled)


async def test_a_yes_from_a_client_that_has_not_shown_the_question_confirms_nothing(ruled, desk, model):
    asked = await ask_for_credit(ruled, model, 20)
    await ruled.answer(await ruled.accept(Incoming("t", "yes", seen=asked.replies[-1].seq - 1)))
    assert not credited(desk)


@pytest.mark.both_databases
async def test_a_confirmation_expires_and_the_customer_is_told(start, desk, model):
    give_rules(desk)
    desk.set("confirm_within = 0.2")
    service = await start()
    asked = await ask_for_credit(service, model, 20)

    async def has_expired():
        return not (await service.thread("t")).confirmation

    await until(has_expired)
    assert (await service.messages("t"))[-1].text == service.desk.settings.notices.expired
    with pytest.raises(Conflict):
        await service.confirm("t", asked.confirmation.id)
    await service.chat("t", "yes")
    assert "in time" in model.seen[-1].results[-1] and not credited(desk) and await verifies(service)


async def test_a_late_yes_does_not_count_even_if_no_timer_has_rung(start, desk, model):
    give_rules(desk)
    desk.set("confirm_within = 0.001")
    service = await start(background=False)
    asked = await ask_for_credit(service, model, 20)
    await asyncio.sleep(0.01)
    with pytest.raises(Conflict, match="expired"):
        await service.confirm("t", asked.confirmation.id)
    assert (await service.chat("t", "yes")).replies and not credited(desk) and await verifies(service)


@pytest.mark.both_databases
async def test_a_large_one_needs_the_customer_and_then_an_operator(ruled, desk, model):
    await ask_for_credit(ruled, model, 500)
    answer = await ruled.chat("t", "yes")
    assert (answer.status, answer.text) == ("approval", ruled.desk.settings.notices.approval)
    (waiting,) = await ruled.inbox()
    assert (waiting.approval.summary, waiting.approval.confirmed) == ("Credit 500.00", True) and not credited(desk)
    assert (await approve(ruled)).status == "open" and credited(desk) == [500] and await verifies(ruled)


async def test_the_agent_reads_why_an_operator_declined_with_cards_masked(ruled, desk, model):
    await ask_for_credit(ruled, model, 500)
    await ruled.chat("t", "yes")
    await approve(ruled, False, reason="Card 4111 1111 1111 1111 is stolen.")
    assert "is stolen." in model.seen[-1].last and "4111 1111" not in model.seen[-1].text and not credited(desk)


async def test_an_approval_stands_unless_it_names_a_seen_that_is_out_of_date(ruled, desk, model):
    await ask_for_credit(ruled, model, 500)
    seen = (await ruled.chat("t", "yes")).replies[-1].seq
    await ruled.chat("t", "Any news?")
    with pytest.raises(Conflict, match="written again"):
        await approve(ruled, seen=seen)
    await approve(ruled, seen=(await ruled.messages("t"))[-1].seq)
    assert credited(desk) == [500]


async def test_an_approval_rule_that_fails_asks_an_operator(ruled, desk, model):
    await ask_for_credit(ruled, model, 13)
    assert (await ruled.chat("t", "yes")).status == "approval"
    assert "limits service" in next(step.doubt for step in await ruled.steps("t") if step.kind == "check")


async def test_the_check_runs_again_before_the_tool(ruled, desk, model):
    await ask_for_credit(ruled, model, 20)
    desk.write("frozen", "")
    assert (await ruled.chat("t", "yes")).status == "open"
    assert "cannot be credited" in model.seen[-1].last and not credited(desk) and await verifies(ruled)


async def test_a_summary_that_has_changed_is_put_to_everyone_again(ruled, desk, model):
    first = (await ask_for_credit(ruled, model, 500)).confirmation
    await ruled.chat("t", "yes")
    first_approval = (await ruled.thread("t")).approval.id
    desk.write("fee", ", less a fee")
    second = (await approve(ruled)).confirmation
    assert second.summary == "Credit 500.00, less a fee" and not await ruled.inbox()
    with pytest.raises(Conflict):
        await ruled.confirm("t", first.id)
    assert (await ruled.confirm("t", second.id)).status == "approval"
    with pytest.raises(Conflict):
        await ruled.decide("t", first_approval, "ana", True)
    await approve(ruled)
    assert credited(desk) == [500] and await verifies(ruled)


async def test_several_calls_are_asked_about_one_at_a_time_and_run_in_order(ruled, desk, model):
    credits = [("add_credit", {"amount": amount}) for amount in (500, 20, 30)]
    model.script(Line(calls=(credits[0], ("refund", {"order_id": "ORD-1001"}), *credits[1:])))
    await ruled.chat("t", "All of them", customer_id="K1")
    await ruled.chat("t", "yes")
    assert (await ruled.thread("t")).approval.tool == "add_credit"
    await approve(ruled)
    assert (await ruled.thread("t")).approval.tool == "refund"
    twenty = (await approve(ruled)).confirmation
    assert (await ruled.confirm("t", twenty.id, False)).confirmation.summary == "Credit 30.00"
    assert (await ruled.chat("t", "ok")).status == "open" and credited(desk) == [500, 30] and await verifies(ruled)


async def test_withdrawing_a_question_also_drops_the_approval_behind_it(ruled, desk, model):
    model.script(Line(calls=(("add_credit", {"amount": 20}), ("refund", {"order_id": "ORD-1001"}))))
    await ruled.chat("t", "Both", customer_id="K1")
    model.script(calls("refund", {"order_id": "ORD-1002"}))
    await ruled.chat("t", "No, the other order")
    await approve(ruled)
    assert [call["order_id"] for call in desk.ran("refund")] == ["ORD-1002"] and not await ruled.inbox()


async def test_what_was_written_during_an_approval_is_read_before_the_next_question(ruled, desk, model):
    model.script(Line(calls=(("refund", {"order_id": "ORD-1001"}), ("add_credit", {"amount": 20}))))
    await ruled.chat("t", "Both", customer_id="K1")
    await ruled.chat("t", "Forget the credit")
    assert not (await approve(ruled)).confirmation and model.seen[-1].last == "Forget the credit"
    assert await verifies(ruled)


async def test_a_specialists_call_is_confirmed_like_any_other(start, desk, model):
    give_rules(desk)
    desk.set('topology = "supervisor"')
    service = await start()
    model.script(calls("ask_billing_agent", {"task": "Credit 20"}), calls("add_credit", {"amount": 20}))
    assert (await service.chat("t", "Credit me")).confirmation
    assert (await service.chat("t", "yes")).owner == "lead" and credited(desk) == [20] and await verifies(service)


@pytest.mark.both_databases
async def test_a_confirmed_write_that_a_crash_cuts_off_is_finished_without_another_check(ruled, start, desk, model):
    asked = await ask_for_credit(ruled, model, 20)
    with desk.holding():
        accepted = await ruled.accept_press(ButtonPress("t", asked.confirmation.id, True))
        await until(lambda: credited(desk))
        await crash(ruled)
    desk.write("frozen", "")  # The first attempt may have used up what the check allows.
    service = await start()
    assert (await service.answer(accepted)).status == "open"
    assert len({call["key"] for call in desk.ran("add_credit")}) == 1 and await verifies(service)


async def test_old_threads_verify_under_new_rules_and_an_old_approval_is_judged_by_them(start, desk, model):
    before = await start()
    await ask_for_credit(before, model, 5000, "old")
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    await before.chat("t", "Refund it", customer_id="K1")
    give_rules(desk)
    desk.edit("desk.toml", "[tools.refund]\n", "[tools.refund]\nconfirm = true\n")
    service = await start()
    assert await verifies(service, "old")
    assert (await approve(service)).confirmation.summary == "Refund: order ID ORD-1001" and not desk.ran("refund")
    assert await verifies(service)


async def test_replays_follow_the_verdicts_on_record_and_run_no_rule(ruled, desk, model):
    await ask_for_credit(ruled, model, 20)
    await ruled.chat("t", "yes")
    desk.write("frozen", "")
    model.script(calls("add_credit", {"amount": 20}))
    assert await verifies(ruled) and not (await rerun.ask_again(ruled, "t", run_reads=False)).differences
    assert credited(desk) == [20]


async def test_a_fork_from_before_the_yes_asks_again_and_simulates_the_write(ruled, desk, model):
    await ask_for_credit(ruled, model, 20)
    await ruled.chat("t", "no")
    fork = await ruled.fork("t", (await ruled.messages("t"))[-2].seq)
    await ruled.confirm(fork, (await ruled.thread(fork)).confirmation.id)
    assert "Simulated" in model.seen[-1].last and not credited(desk)


async def test_a_check_guards_a_read_too_and_false_is_a_refusal(start, desk, model):
    add_functions(desk, "\ndef is_ours(serial: str) -> bool:\n    return serial.startswith('K')\n")
    desk.set('default_agent = "tech"', '[tools.diagnose]\ncheck = "is_ours"')
    service = await start()
    model.script(Line(calls=(("diagnose", {"serial": "X1"}), ("diagnose", {"serial": "K2"}))), says("Done."))
    await service.chat("t", "Look at both")
    assert "do not allow" in model.seen[-1].results[0] and desk.ran("diagnose") == [{"serial": "K2"}]
    assert await verifies(service)


async def test_only_an_operators_pause_counts_as_needing_a_person(ruled, model):
    await ask_for_credit(ruled, model, 20, "small")
    await ask_for_credit(ruled, model, 500)
    await ruled.chat("t", "yes")
    assert "threads_with_person_total 1" in (await ruled.reports.metrics()).decode()
