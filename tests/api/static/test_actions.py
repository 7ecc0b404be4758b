"""The customer's card, the operator's card, and the customer's past in the console."""

import pytest
from playwright.sync_api import expect

from support.model import calls, says
from support.rules import credited, give_rules

MARKUP = "<img src=x onerror=alert(1)> **not bold**"


@pytest.fixture(autouse=True)
def rules(desk):
    give_rules(desk)


def test_a_customer_confirms_on_a_card_and_an_operator_declines_with_a_reason(pages, desk, model):
    desk.write("fee", f" {MARKUP}")
    pages.serve()
    customer, thread_id = pages.customer(viewport={"width": 360, "height": 640})
    model.script(calls("add_credit", {"amount": 500}))
    pages.write(customer, "Credit me")
    card = customer.get_by_role("group", name="Please confirm")
    expect(card).to_contain_text(f"Credit 500.00 {MARKUP}")
    customer.reload()
    expect(card.get_by_role("button", name="No")).to_be_visible()
    pages.check_access(customer)
    card.get_by_role("button", name="Yes, go ahead").dblclick()
    expect(customer.get_by_role("status")).to_have_text("Waiting for a person's approval")
    expect(card.get_by_role("button")).to_have_count(0)

    operator = pages.console(f"inbox/{thread_id}")
    approval = operator.get_by_role("region", name="Approval")
    expect(approval).to_contain_text(f"Credit 500.00 {MARKUP}The customer confirmed")
    pages.check_access(operator)
    approval.get_by_role("button", name="Decline").click()
    operator.get_by_label("Reason").fill("The seal was broken.")
    operator.get_by_role("button", name="Decline the call").click()
    expect(customer.get_by_role("log")).to_contain_text("Is there more?")
    assert "The seal was broken." in model.seen[-1].last and not credited(desk)


def test_a_press_that_is_lost_can_be_made_again_and_a_card_that_is_withdrawn_loses_its_buttons(pages, desk, model):
    http = pages.serve()
    customer, thread_id = pages.customer()
    yes = customer.get_by_role("button", name="Yes, go ahead")
    model.script(calls("add_credit", {"amount": 20}), says("Done."), calls("add_credit", {"amount": 30}))
    pages.write(customer, "Credit me")
    customer.route("**/confirmations/*", lambda route: route.abort(), times=1)
    yes.click()
    expect(customer.get_by_role("alert")).to_contain_text("did not reach us")
    yes.click()
    expect(customer.get_by_role("log")).to_contain_text("Done.")

    pages.write(customer, "And more")
    expect(yes).to_be_visible()
    http.post(f"/v1/threads/{thread_id}/claim", json={"operator": "ana"})
    expect(yes).to_have_count(0)
    assert credited(desk) == [20]


@pytest.mark.parametrize("shares", [True, False])
def test_the_chat_names_its_page_only_if_the_desk_asks_and_never_its_query(pages, desk, model, shares):
    desk.set(f"[widget]\npublic = true\nshare_page = {str(shares).lower()}")
    pages.serve()
    page = pages.open("/?reset=s3cret")
    pages.write(page, "Hello")
    expect(page.get_by_role("log")).to_contain_text("Is there more?")
    assert (pages.url in model.seen[-1].text) == shares and "s3cret" not in model.seen[-1].text


def test_an_operator_sees_a_customers_context_and_past_and_removes_a_memory(pages, desk, model):
    desk.edit("agents/billing.md", "tools: [", "tools: [remember, ")
    http = pages.serve()
    model.script(calls("remember", {"text": f"Likes tea {MARKUP}"}))
    http.post("/v1/threads/first/chat", json={"text": "About my tea", "customer_id": "K1"})
    http.post("/v1/threads/t/chat", json={"text": "Hello", "customer_id": "K1", "context": {"plan": "Gold"}})
    operator = pages.console("threads/t")
    details = operator.get_by_role("complementary")
    for text in (f"Likes tea {MARKUP}", "PlanGold"):
        expect(details).to_contain_text(text)
    pages.check_access(operator)
    details.get_by_role("button", name="Remove the memory").click()
    operator.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(details).not_to_contain_text("Likes tea")
    details.get_by_role("link", name="About my tea").click()
    expect(operator.get_by_role("log")).to_contain_text("ana removed a memory")
