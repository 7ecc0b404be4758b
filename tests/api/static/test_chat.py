"""The chat, on its own page and as a widget on another site."""

import random
import re
import threading
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import FastAPI
from playwright.sync_api import expect

from deskgraph import Service, create_app

from support.model import calls, says
from support.pages import PHONE, newest, texts
from support.running import free_port, wait_until


def test_the_widget_works_on_a_listed_site_whatever_its_policy_and_styles(pages, desk, shop):
    desk.set(f'[widget]\npublic = true\norigins = ["{shop.url}"]\nlabels = {{open = "Hilfe", name_billing = "Kasse"}}')
    http = pages.serve()
    shop.desk, shop.attributes = pages.url, """data-labels='{"message": "Ihre Nachricht"}'"""
    page = pages.open(shop.url)
    page.get_by_role("button", name="Hilfe").click()
    pages.write(page, "Hallo", "Ihre Nachricht")
    expect(page.get_by_role("log").locator(".byline b")).to_have_text("Kasse")
    expect(page.get_by_role("log").locator(".prose")).to_have_css("font-size", "14px")
    pages.check_access(page)

    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Hilfe")).to_be_focused()
    page.reload()
    for action, body in (("claim", {}), ("reply", {"text": "Noch da?"})):
        http.post(f"/v1/threads/{newest(http)}/{action}", json={"operator": "ana", **body})
    page.get_by_role("button", name="1 unread").click()
    expect(page.get_by_role("log").locator(".bubble")).to_have_text(["Hallo", "Is there more?", "Noch da?"])


def test_on_a_site_that_is_not_listed_the_widget_stays_away_and_says_why(pages, desk, shop):
    desk.set("[widget]\npublic = true")
    http = pages.serve()
    shop.desk = pages.url
    page = pages.open(shop.url)
    wait_until(lambda: page.wait_for_timeout(50) or pages.faults)
    assert "among the origins under [widget]" in str(pages.faults.pop())
    expect(page.get_by_role("button")).to_have_count(0)
    assert http.get("/v1/threads").json()["threads"] == []


def test_a_token_comes_from_the_back_end_is_never_stored_and_is_replaced_when_refused(pages, desk, shop):
    desk.set(f'[widget]\norigins = ["{shop.url}"]')
    http = pages.serve()
    good = http.post("/v1/threads", json={"customer_id": "K1"}).json()
    passes = [good | {"token": "dgt_expired"}]
    shop.desk, shop.attributes = pages.url, 'data-token-url="/support-token"'
    shop.issue = lambda: passes.pop() if passes else good
    page = pages.open(shop.url, **PHONE)
    page.get_by_role("button", name="Open the chat").click()
    pages.write(page, "Where is my order?")
    expect(page.get_by_role("log")).to_contain_text("Is there more?")
    assert texts(http, good["thread_id"]) == ["Where is my order?", "Is there more?"]
    assert "dgt_" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_message_whose_answer_is_lost_is_sent_again_and_stored_once(pages, model):
    http = pages.serve()
    page, thread_id = pages.customer()
    attempts = []

    def lose_the_first_answer(route):
        attempts.append(route.request.post_data)
        if len(attempts) > 1:
            return route.continue_()
        route.fetch()
        return route.abort()

    page.route("**/events*", lambda route: route.abort())
    page.route("**/messages*", lambda route: route.abort())
    page.route("**/chat", lose_the_first_answer)
    page.reload()
    pages.write(page, "Once only")
    expect(page.get_by_role("log")).to_contain_text("Is there more?")
    assert attempts == [attempts[0]] * 2
    assert texts(http, thread_id) == ["Once only", "Is there more?"]


def test_what_is_written_on_either_side_during_an_outage_arrives_after_it(pages):
    http = pages.serve()
    page, thread_id = pages.customer()
    http.post(f"/v1/threads/{thread_id}/claim", json={"operator": "ana"})
    page.route("**/v1/threads/**", lambda route: route.abort())
    page.reload()
    for text in ("First", "Second"):
        pages.write(page, text)
    expect(page.get_by_role("alert")).to_contain_text("Reconnecting")
    http.post(f"/v1/threads/{thread_id}/reply", json={"operator": "ana", "text": "Meanwhile"})
    page.reload()
    expect(page.get_by_text("Sending…")).to_have_count(2)
    page.unroute("**/v1/threads/**")
    expect(page.get_by_role("log").locator(".bubble")).to_have_text(["Meanwhile", "First", "Second"])
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_reply_shows_as_it_streams_and_a_reset_takes_it_back(pages):
    pages.serve()
    page, _ = pages.customer()
    page.evaluate("""() => {
        const real = fetch, stream = new TransformStream(), writer = stream.writable.getWriter();
        window.emit = (text) => writer.write(new TextEncoder().encode(text));
        window.fetch = (url, options) => `${url}`.endsWith("/chat") ? Promise.resolve(new Response(stream.readable))
                                                                    : real(url, options);
    }""")
    pages.write(page, "Hello")
    for chunk, shown in [
        ('event: handoff\ndata: {"from": "billing", "to": "tech"}\n\n', "Handing over to Tech"),
        ('event: delta\ndata: {"author": "tech", "text": "Try"}\n\nevent: del', "Try"),
        ('ta\ndata: {"author": "tech", "text": " this"}\n\n', "Try this"),
        ("event: reset\ndata: {}\n\n", "Writing a reply"),
    ]:
        page.evaluate("(chunk) => emit(chunk)", chunk)
        expect(page.locator(".scroller")).to_contain_text(shown)
    expect(page.locator(".scroller")).not_to_contain_text("Try")


def test_enter_does_not_send_while_composing_or_past_the_limit(pages):
    http = pages.serve()
    page, thread_id = pages.customer()
    box = page.get_by_label("Your message")
    pages.write(page, "x" * 32_001)
    assert "too long" in box.evaluate("(box) => box.validationMessage")
    box.fill("你")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    box.press("Shift+Enter")
    page.keyboard.insert_text("好")
    box.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Is there more?")
    assert texts(http, thread_id)[0] == "你\n好"


def test_a_visitor_whose_thread_is_gone_gets_a_new_one(pages, desk):
    desk.set('[widget]\npublic = true\nsuggestions = ["Is it loud?"]')
    http = pages.serve()
    page = pages.open("/", **PHONE)
    expect(page.get_by_role("link", name="Open the console")).to_have_count(0)
    page.get_by_role("button", name="Is it loud?").click()
    expect(page.get_by_role("log")).to_contain_text("Is there more?")
    pages.check_access(page)
    http.delete(f"/v1/threads/{newest(http)}")
    expect(page.get_by_role("alert")).to_contain_text("expired")
    pages.write(page, "Anyone?")
    expect(page.get_by_role("log").locator(".bubble")).to_have_text(["Anyone?", "Is there more?"])


def test_sources_link_to_the_companys_help_site_if_the_desk_names_one(pages, desk, model):
    desk.set('help_url = "https://example.com/help/"')
    pages.serve()
    model.script(calls("search_help_center", {"query": "E_SCALE_42"}), says("Descale it."))
    page, _ = pages.customer()
    pages.write(page, "E_SCALE_42")
    expect(page.get_by_role("link", name="Descaling")).to_have_attribute("href", "https://example.com/help/descaling")


def test_a_desk_that_is_not_public_asks_a_visitor_to_sign_in(pages):
    pages.serve()
    page = pages.open("/")
    expect(page.get_by_role("alert")).to_contain_text("sign in")
    expect(page.get_by_label("Your message")).to_be_hidden()


def test_markdown_makes_only_harmless_elements_and_links(pages):
    pages.serve()
    page = pages.open("/")
    render = """async (texts) => {
        const { markdown } = await import("./static/common/markdown.js");
        return texts.map((text) => markdown(text)).map((prose) => ({
            html: prose.innerHTML.replace(/ (title|target|rel|class|data-heading)="[^"]*"/g, ""),
            tags: [...prose.querySelectorAll("*")].map((element) => element.localName),
            links: [...prose.querySelectorAll("a")].map((link) => link.getAttribute("href")),
        }));
    }"""
    known = {
        "*a* **b** `<c>` d_e_f": "<p><em>a</em> <strong>b</strong> <code>&lt;c&gt;</code> d_e_f</p>",
        "2. a\n   - b\n3. c": '<ol start="2"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol>',
        "a|b\n-|-\n1|2": "<div><table><thead><tr><th><span>a</span></th><th><span>b</span></th></tr></thead>"
        "<tbody><tr><td><span>1</span></td><td><span>2</span></td></tr></tbody></table></div>",
        "```\n**a**\n```": "<pre><code>**a**</code></pre>",
        "![cat](https://a.example/c.png)": '<p><a href="https://a.example/c.png">cat</a></p>',
        "See https://a.example/b.": '<p>See <a href="https://a.example/b">https://a.example/b</a>.</p>',
        "[a](javascript:alert(1)) [b](/v1/inbox)": "<p><span>a</span> <span>b</span></p>",
    }
    assert [one["html"] for one in page.evaluate(render, list(known))] == list(known.values())

    pieces = [*"*_`[]()!<>|-#\\ \n\n\t\u2028", "```", "1. ", "- ", "> ", "  ", "a", "](", "javascript:", "https://a.b"]
    chance = random.Random(1)
    jumbles = ["".join(chance.choices(pieces, k=chance.randrange(60))) for _ in range(1000)]
    allowed = re.compile("p|h3|hr|pre|code|em|strong|s|span|a|blockquote|ul|ol|li|div|table|thead|tbody|tr|th|td")
    for one in page.evaluate(render, [*jumbles, *(mark * 8000 for mark in ("> ", "- ", "**a ", "[", "`a"))]):
        assert all(map(allowed.fullmatch, one["tags"]))
        assert all(link.startswith("https://") for link in one["links"])


@contextmanager
def mounted_at(prefix):
    service, port = Service(), free_port()

    @asynccontextmanager
    async def lifespan(_):
        async with service:
            yield

    outer = FastAPI(lifespan=lifespan)
    outer.mount(prefix, create_app(service))
    server = uvicorn.Server(uvicorn.Config(outer, port=port, log_config=None, timeout_graceful_shutdown=1))
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    wait_until(lambda: server.started, 120)
    yield f"http://127.0.0.1:{port}{prefix}"
    server.should_exit = True
    thread.join(30)


def test_with_no_key_and_under_a_prefix_every_page_works_and_asks_for_nothing(pages, model):
    url = pages.stack.enter_context(mounted_at("/support"))
    model.script(says("Hello from below."))
    page = pages.open(f"{url}/")
    pages.write(page, "Anyone home?")
    expect(page.get_by_role("log")).to_contain_text("Hello from below.")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the console").click()
    opened.value.get_by_role("link", name="Threads").click()
    expect(opened.value.get_by_role("link", name="Anyone home?")).to_be_visible()
    page.goto(f"{url}/docs")
    expect(page.get_by_text("/v1/figures", exact=True)).to_be_visible()


def test_the_articles_that_the_engine_offers_are_buttons(pages, desk, monkeypatch):
    for name in ("LLM_MODEL", "LLM_BASE_URL", "LLM_API_KEY"):
        monkeypatch.delenv(name)
    desk.write("help/lids.md", "# <b>Lids</b> & hinges\n\nOil the hinge once a year.")
    pages.serve()
    page, _ = pages.customer()
    pages.write(page, "hinge snapped clean")
    page.get_by_role("button", name="Lids").click()
    expect(page.get_by_role("log")).to_contain_text("Oil the hinge")
    expect(page.locator(".suggestions")).to_be_hidden()


def test_a_visitor_who_is_over_budget_is_told_and_can_reach_a_person(pages, desk, monkeypatch):
    monkeypatch.setattr("deskgraph.checkpoints.rates.DAY", 10**8)  # So the day does not end during the test.
    desk.set("[widget]\npublic = true", "[limits]\nvisitor_chars_per_day = 1")
    http = pages.serve()
    page = pages.open("/")
    pages.write(page, "The first one always passes")
    expect(page.get_by_role("log")).to_contain_text("Is there more?")
    pages.write(page, "My lid leaks")
    expect(page.get_by_role("alert")).to_contain_text("cannot take more messages today")
    page.get_by_role("button", name="Talk to a person").click()
    expect(page.get_by_role("log")).to_contain_text("My lid leaks")
    assert http.get(f"/v1/threads/{newest(http)}").json()["status"] == "waiting"
