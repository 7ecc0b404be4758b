"""A customer and an operator, in two browser contexts, from a question to a closed thread."""

import pytest
from playwright.sync_api import expect

from support.model import calls, says

MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script><b class="planted">'


@pytest.mark.parametrize("also", ["", MARKUP], ids=["plain", "markup in every field"])
def test_a_question_passes_through_a_handoff_a_person_an_approval_and_back(pages, desk, model, also):
    desk.write("help/descaling.md", f"# Descaling\n\n## Error E_SCALE_42\n\nBoil vinegar. `{MARKUP}`")
    pages.serve()
    name = "ana<i>" if also else "ana"
    (customer, thread_id), operator = pages.customer(f"K1{also}"), pages.console(name=name)
    chat, timeline = customer.get_by_role("log"), operator.get_by_role("log")

    model.script(
        calls("transfer_to_tech", {"reason": f"A fault. {also}"}),
        calls("search_help_center", {"query": "E_SCALE_42"}),
        says(f"Please **descale** it. {also}"),
    )
    pages.write(customer, f"It shows E_SCALE_42 {also}")
    expect(chat.locator(".change")).to_have_text("Tech joined")
    expect(chat.locator(".prose")).to_have_text(f"Please descale it. {also}")
    expect(chat.locator("strong")).to_have_text("descale")
    expect(chat).not_to_contain_text("A fault.")
    customer.get_by_role("button", name="Descaling").click()
    expect(customer.get_by_role("dialog")).to_contain_text(f"Boil vinegar. {MARKUP}")
    customer.keyboard.press("Escape")
    customer.get_by_role("button", name="Not helpful").click()

    customer.get_by_role("button", name="Talk to a person").click()
    expect(customer.get_by_role("status")).to_have_text("Waiting for a person")
    operator.get_by_role("link", name=f"It shows E_SCALE_42 {also}").click()
    expect(timeline).to_contain_text(f"Billing handed over to Tech: A fault. {also}".strip())
    expect(timeline).to_contain_text("Not helpful")
    expect(operator.get_by_role("complementary")).to_contain_text("A person was asked for")

    operator.get_by_role("button", name="Claim", exact=True).click()
    expect(customer.get_by_role("status")).to_have_text("A person is with you")
    model.script(says("A draft."))
    operator.get_by_role("button", name="Suggest a reply").click()
    expect(operator.get_by_role("textbox", name="Reply to the customer")).to_have_value("A draft.")
    pages.write(operator, f"Billing will refund you. {also}", "Reply to the customer")
    expect(chat.locator(".message").last).to_contain_text(f"{name}Support teamBilling will refund you. {also}".strip())
    operator.get_by_role("button", name="Private note").click()
    pages.write(operator, f"Third kettle this year. {also}", "only operators see")
    expect(timeline).to_contain_text(f"Third kettle this year. {also}".strip())
    operator.get_by_role("button", name="Add a case note").click()
    operator.get_by_role("dialog").get_by_label("Name").fill(f"promise{also[:30]}")
    operator.get_by_role("dialog").get_by_label("Fact").fill(f"A refund. {also}")
    operator.get_by_role("button", name="Save").click()
    expect(operator.locator(".note")).to_contain_text(f"A refund. {also}".strip())

    operator.get_by_role("button", name="Hand back").click()
    operator.get_by_role("dialog").get_by_label("Agent").select_option("billing")
    operator.get_by_role("dialog").get_by_role("button", name="Hand back").click()
    expect(customer.get_by_role("button", name="Talk to a person")).to_be_visible()

    model.script(calls("refund", {"order_id": f"ORD-1001{also}"}), says("It is on its way."))
    pages.write(customer, "Refund it, then")
    expect(customer.get_by_role("status")).to_have_text("Waiting for a person's approval")
    approval = operator.get_by_role("region", name="Approval")
    expect(approval.locator("code")).to_have_text("refund")
    expect(approval).to_contain_text(f'order_id"ORD-1001{also[:28]}')
    assert not desk.ran("refund")
    approval.get_by_role("button", name="Approve").click()
    expect(chat.locator(".prose").last).to_have_text("It is on its way.")
    expect(chat.locator(".change").last).to_have_text(f"{name} handed over to Billing")
    assert [call["order_id"] for call in desk.ran("refund")] == [f"ORD-1001{also}"]
    assert "Billing will refund you." in model.seen[-1].text

    expect(approval).to_be_hidden()
    operator.get_by_role("button", name="Close", exact=True).click()
    expect(operator.get_by_text("Nobody is waiting")).to_be_visible()
    customer.reload()
    expect(chat.locator(".message")).to_have_count(6)
    expect(customer.get_by_role("button", name="Not helpful").first).to_have_attribute("aria-pressed", "true")
    expect(chat).not_to_contain_text("Third kettle")

    operator.goto(f"{pages.url}/console#/threads/{thread_id}/replay")
    operator.get_by_label("Search threads").fill(f"E_SCALE_42 {also}")
    expect(operator.get_by_role("region", name="Threads").get_by_role("link")).to_have_count(1)
    expect(operator.get_by_role("list", name="Steps")).to_contain_text(f"{name} approved the call")
    for page in (customer, operator):
        expect(page.locator("body").locator("img, script, .planted")).to_have_count(0)
