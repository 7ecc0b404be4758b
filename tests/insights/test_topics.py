"""What counts as something that the desk could not handle, and how it is listed."""

import json
import time
from pathlib import Path

import pytest

from deskgraph.insights.topics import TopicFinder
from deskgraph.service.customers import Incoming
from deskgraph.service.statistics import Period

from support.model import calls
from support.running import bearer

DAY = 86_400


async def topics_of(service, days=28):
    return (await TopicFinder(service).find(Period.of(None, time.time() + 5, days), 50, 50)).topics


async def escalate(service, thread, text):
    await service.answer(await service.accept(Incoming(thread, text, human=True)))


@pytest.mark.both_databases
async def test_each_sign_of_trouble_counts_and_the_largest_topic_is_first(service, model):
    await escalate(service, "escalated", "Hi, I'm Ann Lee. Is the lid dishwasher safe? Thanks!")
    rated = await service.chat("rated", "Can the lid go in a dishwasher?")
    await service.rate("rated", rated.replies[0].seq, "down")
    model.script(calls("transfer_to_tech"), calls("search_help_center", {"query": "dishwasher lid"}))
    await service.chat("searched", "What does postage cost? Also, is the lid safe in the dishwasher?")
    await service.chat("corrected", "Dishwasher melted the lid")
    await service.correct("corrected", "ana", 2, "tech")
    await escalate(service, "other", "Do you ship to Iceland?")
    await service.chat("fine", "Is the lid dishwasher safe?")

    lids, iceland = await topics_of(service)
    assert lids.count == 4 and lids.signs == dict.fromkeys(["escalated", "rated_down", "no_article", "corrected"], 1)
    questions = {asked.thread_id: asked.question for asked in lids.threads}
    assert questions["escalated"] == "Is the lid dishwasher safe?" and "postage" not in questions["searched"]
    assert (iceland.title, iceland.count, iceland.direction) == ("Do you ship to Iceland?", 1, "new")


async def test_what_was_taken_back_deleted_or_only_tried_in_a_fork_does_not_count(service):
    reply = (await service.chat("rated", "Lids?")).replies[0]
    await service.rate("rated", reply.seq, "down")
    await service.rate("rated", reply.seq, "up")
    await service.correct("rated", "ana", 2, "tech")
    await service.correct("rated", "ana", 2, None)
    await escalate(service, await service.fork("rated", 2), "Lids?")
    await escalate(service, "erased", "Lids?")
    await service.delete("erased")
    assert await topics_of(service) == []


async def test_a_search_for_a_signature_is_no_miss_and_the_first_search_is_the_question(start):
    service = await start()
    await service.chat("signed", "Do you ship to Iceland? Sent from my iPhone")
    await service.chat("numbered", "Do you ship to Iceland? Basket 48213 waits")
    assert [(topic.title, topic.count) for topic in await topics_of(service)] == [("Do you ship to Iceland?", 2)]


async def test_a_bare_request_for_a_person_is_filed_under_what_it_was_about(service):
    await service.chat("before", "The whistle is too loud")
    await service.chat("before", "That didn't help")
    await escalate(service, "before", "I want to talk to a person")
    await escalate(service, "after", "I want to talk to a person")
    await service.chat("after", "My whistle is very loud")
    await service.claim("after", "ana")
    await service.reply("after", "ana", "Loosen the cap.")
    (topic,) = await topics_of(service)
    assert (topic.count, topic.answered) == (2, 1) and "whistle" in topic.title


@pytest.mark.parametrize(
    ("days_ago", "direction"),
    [([20, *[2] * 9], "rising"), ([*[20] * 9, 2], "falling"), ([20, 20, 2, 2, 2], "steady"), ([40, 2], "new")],
)
async def test_the_trend(service, monkeypatch, days_ago, direction):
    now = time.time
    for number, days in enumerate(days_ago):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda days=days: now() - days * DAY)
            await escalate(service, f"t{number}", "The whistle is too loud")
    (topic,) = await topics_of(service)
    assert topic.direction == direction and topic.trend == [0, 0, days_ago.count(20), 0, 0, 0, 0, days_ago.count(2)]


def test_the_command_works_on_imported_threads_and_keeps_text_as_text(desk, model, cli, monkeypatch):
    model.script(calls("transfer_to_human"))
    cli("chat", "--thread", "t", "The \x1b[31m[bold]whistle is loud")
    Path("t.jsonl").write_text(cli("export", "t").out)
    monkeypatch.setenv("DESKGRAPH_DB", "laptop.db")
    cli("import", "t.jsonl")
    listed = cli("insights")
    assert "[bold]whistle" in listed.out and "\x1b" not in listed.out and "words alone" in listed.err
    assert json.loads(cli("insights", 1, "--json").out)["threads"][0]["thread_id"] == "t"
    assert "There is no topic 2" in cli("insights", 2).err
    assert "Nothing went wrong" in cli("insights", "--until", "2020-01-01").err
    assert "at most 400 days" in cli("insights", "--since", "2001-01-01").err


def test_the_routes_are_for_staff_and_keep_to_their_limits(http):
    for number in range(3):
        http.post(f"/v1/threads/t{number}/chat", json={"text": "The whistle is loud", "human": True})
    http.post("/v1/threads/other/chat", json={"text": "Iceland?", "human": True})
    found = http.get("/v1/insights", params={"limit": 1, "threads": 2}).json()
    (topic,) = found["topics"]
    assert (found["threads"], found["topic_count"], topic["count"], len(topic["threads"])) == (4, 2, 3, 2)
    assert http.post("/v1/insights/draft", json={"threads": topic["threads"]}).json()["article"] is None
    assert http.post("/v1/insights/draft", json={"threads": [{"thread_id": "gone", "seq": 2}]}).status_code == 404
    assert http.post("/v1/insights/draft", json={"threads": []}).status_code == 422
    token = bearer(http.post("/v1/threads/t0/token").json()["token"])
    assert http.get("/v1/insights", headers=token).status_code == 403
