"""The pages, and the routes that only the console and the widget use."""

import csv
import gzip
import io
import random
import re
import time
from urllib.parse import urljoin

import pytest

from deskgraph.checkpoints import journal, threads
from deskgraph.core.filters import Filter
from deskgraph.core.steps import CustomerStep, EscalationStep, customer_message
from deskgraph.desk.load import load_desk
from deskgraph.service import statistics

from support.model import calls, says
from support.running import bearer, serving, wait_until

NO_KEY = {"Authorization": ""}
SHARES = {"kettle": 0.9, "lid": 0.7, "leak": 0.2, "spark": 0.02}  # of the threads that hold each word
STAFF_ONLY = ["/v1/me", "/v1/graph", "/v1/figures", "/v1/gaps", "/v1/corrections.csv"]


def chat(http, thread, text, **more):
    return http.post(f"/v1/threads/{thread}/chat", json={"text": text, **more}).raise_for_status().json()


def act(http, thread, action, **body):
    return http.post(f"/v1/threads/{thread}/{action}", json={"operator": "ana", **body}).raise_for_status()


def test_pages_need_no_key_and_may_load_only_the_desks_own_files(http):
    for path in ("/", "/console", "/docs"):
        page = http.get(path, headers=NO_KEY)
        policy = page.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        files = re.findall(r'(?:src|href)="([^"]+)"', page.text)
        assert files and all(file.startswith("static/") for file in files)
        assert all(http.get(file, headers=NO_KEY).is_success for file in files)


def test_answers_and_refusals_are_never_cached_or_sniffed(http):
    for answer in (http.get("/v1/inbox"), http.get("/v1/inbox", headers=NO_KEY)):
        assert (answer.headers["cache-control"], answer.headers["x-content-type-options"]) == ("no-store", "nosniff")


def test_the_widget_with_all_that_it_loads_is_under_30_kb_gzipped(http):
    wanted = ["/widget.js", "/static/chat/launcher.js"]
    wanted += [f"/static/{name}.css" for name in ("common/theme", "chat/chat", "chat/launcher")]
    size = 0
    for path in wanted:
        file = http.get(path).raise_for_status()
        size += len(gzip.compress(file.content))
        wanted += {urljoin(path, name) for name in re.findall(r'from ?"(.+?)"', file.text)} - set(wanted)
    assert "/static/common/markdown.js" in wanted
    assert size < 30_000


def test_the_consoles_routes_are_for_staff(http, cli):
    token = http.post("/v1/threads").json()["token"]
    key = re.search(r"dgo_\S+", cli("operators", "add", "ana").out)[0]
    for path in STAFF_ONLY:
        statuses = [http.get(path, headers=headers).status_code for headers in (NO_KEY, bearer(token), bearer(key))]
        assert statuses == [401, 403, 200]
    assert http.get("/v1/me", headers=bearer(key)).json()["operator"] == "ana"
    assert http.get("/v1/me").json()["operator"] is None


def test_a_visitor_learns_the_widgets_settings_and_no_others(desk, model):
    desk.set('[widget]\ngreeting = "Hi"\norigins = ["https://shop.example"]\nlabels = {send = "Senden"}')
    with serving() as http:
        assert http.get("/v1/widget", headers=NO_KEY).json() == {
            **{"name": "Kettle & Co", "greeting": "Hi", "suggestions": [], "labels": {"send": "Senden"}},
            **{"help_url": "", "share_page": False, "anonymous": False, "trial": False},
        }


def test_an_article_is_read_with_a_token_and_no_other_file_is(http):
    token = bearer(http.post("/v1/threads").json()["token"])
    assert http.get("/v1/articles/returns.md", headers=token).json()["title"] == "Returns and refunds"
    assert http.get("/v1/articles/returns.md", headers=NO_KEY).status_code == 401
    assert http.get("/v1/articles/..%2Fdesk.toml", headers=token).status_code == 404


@pytest.mark.parametrize(
    ("topology", "kinds", "edge"),
    [
        ("handoff", {"billing": "agent", "tech": "agent"}, ["billing", "tech"]),
        ("supervisor", {"lead": "agent", "billing": "specialist", "tech": "specialist"}, ["lead", "tech"]),
        ("single", {"assistant": "agent"}, ["assistant", "human"]),
    ],
)
def test_the_graph_is_the_one_that_the_desk_runs(desk, model, topology, kinds, edge):
    desk.set(f'topology = "{topology}"')
    with serving() as http:
        graph = http.get("/v1/graph").json()
    assert {node["name"]: node["kind"] for node in graph["nodes"] if node["kind"] != "desk"} == kinds
    assert edge in graph["edges"] and ["__start__", "intake"] in graph["edges"]


@pytest.mark.both_databases
def test_figures_add_up_what_happened_and_leave_forks_out(desk, model):
    desk.set("[prices.scripted]\ninput = 1000\noutput = 2000")
    model.script(calls("transfer_to_tech"), says("Descale it."))
    with serving() as http:
        seq = chat(http, "a", "It is furred up")["replies"][0]["seq"]
        for rating in ("down", "up"):
            http.post("/v1/threads/a/ratings", json={"seq": seq, "rating": rating})
        chat(http, "b", "A person, please", human=True)
        act(http, "b", "claim")
        act(http, "b", "reply", text="Here I am.")
        chat(http, http.post("/v1/threads/a/fork", json={"before": 2}).json()["thread_id"], "What if?")
        found = http.get("/v1/figures").json()
        earlier = http.get("/v1/figures", params={"until": time.time() - 7200}).json()

    assert (found["threads"], found["with_person"]) == (2, 1)
    assert sum(hour["threads"] for hour in found["hours"]) == 2
    assert (found["escalations"], found["ratings"]) == ({"requested": 1}, {"up": 1})
    assert found["handoffs"] == [{"source": "billing", "target": "tech", "count": 1}]
    assert found["first_replies"][0] == {"up_to": 60, "count": 1}
    each = {"calls": 1, "input_tokens": 50, "output_tokens": 5, "cached_tokens": 0, "cost": 0.06}
    assert found["usage"] == {"billing": each, "tech": each}
    assert (earlier["threads"], earlier["usage"], earlier["mean_first_reply"]) == (0, {}, None)


def test_the_wrap_up_feeds_the_figures(desk, model):
    desk.set(
        '[[wrap_up]]\nname = "subject"\nprompt = "Tag it."\noutput = "tags"\nchoices = ["scale", "price"]',
        '[[wrap_up]]\nname = "quality"\nprompt = "Score it."\noutput = "score"',
    )
    model.script(says("Descale it."), says("scale"), says("4"))
    with serving() as http:
        chat(http, "a", "It is furred up")
        act(http, "a", "close")
        wait_until(lambda: http.get("/v1/threads/a").json()["wrap_up"])
        found = http.get("/v1/figures").json()
    assert (found["tags"], found["scores"]) == ({"subject": {"scale": 1}}, {"quality": {"4": 1}})


@pytest.mark.parametrize(
    ("query", "cause"), [("since=9&until=1", "ends before"), ("since=0", "400 days"), ("until=nan", "until")]
)
def test_a_period_that_makes_no_sense_is_refused(http, query, cause):
    refusal = http.get(f"/v1/figures?{query}")
    assert refusal.status_code == 422 and cause in refusal.json()["detail"]


@pytest.mark.anyio
@pytest.mark.both_databases
async def test_unanswered_questions_are_counted_and_go_with_their_threads(service, model):
    for thread, query in zip("abcd", ["Zebra parking?", "quantum toast", "zebra  PARKING", "E_SCALE_42"], strict=True):
        model.script(calls("search_help_center", {"query": query}), says("I looked."))
        await service.chat(thread, query)

    async def asked():
        found = await service.reports.gaps(statistics.Period(time.time() - 600, time.time() + 600), 50)
        return [(gap.question, gap.count, gap.thread_id) for gap in found]

    assert await asked() == [("zebra PARKING", 2, "c"), ("quantum toast", 1, "b")]
    await service.delete("b")
    assert await asked() == [("zebra PARKING", 2, "c")]


@pytest.mark.both_databases
def test_corrections_stay_text_in_a_spreadsheet_and_load_as_examples(http, desk):
    texts = ["=1+1", " \t@SUM(A1)", "-2 kettles", "it leaks;+A1", 'A "loud",\nnoise', "水壶坏了"]
    for number, text in enumerate(texts):
        chat(http, f"t{number}", text)
        act(http, f"t{number}", "corrections", seq=2, team="tech")
    file = http.get("/v1/corrections.csv").content

    expected = ["'=1+1", "'@SUM(A1)", "'-2 kettles", "it leaks;'+A1", 'A "loud", noise', "水壶坏了"]
    assert [row["text"] for row in csv.DictReader(io.StringIO(file.decode("utf-8-sig")))] == expected
    (desk.path / "examples.csv").write_bytes(file)
    assert [(one.text, one.team) for one in load_desk(desk.path).examples] == [(text, "tech") for text in expected]


@pytest.mark.anyio
@pytest.mark.both_databases
async def test_a_search_finds_just_what_reading_every_thread_would(service):
    chance, stored = random.Random(5), []

    def store(tx):
        stored.clear()
        for number in range(300):
            tx.now = chance.randrange(1, 100)  # out of order, as imports are
            text = " ".join(word for word, share in SHARES.items() if chance.random() < share)
            steps = [CustomerStep(customer_id=f"K{number % 7}"), customer_message(text)]
            steps += [EscalationStep(reason="requested", brief="")] * (number % 3 == 0)
            stored.insert(0, (journal.append(tx, threads.get_or_create(tx, f"t{number}"), steps), text.split()))

    await service._db.write(store)
    for _ in range(100):
        words, before = chance.sample(list(SHARES), chance.randrange(3)), chance.choice([None, 150])
        fields = {"customer_id": "K1", "status": "open", "owner": "human", "reason": "requested"}
        fields = dict(chance.sample(list(fields.items()), chance.randrange(3)))
        since, until = chance.choice([None, 30, 500]), chance.choice([None, 60])
        expected = [
            thread.id
            for thread, said in stored
            if set(words) <= set(said) and all(getattr(thread, name) == value for name, value in fields.items())
            if (since or 0) <= thread.created_at < (until or 1000) and thread.number < (before or 1000)
        ]
        found = await service.search(Filter(" ".join(words), since=since, until=until, **fields), 20, before)
        assert [thread.thread_id for thread in found] == expected[:20]
