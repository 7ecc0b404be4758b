import os

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.model import calls, fails, says
from support.running import bearer, free_port, serving, wait_until


def scrape(http):
    response = http.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]
    found = {(sample.name.removeprefix("deskgraph_"), *sample.labels.values()): sample.value for sample in samples}
    assert len(found) == len(samples)
    return found


def test_a_new_desk_reports_zeros_and_only_to_staff(http):
    found = scrape(http)
    assert set(found.values()) == {0} and {("turns_total",), ("escalations_total", "requested")} <= set(found)
    assert http.get("/metrics", headers={"Authorization": ""}).status_code == 401
    assert http.get("/metrics", headers=bearer(http.post("/v1/threads").json()["token"])).status_code == 403


@pytest.mark.both_databases
def test_every_worker_reports_the_whole_desk_and_no_counter_falls(desk, model, database):
    name = os.environ["LLM_MODEL"] = 'an "odd"\\name'
    model.script(fails(500), calls("transfer_to_tech"), says("Hello."), calls("transfer_to_human"))
    with serving() as one, serving() as two:
        one.post("/v1/threads/t1/chat", json={"text": "Hi"})
        two.post("/v1/threads/t2/chat", json={"text": "A person"})
        asked = one.get("/v1/threads/t1/messages").json()["messages"][0]["seq"]
        fork = one.post("/v1/threads/t1/fork", json={"before": asked}).json()["thread_id"]
        one.post(f"/v1/threads/{fork}/chat", json={"text": "A person", "human": True})
        expected = {
            ("turns_total",): 2,
            ("handoffs_total", "billing", "tech"): 1,
            ("escalations_total", "requested"): 1,
            ("model_errors_total", "HTTP 500"): 1,
            ("tokens_total", "billing", "input", name): 100,
            ("model_seconds_count", "billing", name): 2,
            ("model_seconds_bucket", "billing", "+Inf", name): 2,
            ("inbox_threads", "waiting"): 1,
        }
        for found in (scrape(one), scrape(two)):
            assert {key: found[key] for key in expected} == expected and found["inbox_oldest_wait_seconds",] > 0
            buckets = [value for key, value in found.items() if key[:2] == ("model_seconds_bucket", "billing")]
            assert buckets == sorted(buckets)

        one.post("/v1/threads/t2/claim", json={"operator": "ana"})
        one.post("/v1/threads/t2/reply", json={"operator": "ana", "text": "Here."})
        one.delete("/v1/threads/t2")
        found = scrape(two)
        assert (found["turns_total",], found["first_reply_seconds_count",], found["inbox_threads", "waiting"]) == (
            2,
            1,
            0,
        )


def test_a_dead_destination_shows_as_a_backlog(desk, model):
    desk.set(f'[webhooks.team]\nurl = "http://127.0.0.1:{free_port()}"\nformat = "slack"')
    with serving() as http:
        assert scrape(http)["outbox_backlog", "webhooks.team"] == 0
        http.post("/v1/threads/t1/chat", json={"text": "A person", "human": True})
        wait_until(lambda: scrape(http).get(("deliveries_total", "webhooks.team", "failed")))
        found = scrape(http)
        assert found["outbox_backlog", "webhooks.team"] == 1 and found["outbox_oldest_seconds", "webhooks.team"] > 0
