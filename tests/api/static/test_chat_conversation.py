"""What a customer sees as a conversation goes on: waits, closes, new beginnings, long replies and files."""

import threading

import pytest
from playwright.sync_api import expect

from support.files import picture
from support.model import says
from support.pages import PHONE, bubbles, button, newest, texts
from support.running import wait_until

WIDE_TABLE = """
| Invoice | Description | Period | Issued | Status | Method | Reference | Amount |
|-|-|-|-|-|-|-|-|
| INV-AAAA-BBBB | A subscription | October-November | Wednesday | outstanding | Mastercard | ABCDEFGHIJKL | plenty |
"""
# It hands the box a file, as a paste or a drop would.
GIVE_FILE = """(box, [kind, name]) => {
    const data = new DataTransfer();
    data.items.add(new File([`Words of ${name}`], name));
    const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    box.dispatchEvent(kind === "paste" ? new ClipboardEvent(kind, options) : new DragEvent(kind, options));
}"""


@pytest.fixture
def widget(pages, desk, shop):
    """Open the shop with a public widget on it."""

    def open_widget(**options):
        desk.set(f'[widget]\npublic = true\norigins = ["{shop.url}"]')
        pages.serve()
        shop.desk = pages.url
        page = pages.open(shop.url, **options)
        button(page, "Open the chat").click()
        return page

    return open_widget


def test_a_takeover_and_a_close_show_at_once_and_a_question_before_a_hand_back_is_answered(pages, model):
    http = pages.serve()
    page, thread_id = pages.customer()
    pages.write(page, "Hello")
    expect(bubbles(page)).to_have_count(2)
    operator = pages.console(f"threads/{thread_id}")
    button(operator, "Take over").click()
    expect(page.get_by_role("status")).to_have_text("A person is with you")

    button(operator, "Hand back").click()
    model.script(says("It renews in May."))
    pages.write(page, "When does it renew?")
    expect(operator.get_by_role("log", include_hidden=True)).to_contain_text("When does it renew?")
    button(operator.get_by_role("dialog"), "Hand back").click()
    expect(bubbles(page).last).to_have_text("It renews in May.")

    # Until the console has caught up, its buttons are drawn again, and Close would ask about the open question.
    expect(operator.get_by_role("log")).to_contain_text("It renews in May.")
    expect(button(operator, "Hand back")).to_have_count(0)
    button(operator, "Close").click()
    expect(page.get_by_role("status")).to_contain_text("Closed")
    expect(ending := page.locator(".ending")).to_contain_text("How did we do?")
    button(ending, "Not helpful").click()
    expect(operator.get_by_role("log")).to_contain_text("Not helpful")
    pages.check_access(page)
    assert http.get("/v1/figures").json()["ratings"] == {"down": 1}


def test_a_reload_in_mid_reply_shows_that_one_is_being_written(pages, model):
    pages.serve()
    model.script(says("At last.", wait=(written := threading.Event())))
    page, _ = pages.customer()
    pages.write(page, "Hello")
    wait_until(lambda: page.wait_for_timeout(20) or model.seen)
    page.reload()
    expect(page.get_by_text("Writing a reply")).to_be_visible()
    written.set()
    expect(bubbles(page)).to_have_text(["Hello", "At last."])
    expect(page.get_by_text("Writing a reply")).to_be_hidden()


def test_a_waiting_customer_gets_help_and_can_stop_waiting(pages, desk, model):
    desk.set("answer_while_waiting = true")
    http = pages.serve()
    page, _ = pages.customer()
    button(page, "Talk to a person").click()
    expect(page.get_by_role("status")).to_have_text("Waiting for a person")
    model.script(says("Descale it."))
    pages.write(page, "What can I try?")
    expect(bubbles(page).last).to_have_text("Descale it.")
    button(page, "Stop waiting for a person").click()
    expect(button(page, "Talk to a person")).to_be_visible()
    assert http.get("/v1/inbox").json()["threads"] == []


def test_a_signed_in_customer_begins_anew_and_can_look_back(pages):
    pages.serve()
    page, _ = pages.customer()
    pages.write(page, "The old matter")
    expect(bubbles(page)).to_have_count(2)
    button(page, "Start a new conversation").click()
    expect(bubbles(page)).to_have_count(0)
    pages.write(page, "The new matter")
    expect(bubbles(page)).to_have_text(["The new matter", "Is there more?"])
    page.reload()
    button(page, "Show the earlier conversation").click()
    expect(bubbles(page)).to_have_text(["The old matter", "Is there more?", "The new matter", "Is there more?"])


def test_a_half_typed_message_follows_the_visitor_to_the_next_page(widget, shop):
    page = widget()
    page.get_by_label("Your message").fill("I was just say")
    page.goto(f"{shop.url}/basket")
    expect(page.get_by_label("Your message")).to_have_value("I was just say")


def test_two_tags_make_one_widget_and_on_a_phone_tab_stays_in_it(widget, shop):
    shop.tags = 2
    page = widget(**PHONE)
    expect(page.get_by_label("Your message")).to_be_focused()
    for key in ["Tab"] * 8 + ["Shift+Tab"] * 8:
        page.keyboard.press(key)
        assert page.get_by_role("dialog").evaluate("(chat) => chat.matches(':focus-within')")
    expect(page.locator("deskgraph-chat")).to_have_count(1)


@pytest.mark.parametrize("width", [1360, 360])
def test_every_cell_of_a_wide_table_is_in_sight(pages, model, width):
    pages.serve()
    model.script(says(WIDE_TABLE))
    page, thread_id = pages.customer(viewport={"width": width, "height": 800})
    pages.write(page, "My invoices?")
    expect(page.get_by_role("log").get_by_text("plenty")).to_be_in_viewport(ratio=1)
    operator = pages.console(f"threads/{thread_id}", viewport={"width": width, "height": 500})
    expect(operator.get_by_role("log").get_by_text("plenty")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("paragraphs", [10, 60])
def test_a_long_reply_shows_from_its_start_whatever_is_offered_under_it(pages, desk, model, paragraphs):
    desk.set(f"[widget]\nsuggestions = {[f'Question {number}' for number in range(6)]}")
    pages.serve()
    model.script(says("\n\n".join(["To begin with.", *["And so on."] * paragraphs])))
    page, _ = pages.customer(**PHONE)
    button(page, "Question 0").click()
    expect(bubbles(page)).to_have_count(2)
    expect(button(page, "Question 1")).to_be_visible()
    expect(page.get_by_role("log").get_by_text("To begin with.")).to_be_in_viewport()


def test_files_go_both_ways_under_a_strict_policy(pages, widget, model):
    page = widget()
    box = page.get_by_label("Your message")
    page.locator("input[type=file]").set_input_files({"name": "<b>.png", "mimeType": "", "buffer": picture()})
    for kind, name in (("paste", "pasted.txt"), ("drop", "dropped.txt"), ("drop", "wrong.txt")):
        box.evaluate(GIVE_FILE, [kind, name])
    button(page, "Remove: wrong.txt").click()
    box.press("Enter")
    expect(page.get_by_role("log").get_by_role("img", name="<b>.png")).to_have_js_property("width", 272)
    expect(bubbles(page)).to_have_text(["Is there more?"])
    assert "Words of pasted.txt" in model.seen[-1].last and "Words of dropped.txt" in model.seen[-1].last
    assert "wrong.txt" not in model.seen[-1].last

    operator = pages.console(f"threads/{newest(pages.http)}")
    expect(operator.get_by_role("img", name="<b>.png")).to_have_js_property("width", 272)
    button(operator, "Take over").click()
    expect(reply := operator.get_by_role("textbox", name="Reply to the customer")).to_be_focused()
    reply.evaluate(GIVE_FILE, ["drop", "label.txt"])
    pages.write(operator, "Print this.", "Reply to the customer")
    with page.expect_download() as download:
        page.get_by_role("button", name="label.txt").click()
    assert download.value.path().read_text() == "Words of label.txt"
    for each in (page, operator):
        pages.check_access(each)


def test_a_file_that_is_too_large_is_refused_and_the_words_stay(pages):
    http = pages.serve()
    page, thread_id = pages.customer()
    page.get_by_label("Your message").fill("See this")
    files = {"large": b"x" * (10 * 2**20 + 1), "small": b"x"}
    picked = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    page.locator("input[type=file]").set_input_files(picked)
    expect(button(page, "Remove: small")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("10 MB each")
    expect(page.get_by_label("Your message")).to_have_value("See this")
    assert texts(http, thread_id) == []


def test_what_the_desk_writes_first_reaches_a_widget_that_was_never_opened(pages, desk, shop):
    desk.set(f'[widget]\norigins = ["{shop.url}"]')
    http = pages.serve()
    issued = http.post("/v1/threads", json={"customer_id": "K1"}).json()
    shop.desk, shop.attributes = pages.url, 'data-token-url="/support-token" data-connect="always"'
    shop.issue = lambda: issued
    page = pages.open(shop.url)
    http.post(f"/v1/threads/{issued['thread_id']}/messages", json={"text": "It has shipped."})
    page.get_by_role("button", name="1 unread").click()
    expect(bubbles(page)).to_have_text(["It has shipped."])
