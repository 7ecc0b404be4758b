"""A support lead in the console: finding threads, reading the statistics, and replaying."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from support.model import calls, says
from support.pages import act, bubbles, button, chat


def rate(http, thread_id, seq, rating):
    http.post(f"/v1/threads/{thread_id}/ratings", json={"seq": seq, "rating": rating}).raise_for_status()


def test_a_search_finds_what_a_lead_means_and_shows_and_keeps_its_filters(pages, model):
    words = "alphabet borrowed carriage dinosaur elephant football graceful handsome"
    http = pages.serve()
    chat(http, "visitor", f"{words} tea", customer_id=None)
    model.script(calls("transfer_to_tech"), says("Descale it."))
    rate(http, "rated", chat(http, "rated", f"{words} scale", customer_id="Ab 1")["replies"][0]["seq"], "down")
    act(http, "rated", "close")
    http.post("/v1/threads/visitor/fork", json={"before": 2})
    page = pages.console("threads")
    found = page.locator(".rows:visible a b")
    search = page.get_by_label("Search threads")
    expect(found).to_have_count(3)
    page.get_by_text("Filters").click()
    page.get_by_label("Forks").select_option("false")
    expect(found).to_have_text(["Ab 1", "Visitor 1"])

    for wanted, name in {"Visitor 1": "Visitor 1", f"{words} scale": "Ab 1"}.items():
        search.fill(wanted)
        expect(found).to_have_text([name])
    search.fill("")
    for label, choice in {"Owner": "tech", "Rating": "down", "Customer": " aB1 "}.items():
        expect(found).to_have_count(2)
        field = page.locator(".filters").get_by_label(label)
        field.fill(choice) if label == "Customer" else field.select_option(choice)
        expect(found).to_have_text(["Ab 1"])
        page.get_by_role("button", name=f"Clear the filter {label}").click()

    search.fill("tea")
    page.reload()
    expect(search).to_have_value("tea")
    expect(button(page, "Clear the filter Forks: Hidden")).to_be_visible()
    expect(found).to_have_text(["Visitor 1"])


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "Australia/Darwin"])
def test_threads_and_ratings_count_on_the_readers_own_day(pages, later, zone):
    midnight = (datetime.now(ZoneInfo(zone)) - timedelta(days=2)).replace(hour=0, minute=0, second=0)
    eve = midnight - timedelta(days=1)
    http = pages.serve()
    later(midnight.timestamp() - 600 - time.time())
    first = chat(http, "before", "Hello")["replies"][0]["seq"]
    rate(http, "before", first, "up")
    later(1200)
    rate(http, "after", chat(http, "after", "Hello")["replies"][0]["seq"], "up")
    rate(http, "before", first, "down")
    later(2 * 86_400)

    page = pages.console("statistics", timezone_id=zone)
    for day in (eve, midnight):
        column = page.locator(f'.columns li[title^="{day.day} {day:%b}"][title*="1 with no person"]')
        expect(column.locator("small")).to_contain_text(f"{day.day} {day:%b}")
    page.get_by_label("Period").select_option("custom")
    for day, ratings in ((midnight, "1 of 2 ratings"), (eve, "0 of 0 ratings")):
        for label in ("From", "To"):
            page.locator(".dates").get_by_label(label).fill(f"{day:%Y-%m-%d}")
        expect(page.locator(".headlines")).to_contain_text(ratings)
        expect(page.locator(".headlines")).to_contain_text("1 of 1 thread")


def test_a_fork_from_a_held_part_answers_and_a_handoffs_reason_is_in_words(pages, model):
    http = pages.serve()
    model.script(calls("transfer_to_tech", {"reason": "It is a fault."}), calls("transfer_to_human"))
    chat(http, "a", "It leaks")
    chat(http, "a", "Is it safe?")
    page = pages.console("threads/a/replay")
    expect(page.locator(".position")).not_to_be_empty()
    button(page, "Fork from here").click()
    expect(page.get_by_role("status")).to_contain_text("A person had the thread at this point")
    model.script(says("Unplug it."))
    page.get_by_role("textbox", name="Write as the customer").press("Enter")
    expect(bubbles(page)).to_have_text(["It leaks", "Is it safe?", "Unplug it."])
    assert model.seen[-1].agent == "tech"

    page.get_by_role("link", name="Replay").click()
    for step, words in {
        "Billing handed over to Tech": "It is a fault.",
        "Billing asked the model": "Hands over to Tech: It is a fault.",
    }.items():
        page.get_by_role("button", name=step).click()
        expect(page.locator(".step pre").last).to_have_text(words)
