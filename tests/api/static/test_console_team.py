"""Operators at work in the console, beside their colleagues."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from support.model import Line, calls, fails
from support.pages import act, bubbles, button, chat, texts

REPLY, NOTE = "Reply to the customer", "A note that only operators see"
TWO_REFUNDS = Line(calls=tuple(("refund", {"order_id": order}) for order in ("ORD-1001", "ORD-1002")))


def rows(page):
    return page.locator(".rows:visible a")


def hold(http, *thread_ids, operator="ana"):
    for thread_id in thread_ids:
        chat(http, thread_id, f"Help with {thread_id}", human=True)
        act(http, thread_id, "claim", operator)


def approve(http, thread_id):
    act(http, thread_id, f"approvals/{http.get(f'/v1/threads/{thread_id}').json()['approval']['id']}", approve=True)


def test_a_reply_whose_answer_was_lost_is_stored_once(pages):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    hold(http := pages.serve(), "a")
    page = pages.console("inbox/a")
    expect(box := page.get_by_role("textbox", name=REPLY)).to_be_focused()
    page.route("**/steps*", lambda route: route.abort())
    page.route("**/reply", lose_the_answer, times=1)
    pages.write(page, "Once only", REPLY)
    expect(page.get_by_role("status")).to_contain_text("cannot be reached")
    box.press("Enter")
    expect(box).to_be_empty()
    assert texts(http, "a").count("Once only") == 1


def test_a_card_that_replaces_another_says_so_and_cannot_be_clicked_at_once(pages, desk, model):
    http = pages.serve()
    model.script(TWO_REFUNDS)
    chat(http, "a", "Refund both")
    page = pages.console("inbox/a")
    card = page.get_by_role("region", name="Approval")
    expect(card).to_contain_text("1 of 2")
    expect(button(card, "Approve")).to_be_enabled()
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.querySelector(".approve")?.textContent.includes("2 of 2")) return;
        observer.disconnect();
        document.querySelector(".approve .primary").click();
    }).observe(document.body, { childList: true, subtree: true })""")
    approve(http, "a")
    expect(card).to_contain_text("2 of 2")
    expect(button(card, "Approve")).to_be_enabled()
    assert len(desk.ran("refund")) == 1
    seen = http.get("/v1/threads/a").json()["seq"]
    with page.expect_request("**/approvals/*") as request:
        button(card, "Approve").click()
    assert request.value.post_data_json["seen"] == seen


def test_a_dialog_about_a_call_goes_once_the_call_has_run(pages, model):
    http = pages.serve()
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    chat(http, "a", "Refund it")
    page = pages.console("inbox/a")
    button(page, "Take over").click()
    expect(page.get_by_role("dialog")).to_contain_text("This declines the call")
    approve(http, "a")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("status")).to_contain_text("nothing was done")


def test_a_private_note_stays_private_across_threads_and_reloads(pages):
    hold(http := pages.serve(), "a", "b")
    page = pages.console("inbox/a")
    page.get_by_role("textbox", name=REPLY).fill("Half a reply")
    button(page, "Private note").click()
    page.keyboard.type("They are")
    rows(page).filter(has_text="Help with b").click()
    expect(page.get_by_role("textbox", name=REPLY)).to_be_empty()
    rows(page).filter(has_text="Help with a").click()
    expect(page.get_by_role("textbox", name=NOTE)).to_have_value("They are")
    page.reload()
    expect(page.get_by_role("textbox", name=NOTE)).to_be_focused()
    page.keyboard.type(" cross.\n")
    expect(page.locator(".comment")).to_contain_text("They are cross.")
    assert "cross" not in str(texts(http, "a"))
    button(page, "Reply").click()
    expect(page.get_by_role("textbox", name=REPLY)).to_have_value("Half a reply")


def test_a_held_customers_message_is_marked_counted_and_announced(pages):
    hold(http := pages.serve(), "a")
    page = pages.console("inbox/a")
    expect(bubbles(page)).to_have_count(1)
    page.get_by_role("link", name="Inbox").click()
    expect(page).to_have_title("Kettle & Co console")
    page.evaluate("""() => {
        document.hasFocus = () => false;
        window.Notification = class extends EventTarget {
            static permission = "granted";
            static requestPermission = async () => "granted";
            constructor(title, { body }) { super(); window.announced = body; }
        };
    }""")
    button(page, "Your settings").click()
    page.get_by_label("Desktop notifications").check()
    pages.check_access(page)
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_be_hidden()

    chat(http, "a", "Are you there?")
    expect(rows(page)).to_have_text(re.compile("unread.*Are you there"))
    expect(page).to_have_title("(1) Kettle & Co console")
    assert page.evaluate("window.announced") == "Are you there?"
    rows(page).click()
    expect(page).to_have_title("Kettle & Co console")


def test_a_revoked_operators_thread_can_be_claimed_and_an_unclaimed_one_keeps_its_place(pages, cli):
    def operators(action):  # Playwright has this thread's event loop
        with ThreadPoolExecutor() as elsewhere:
            assert elsewhere.submit(cli, "operators", action, "ben").result().code == 0

    http = pages.serve()
    operators("add")
    hold(http, "first", operator="ben")
    chat(http, "second", "Help with second", human=True)
    page = pages.console("inbox/first")
    expect(page.get_by_text("ben holds this thread.")).to_be_visible()
    operators("revoke")
    button(page, "Claim").click()
    button(page, "Unclaim").click()
    expect(page.get_by_role("heading", name="Waiting · 2")).to_be_visible()
    expect(rows(page).locator("p")).to_have_text(["Help with first", "Help with second"])


def test_closing_on_a_waiting_customer_asks_first_tells_them_and_can_be_undone(pages):
    http = pages.serve()
    for thread_id in ("first", "second"):
        chat(http, thread_id, f"Help with {thread_id}", human=True)
    page = pages.console("inbox/first")
    button(page, "Close").click()
    expect(page.get_by_role("dialog")).to_contain_text("still waiting")
    button(page, "Close the thread").click()
    expect(rows(page)).to_have_count(1)
    assert "closed this conversation without a reply" in texts(http, "first")[-1]
    button(page, "Undo").click()
    expect(rows(page).locator("p")).to_have_text(["Help with first", "Help with second"])


def test_closing_warns_of_an_unanswered_message_and_of_a_refund_that_the_customer_has_not_heard_of(pages, model):
    hold(http := pages.serve(), "a")
    act(http, "a", "reply", text="Anything else?")
    chat(http, "a", "Yes, one more thing")
    model.script(TWO_REFUNDS)
    chat(http, "b", "Refund both")
    approve(http, "b")
    page = pages.console()
    for thread_id, warning in {"a": "last message has had no reply", "b": "not been told that refund ran"}.items():
        page.goto(f"{pages.url}/console#/inbox/{thread_id}")
        expect(page.get_by_role("dialog")).to_be_hidden()
        button(page, "Close").click()
        expect(page.get_by_role("dialog")).to_contain_text(warning)


@pytest.mark.parametrize("on_failure", ["builtin", "human"])
def test_a_suggestion_names_a_models_failure_and_never_speaks_as_the_assistant(pages, desk, model, on_failure):
    desk.set(f'on_model_failure = "{on_failure}"')
    http = pages.serve()
    chat(http, "a", "My kettle shows the error E_SCALE_42")
    chat(http, "a", "I'd like to talk to a person", human=True)
    act(http, "a", "claim")
    page = pages.console("inbox/a")
    expect(page.locator(".brief").first).to_contain_text("WantsMy kettle shows the error E_SCALE_42")
    model.script(fails(400))
    button(page, "Suggest a reply").click()
    expect(page.get_by_role("status")).to_contain_text("The chat model failed")
    draft = page.get_by_role("textbox", name=REPLY).input_value()
    assert "assistant" not in draft and ("E_SCALE_42" in draft) == (on_failure == "builtin")


def test_a_windows_path_keeps_its_backslashes(pages):
    text = r"Look in C:\temp\_new_\*.csv or \\server\share\_a_ for it."
    http = pages.serve()
    customer, thread_id = pages.customer()
    act(http, thread_id, "claim")
    pages.write(page := pages.console(f"inbox/{thread_id}"), text, REPLY)
    for each in (page, customer):
        expect(bubbles(each)).to_have_text([text])


def test_operators_pick_queues_move_threads_and_see_what_is_overdue_and_who_is_looking(pages, desk):
    desk.set("[queues.engineers]\nfirst_reply_within = 0.001")
    chat(pages.serve(), "a", "It leaks", human=True)
    ana, ben = pages.console("inbox/a"), pages.console("inbox", name="ben")
    expect(rows(ben)).to_contain_text("ana looking")
    button(ben, "Your settings").click()
    ben.get_by_label("General").uncheck()
    button(ben, "Save").click()
    expect(ben.get_by_text("Nobody is waiting")).to_be_visible()

    button(ana, "Move").click()
    ana.get_by_role("dialog").get_by_label("Queue").select_option("engineers")
    pages.check_access(ana)
    button(ana.get_by_role("dialog"), "Move").click()
    expect(ben.get_by_role("heading", name="Overdue · 1")).to_be_visible()
    rows(ben).click()
    expect(ana.get_by_text("ben is looking too")).to_be_visible()
    button(ana, "Move").click()
    ana.get_by_label("Give it to").select_option("ben")
    button(ana.get_by_role("dialog"), "Move").click()
    expect(ben.get_by_role("textbox", name=REPLY)).to_be_enabled()


def test_a_thread_is_worked_with_keys_and_a_saved_reply(pages, desk):
    desk.set('[saved_replies]\nGoodbye = "Bye."\nHello = "This is {operator}."')
    http = pages.serve()
    chat(http, "a", "It leaks", human=True)
    page = pages.console()
    expect(rows(page)).to_have_count(1)
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    expect(button(page, "Claim")).to_be_visible()
    page.keyboard.press("c")
    expect(box := page.get_by_role("textbox", name=REPLY)).to_be_focused()
    page.keyboard.type("/hel\n")
    expect(box).to_have_value("This is ana.")
    page.keyboard.press("Enter")
    expect(bubbles(page).last).to_have_text("This is ana.")
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    expect(button(page, "Reopen")).to_be_visible()
