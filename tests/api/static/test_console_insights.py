"""Improving the desk from the console: topics, drafts, a canary, and a call's prompt."""

import re

import pytest
from playwright.sync_api import expect

from support.desks import with_canary
from support.pages import PHONE, act, button, chat

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_a_topic_leads_to_its_threads_and_to_a_draft(pages, screen):
    http = pages.serve()
    page = pages.console("insights", **screen)
    expect(page.get_by_text("Nothing went wrong in this period")).to_be_visible()
    for thread in ("a", "b"):
        chat(http, thread, f"The whistle is too loud {MARKUP}", human=True)
    chat(http, "c", "Do you ship to Iceland?", human=True)
    act(http, "a", "claim")
    act(http, "a", "reply", text="Loosen the whistle's cap, as I wrote to zoe@example.com.")
    button(page, "Refresh").click()
    expect(page.locator(".topic summary")).to_contain_text([re.compile(f"2 threads.*{re.escape(MARKUP)}"), "Iceland"])

    page.locator(".topic summary").first.click()
    button(page, "Draft an article and cases").first.click()
    expect(page.locator(".drafted pre").first).to_contain_text(
        "Loosen the whistle's cap, as I wrote to [e-mail address]."
    )
    pages.check_access(page)
    with page.expect_download() as saved:
        button(page, "Save the article").click()
    assert saved.value.suggested_filename.endswith(".md") and "Loosen" in saved.value.path().read_text()
    page.locator(".topic a").first.click()
    expect(page.get_by_role("log")).to_contain_text("The whistle is too loud")


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_the_statistics_show_a_canary_beside_the_main_desk(pages, desk, screen):
    with_canary(desk)
    http = pages.serve()
    for number in range(16):
        chat(http, f"t{number}", "Hello")
    page = pages.console("statistics", **screen)
    row = page.locator(".canary tr", has_text="Needed no person")
    expect(row).to_contain_text(re.compile(r"100%\d+% to 100%.*Too early to tell"))
    pages.check_access(page)


def test_a_canarys_thread_shows_its_own_graph_agents_and_prompts(pages, desk):
    with_canary(desk, 1).write("agents/sales.md", "---\ndescription: Sells.\n---\nSell.")
    http = pages.serve()
    chat(http, "t", f"Hello {MARKUP}")
    act(http, "t", "claim")
    page = pages.console("threads/t")
    expect(page.get_by_label("Details").last).to_contain_text("Canary")
    button(page, "Hand back").click()
    expect(page.get_by_role("dialog").get_by_label("Agent")).to_contain_text("Sales")

    page.goto(f"{pages.url}/console#/threads/t/replay")
    page.keyboard.press("Escape")
    expect(page.locator(".graph")).to_contain_text(re.compile("sales", re.IGNORECASE))
    page.locator(".steps button", has_text="asked the model").click()
    button(page, "Show the whole prompt").click()
    expect(page.locator(".prompt")).to_contain_text(
        re.compile(f"The exact prompt.*ON TRIAL.*{re.escape(MARKUP)}", re.DOTALL)
    )
    pages.check_access(page)
