"""A chat shows the thread of whoever is at the browser now, and never another's."""

import pytest
from playwright.sync_api import expect

from support.pages import act, bubbles, button, chat, newest, texts
from support.running import bearer


@pytest.fixture
def signed_in(pages, desk, shop):
    """Serve a shop whose back end gives out the pass of `shop.customer`. Returns each customer's pass."""
    desk.set(f'[widget]\norigins = ["{shop.url}"]')
    http = pages.serve()
    passes = {name: http.post("/v1/threads", json={"customer_id": name}).json() for name in "AB"}
    for name, issued in passes.items():
        chat(http, issued["thread_id"], f"I am {name}", customer_id=name)
    shop.desk, shop.attributes, shop.customer = pages.url, 'data-token-url="/support-token"', "A"
    shop.issue = lambda: passes.get(shop.customer, shop.customer)
    return passes


def open_widget(pages, shop):
    page = pages.open(shop.url)
    button(page, "Open the chat").click()
    return page


def test_a_tab_follows_a_sign_in_that_happened_in_another(pages, shop, signed_in):
    first = open_widget(pages, shop)
    expect(bubbles(first).first).to_have_text("I am A")
    first.get_by_label("Your message").fill("A's secret")
    shop.customer = "B"
    pages.open_tab(first.context, shop.url)
    expect(bubbles(first).first).to_have_text("I am B")
    expect(first.get_by_label("Your message")).to_be_empty()


def test_a_message_goes_to_no_thread_once_someone_else_has_signed_in(pages, shop, signed_in):
    page = open_widget(pages, shop)
    expect(bubbles(page).first).to_have_text("I am A")
    shop.customer = "B"
    pages.write(page, "Whose is this?")
    expect(bubbles(page).first).to_have_text("I am B")
    pages.write(page, "Mine")
    expect(bubbles(page)).to_have_text(["I am B", "Is there more?", "Mine", "Is there more?"])
    assert texts(pages.http, signed_in["A"]["thread_id"]) == ["I am A", "Is there more?"]


def test_nothing_is_sent_while_the_site_cannot_say_who_is_signed_in(pages, shop, signed_in):
    page = open_widget(pages, shop)
    expect(bubbles(page).first).to_have_text("I am A")
    shop.customer = 503
    pages.write(page, "B's words")
    expect(page.get_by_role("alert")).to_contain_text("Reconnecting")
    shop.customer = "B"
    expect(bubbles(page).first).to_have_text("I am B")
    assert texts(pages.http, signed_in["A"]["thread_id"]) == ["I am A", "Is there more?"]


def test_a_site_signs_the_widget_out_in_every_tab(pages, shop, signed_in):
    first = open_widget(pages, shop)
    expect(bubbles(first).first).to_have_text("I am A")
    second = pages.open_tab(first.context, shop.url)
    button(second, "Open the chat").click()
    expect(bubbles(second).first).to_have_text("I am A")
    shop.customer = 401
    second.evaluate("deskgraph.signOut()")
    expect(first.get_by_role("alert")).to_contain_text("sign in")
    expect(bubbles(first)).to_have_count(0)
    path = f"/v1/threads/{signed_in['A']['thread_id']}/messages"
    assert pages.http.get(path, headers=bearer(signed_in["A"]["token"])).status_code == 401


def test_anothers_link_in_the_same_tab_gets_neither_the_thread_nor_what_was_unsent(pages, signed_in):
    def link(name):
        return f"{pages.url}/#thread={signed_in[name]['thread_id']}&token={signed_in[name]['token']}"

    page = pages.open(link("A"))
    expect(bubbles(page).first).to_have_text("I am A")
    page.route(f"**/{signed_in['A']['thread_id']}/chat", lambda route: route.abort())
    pages.write(page, "A's unsent words")
    expect(page.get_by_role("alert")).to_contain_text("Reconnecting")
    page.goto(link("B"))
    expect(bubbles(page).first).to_have_text("I am B")
    pages.write(page, "Mine")
    expect(bubbles(page)).to_have_text(["I am B", "Is there more?", "Mine", "Is there more?"])


def test_a_failing_token_url_is_an_error_that_can_be_tried_again(pages, shop, signed_in):
    shop.customer = 500
    page = open_widget(pages, shop)
    expect(page.get_by_role("alert")).to_have_text("The chat cannot be opened just now.")
    shop.customer = "A"
    button(page, "Try again").click()
    expect(bubbles(page).first).to_have_text("I am A")
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_visitor_who_returns_after_the_token_has_expired_sees_the_reply(pages, desk, later):
    desk.set("[widget]\npublic = true")
    http = pages.serve()
    page = pages.open("/")
    button(page, "Talk to a person").click()
    expect(page.get_by_role("status")).to_have_text("Waiting for a person")
    page.goto("about:blank")
    act(http, newest(http), "claim")
    act(http, newest(http), "reply", text="Sorry for the wait.")
    later(25 * 3600)
    page.goto(pages.url)
    expect(bubbles(page)).to_have_text(["I would like to talk to a person.", "Sorry for the wait."])
