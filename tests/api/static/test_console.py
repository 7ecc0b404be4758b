"""The operators' console."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from support.model import Line, calls, fails, says
from support.pages import chat


def lit(page):
    """The edges of the graph that the thread has taken so far."""
    return set(page.locator(".lit .taken").evaluate_all("(edges) => edges.map((edge) => edge.dataset.edge)"))


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_text("utf-8-sig")


def test_an_operators_key_signs_in_until_it_is_revoked(pages, cli):
    def operators(action):  # Playwright has this thread's event loop
        with ThreadPoolExecutor() as elsewhere:
            return elsewhere.submit(cli, "operators", action, "ben").result().out

    pages.serve()
    key = re.search(r"dgo_\S+", operators("add"))[0]
    page = pages.open("/console")
    page.get_by_label("Your key").fill("<b>not the key</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The key is not this desk's.")
    pages.check_access(page)
    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Account: ben")).to_be_visible()
    operators("revoke")
    expect(page.get_by_label("Your key")).to_be_visible()


def test_of_two_operators_who_claim_a_thread_one_gets_it(pages):
    http = pages.serve()
    chat(http, "a", "A person, please", human=True)
    ana, ben = pages.console("inbox/a"), pages.console("inbox/a", name="ben")
    expect(ben.get_by_role("button", name="Claim", exact=True)).to_be_visible()
    ben.route("**/steps*", lambda route: route.abort())  # so ben's screen is out of date
    ana.get_by_role("button", name="Claim", exact=True).click()
    expect(ana.get_by_role("textbox", name="Reply to the customer")).to_be_focused()
    ben.get_by_role("button", name="Claim", exact=True).click()
    expect(ben.get_by_role("status")).to_have_text("ana holds this thread.")
    ben.unroute("**/steps*")
    expect(ben.get_by_role("button", name="Claim", exact=True)).to_be_hidden()
    expect(ben.get_by_role("textbox")).to_be_hidden()
    ana.get_by_role("button", name="Unclaim").click()
    expect(ben.get_by_role("button", name="Claim", exact=True)).to_be_visible()


def test_taking_over_a_live_thread_drops_the_reply_that_is_being_written(pages, model):
    pages.serve()
    model.script(says("Too late.", wait=(written := threading.Event())))
    customer, thread_id = pages.customer()
    operator = pages.console(f"threads/{thread_id}")
    pages.write(customer, "Hello?")
    expect(operator.get_by_role("log")).to_contain_text("Hello?")
    operator.get_by_role("button", name="Take over").click()
    pages.write(operator, "I have it.", "Reply to the customer")
    written.set()
    expect(customer.get_by_role("log").locator(".bubble")).to_have_text(["Hello?", "I have it."])


def test_a_reply_that_cannot_be_sent_is_kept_and_the_outage_is_shown(pages):
    http = pages.serve()
    chat(http, "a", "A person, please", human=True)
    page = pages.console("inbox/a")
    page.get_by_role("button", name="Claim", exact=True).click()
    expect(box := page.get_by_role("textbox", name="Reply to the customer")).to_be_focused()
    page.route("**/v1/**", lambda route: route.abort())
    pages.write(page, "Worth keeping", "Reply to the customer")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("status")).to_contain_text("cannot be reached")
    expect(box).to_have_value("Worth keeping")
    page.unroute("**/v1/**")
    box.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Worth keeping")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(box).to_be_empty()


def test_a_case_note_that_changed_meanwhile_is_shown_before_it_is_replaced(pages):
    def colleague_writes(text, version):
        http.post("/v1/threads/a/notes", json={"operator": "ben", "key": "plan", "text": text, "version": version})

    http = pages.serve()
    chat(http, "a", "Hello")
    colleague_writes("Monthly", 0)
    page = pages.console("threads/a")
    page.get_by_role("button", name="Monthly").click()
    colleague_writes("Annual", 1)
    page.get_by_label("Fact").fill("Weekly")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("ben has written “Annual”")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".note")).to_have_text("planWeeklyana · version 3")


def test_a_replay_lights_the_path_shows_each_step_and_forks(pages, desk, model):
    http = pages.serve()
    model.script(calls("transfer_to_tech"), calls("diagnose", {"serial": "S1"}), says("It is fine."))
    chat(http, "a", "Is S1 broken?")
    model.script(calls("transfer_to_billing"), calls("refund", {"order_id": "ORD-1001"}), says("Refunded."))
    chat(http, "a", "Refund it anyway")
    approval = http.get("/v1/threads/a").json()["approval"]["id"]
    http.post(f"/v1/threads/a/approvals/{approval}", json={"operator": "ben", "approve": True})

    page = pages.console("threads/a/replay")
    step, steps = page.get_by_role("region", name="This step"), page.get_by_role("list", name="Steps")
    expect(step).to_contain_text("Refunded.")
    first_turn = {"__start__ intake", "intake billing", "billing tech"}
    later = {"tech __end__", "intake tech", "tech billing", "billing approval", "approval billing", "billing __end__"}
    assert lit(page) == first_turn | later
    assert "Refund it anyway" in downloaded(page, "Save as a test case")

    steps.get_by_role("button", name="Tech ran diagnose").click()
    expect(step.locator("pre")).to_have_text(['{ "serial": "S1" }', "S1 is fine."])
    assert lit(page) == first_turn
    page.get_by_role("slider").press("ArrowRight")
    expect(step.locator("pre")).to_have_text(["diagnose: S1 is fine.", "It is fine."])
    expect(step).to_contain_text(re.compile(r"\d+ ms.*50 tokens in.*5 tokens out"))

    model.script(calls("add_credit", {"amount": 5}), says("In the fork."))
    page.get_by_role("button", name="Fork from here").click()
    expect(box := page.get_by_role("textbox", name="Write as the customer")).to_have_value("Is S1 broken?")
    box.press("Enter")
    expect(page.get_by_role("log").locator(".bubble")).to_have_text(["Is S1 broken?", "In the fork."])
    expect(page.get_by_role("log")).to_contain_text("ran add_credit (simulated)")
    assert not desk.ran("add_credit")


def test_specialists_helpers_and_the_wrap_up_show(pages, desk, model):
    desk.set('topology = "supervisor"', '[[wrap_up]]\nname = "summary"\nprompt = "Sum it up."')
    desk.edit("agents/tech.md", "diagnose,", "diagnose, delegate,")
    http = pages.serve()
    model.script(calls("ask_tech_agent", {"task": "Check S1."}), calls("delegate", {"task": "Read the manual."}))
    model.script(*map(says, ["It says descale.", "Descale.", "Please descale it.", "A furred kettle."]))
    chat(http, "a", "Is S1 broken?")
    page = pages.console("threads/a")
    page.get_by_role("button", name="Close", exact=True).click()
    expect(page.get_by_role("complementary")).to_contain_text("SummaryA furred kettle.")
    page.get_by_role("link", name="Replay").click()
    page.get_by_role("button", name="Tech's helper asked the model").click()
    expect(page.locator(".step pre")).to_have_text(["task: Read the manual.", "It says descale."])
    assert lit(page) == {"__start__ intake", "intake lead", "lead tech"}


def test_a_correction_and_an_unanswered_question_reach_the_statistics(pages, model):
    http = pages.serve()
    model.script(calls("search_help_center", {"query": "<i>zebra</i> parking"}), says("I cannot say."))
    chat(http, "a", "Where do zebras park?")
    chat(http, "b", "A person, please", human=True)
    page = pages.console("figures")  # This address is an alias of #/statistics.
    expect(page.locator(".headline").first).to_have_text("Needed no person50%1 of 2 threads")
    expect(page.locator(".card", has_text="Escalations by reason")).to_contain_text("Person requested1")
    page.get_by_role("link", name="<i>zebra</i> parking").click()
    page.get_by_role("button", name="Wrong team?").click()
    page.get_by_role("dialog").get_by_label("Team").select_option("tech")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("log")).to_contain_text("Should have gone to: Tech")

    page.get_by_role("link", name="Statistics").click()
    assert downloaded(page, "Export corrections").splitlines()[1] == '"Where do zebras park?","tech"'
    page.get_by_label("Period").select_option("custom")
    for label, day in (("From", "2020-01-01"), ("To", "2020-01-31")):
        page.locator(".dates").get_by_label(label).fill(day)
    expect(page.get_by_text("No thread began in this period.")).to_be_visible()


def test_search_narrows_by_word_and_field_and_pages_back(pages):
    http = pages.serve()
    chat(http, "a", "The lid rattles")
    chat(http, "b", "The lid leaks", human=True)
    for _ in range(50):
        http.post("/v1/threads")
    page = pages.console("threads")
    found = page.get_by_role("region", name="Threads").get_by_role("link")
    page.get_by_role("button", name="Show older threads").click()
    expect(found).to_have_count(52)
    page.get_by_label("Search threads").fill("LID")
    expect(found).to_have_count(2)
    page.get_by_text("Filters").click()
    page.get_by_label("Status").select_option("waiting")
    expect(found).to_have_text([re.compile("The lid leaks")])
    page.get_by_label("Search threads").fill("spout")
    expect(page.get_by_text("No thread matches")).to_be_visible()


@pytest.mark.parametrize("width", [1360, 360])
def test_axe_finds_nothing_on_any_screen(pages, model, width):
    http = pages.serve()
    search, refund = ("search_help_center", {"query": "refund"}), ("refund", {"order_id": "ORD-1001"})
    model.script(Line(calls=(search,)), Line("See **this**:\n\na|b\n-|-\n1|2", calls=(refund,)))
    chat(http, "a", "Refund " + "long" * 100)
    chat(http, "b", "A person, please", human=True)
    http.post("/v1/threads/b/claim", json={"operator": "ana"})
    page = pages.console(viewport={"width": width, "height": 760})
    for place, words in {
        "inbox": "Yours",
        "inbox/a": "Approve this call?",
        "inbox/b": "Suggest a reply",
        "threads/a/replay": "The customer was told",
        "threads/none": "cannot be shown",
        "statistics": "Tokens and cost",
    }.items():
        page.goto(f"{pages.url}/console#/{place}")
        expect(page.get_by_text(words).filter(visible=True).first).to_be_visible()
        pages.check_access(page)


def test_the_console_says_when_the_built_in_engine_stands_in(pages, desk, model):
    desk.set('on_model_failure = "builtin"')
    model.script(fails(400, "Tools are <b>not</b> offered here."))
    chat(pages.serve(), "a", "My kettle shows the error E_SCALE_42")
    page = pages.console("threads/a")
    banner = page.get_by_role("region", name="Chat model")
    expect(banner).to_contain_text("The built-in engine is standing in.")
    expect(banner).to_contain_text("Tools are <b>not</b> offered here.")
    expect(page.get_by_role("log").get_by_text("Built-in engine", exact=True)).to_be_visible()
    pages.check_access(page)
