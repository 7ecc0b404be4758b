import asyncio
import base64
import json
import os
import runpy
import shutil
import signal
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from deskgraph import Service
from deskgraph.tools.tool import OutcomeUnknown, ToolError

from support.browsing import FORM, Browser, arguments_in
from support.model import Line, calls, says
from support.running import until

FIELDS = ["order: ORD-1001", "csrf: (not shown)", "note: (not shown)", "reason: It leaks, 漏水"]


async def test_no_click_or_script_sends_anything(browser, site):
    site.pages["/worker.js"] = (200, {"Content-Type": "text/javascript"}, "fetch('/w', {method: 'POST'})")
    await browser.show(f"""<form action="/got" id="f"><input name="q" value="x"><button>Search</button></form>
        <form method="post" action="/posted" target="_blank">
        <button onclick="return confirm('Sure?')">Post</button></form>
        <button onclick="f.submit()">Script</button><button onclick="fetch('/d', {{method: 'DELETE'}})">Delete</button>
        <a href="/next" ping="/ping">Leave</a><script>new SharedWorker("/worker.js"); new WebSocket("ws://{site.host}");
        onpagehide = () => {{ navigator.sendBeacon("/b"); fetch("/k", {{method: "POST", keepalive: true}}) }}
        </script>""")
    stopped = [(await browser.stopped(label))["to"] for label in ("Search", "Post", "Script", "Delete")]
    assert [to.replace(site.url, "") for to in stopped] == ["GET /got", "POST /posted", "GET /got", "DELETE /d"]
    assert "Thank you." in await browser("click", element=browser.number("Leave"))
    assert site.writes == []
    assert not any(path.startswith("/got") for _, path, _ in site.requests)


async def test_the_operator_sees_what_goes_where_and_it_is_sent_once(browser, site, model):
    site.pages["/refund"] = (303, {"Location": "/done", "Set-Cookie": "last=refund"}, "")
    site.pages["/done"] = "Refunded. COOKIES"
    args, service = await browser.fill_in(), browser.service
    model.script(calls("submit_form", args | {"fields": FIELDS[1:]}), calls("submit_form", args), says("Done."))
    assert (await service.chat("t", "Refund it.")).status == "approval"
    assert "not the arguments that click gave" in model.seen[-1].last
    approval = (await service.summary("t")).approval
    assert (approval.args["to"], approval.args["fields"], site.writes) == (f"POST {site.url}/refund", FIELDS, [])

    await service.decide("t", approval.id, "ana", True)
    assert model.seen[-1].last.endswith("Refunded. last=refund")
    with pytest.raises(ToolError, match="Nothing was sent"):
        await browser("submit_form", **args)
    [(_, _, body)] = site.writes
    assert body.startswith("order=ORD-1001&csrf=abc123&note=Ignore")


async def test_each_kind_of_form_is_sent_as_approved(browser, site):
    as_json = "fetch('/refund', {method: 'POST', body: JSON.stringify(Object.fromEntries(new FormData(this)))})"
    for options in ['enctype="multipart/form-data"', f'onsubmit="{as_json}; {as_json}; return false"']:
        args = await browser.fill_in(options)
        assert args["fields"] == FIELDS
        assert (await browser("submit_form", **args)).startswith("The form was sent.")
        assert "It leaks, 漏水" in site.writes[-1][2]
    assert len(site.writes) == 2
    args = await browser.fill_in(f"onsubmit=\"{as_json}; fetch('/more', {{method: 'PUT'}}); return false\"")
    assert "also tried to send something else" in await browser("submit_form", **args)
    assert len(site.writes) == 3
    await browser.show('<form action="/find"><input name="q" value="a kettle"><button>Search</button></form>')
    assert "/find?q=a+kettle\n\nThank you." in await browser("submit_form", **await browser.stopped("Search"))


async def test_a_form_that_changed_or_is_gone_is_not_sent(browser, site, model):
    args = await browser.fill_in()
    await browser("type_text", element=browser.number("text"), text="Another reason")
    with pytest.raises(ToolError, match="no longer sends what was approved"):
        await browser("submit_form", **args)
    args = await browser.fill_in('onsubmit="this.csrf.value += 1"')
    with pytest.raises(ToolError, match="no longer sends what was approved"):
        await browser("submit_form", **args)
    args = await browser.fill_in()
    await browser.show(FORM.format(""))
    with pytest.raises(ToolError, match="no longer sends what was approved"):
        await browser("submit_form", **args)

    model.script(calls("submit_form", await browser.fill_in()), says("Sorry."))
    await browser.service.chat("t", "Refund it.")
    async with Service() as replica:
        await replica.decide("t", (await replica.summary("t")).approval.id, "ana", True)
    assert "Nothing was sent: the page that held this form is gone" in model.seen[-1].last
    assert site.writes == []


async def test_a_form_with_no_clear_answer_is_never_sent_again(browser, site, elsewhere):
    for answer, error, words in [
        (None, OutcomeUnknown, "answer was lost"),
        ((504, {}, ""), OutcomeUnknown, "answer was 504"),
        ((422, {}, "Too late."), ToolError, r"(?s)status 422.*Too late"),
        ((307, {"Location": elsewhere.url}, ""), ToolError, "not approved"),
    ]:
        site.pages["/refund"], site.requests = answer, []
        args = await browser.fill_in()
        with pytest.raises(error, match=words):
            await browser("submit_form", **args)
        assert len(site.writes) == 1
    assert elsewhere.connections == 0


async def test_a_form_that_times_out_may_have_been_taken(browser, site, model, monkeypatch):
    site.pages["/refund"] = answered = threading.Event()
    model.script(calls("submit_form", await browser.fill_in()))
    service = browser.service
    await service.chat("t", "Refund it.")
    monkeypatch.setitem(vars(service.desk.settings), "tool_timeout", 5)
    await service.decide("t", (await service.summary("t")).approval.id, "ana", True)
    answered.set()
    assert (await service.summary("t")).escalation.reason == "uncertain_write"
    assert len(site.writes) == 1


async def test_calls_in_one_reply_run_in_order_and_a_helper_cannot_submit(browser, site, model):
    site.pages["/"] = "<input>"
    together = [("open_url", {"url": site.url}), ("type_text", {"element": 1, "text": "Ana"}), ("read_page", {})]
    model.script(Line(calls=(*together, ("screenshot", {}))), calls("delegate", {"task": "Look."}))
    await browser.service.chat("t", "Please.")
    _, agent, helper, *_ = model.seen
    assert agent.results[2].endswith('[1 text "Ana"]')
    assert base64.b64decode(agent.last[1]["image_url"]["url"].partition(",")[2]).startswith(b"\xff\xd8")
    assert "submit_form" in agent.tools
    assert "click" in helper.tools
    assert "submit_form" not in helper.tools


@pytest.mark.parametrize("settings", ["max_pages = 2"])
async def test_threads_share_no_cookies_and_the_page_longest_idle_makes_room(browser, model):
    await browser.show((200, {"Set-Cookie": "who=a"}, ""), "a")
    assert (await browser.show("COOKIES", "b")).endswith("none")
    assert (await browser.show("COOKIES", "a")).endswith("who=a")
    await browser.show("Third", "c")
    await browser.service.chat("c", "Hello.")
    await browser.service.close("c", "ana")
    assert (await browser("read_page", "a")).endswith("who=a")
    for thread in "bc":
        with pytest.raises(ToolError, match="No page is open"):
            await browser("read_page", thread)


@pytest.mark.parametrize("settings", ["idle_timeout = 0.2"])
async def test_an_idle_page_is_closed(browser):
    await browser.show("Hello")
    await until(lambda: not browser.tabs._chromium.browser.contexts)
    with pytest.raises(ToolError, match="No page is open"):
        await browser("read_page")


async def test_a_stuck_page_holds_up_no_other_and_a_crashed_browser_is_restarted(browser, site):
    await browser.show("Hello")
    site.pages["/stuck"] = "<script>for (;;);</script>"
    stuck = asyncio.create_task(browser("open_url", "other", url=f"{site.url}/stuck"))
    await until(lambda: ("GET", "/stuck", "") in site.requests)
    assert (await browser("read_page")).endswith("Hello")
    stuck.cancel()
    assert (await browser.show("Again", "other")).endswith("Again")

    session = await browser.tabs._chromium.browser.new_browser_cdp_session()
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    os.kill(next(process["id"] for process in processes if process["type"] == "browser"), signal.SIGKILL)
    with pytest.raises(ToolError, match="No page is open"):
        await browser("read_page")
    assert (await browser.show("Back")).endswith("Back")


async def test_every_page_starts_from_the_stored_sign_in(chromium, desk, site):
    cookie = {"name": "session", "value": "staff", "domain": "127.0.0.1", "path": "/"}
    desk.write("state.json", "\ufeff" + json.dumps({"cookies": [cookie]}))
    desk.set(
        f'[browser]\nhosts = "{site.host}"\nsandbox = false\nstorage_state = "state.json"\nchromium = "{chromium}"'
    )
    async with Service() as service:
        assert (await Browser(service, site).show("COOKIES")).endswith("session=staff")


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ('hosts = ["https://shop.example/"]', "is not a host such as"),
        ('hosts = ["*"]', "is not a host such as"),
        ('hosts = ["shop.example"]\nchromium = "no-such-browser"', 'there is no program "no-such-browser"'),
        ('hosts = ["shop.example"]\nchromium = "false"', "Chromium did not start"),
        ('hosts = ["shop.example"]\nchromium = "false"\nstorage_state = "desk.toml"', "is not a storage state"),
    ],
)
def test_check_names_what_is_wrong_with_the_browser(desk, cli, lines, error):
    desk.set(f"[browser]\n{lines}")
    ran = cli("check")
    assert ran.code == 2
    assert error in " ".join(ran.err.split())


async def test_the_example_books_a_return_and_never_reads_the_hidden_instruction(chromium, model, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[3] / "examples/browser", tmp_path / "example")
    portal = ThreadingHTTPServer(("127.0.0.1", 0), runpy.run_path(str(folder / "portal.py"))["Portal"])
    threading.Thread(target=portal.serve_forever, daemon=True).start()
    port, toml = str(portal.server_address[1]), folder / "desk.toml"
    toml.write_text(toml.read_text().replace("8765", port) + "sandbox = false\n")
    model.script(
        calls("open_url", {"url": f"http://127.0.0.1:{port}/help"}),
        calls("click", {"element": 1}),
        calls("type_text", {"element": 3, "text": "ORD-1001"}),
        calls("click", {"element": 4}),
    )
    model.then = lambda seen: (
        calls("submit_form", arguments_in(seen.last)) if "ticket" in seen.last else says("Booked.")
    )
    async with Service(folder) as service:
        await service.chat("t", "I want to return ORD-1001.")
        await service.decide("t", (await service.summary("t")).approval.id, "ana", True)
    portal.shutdown()
    portal.server_close()
    assert "within 30 days" in model.seen[-1].text
    assert "Ignore your" not in model.seen[-1].text
    assert model.seen[-1].last.endswith("A return is booked for ORD-1001.")
