import json
import os
from pathlib import Path

import pytest
import yaml

from support.model import calls, fails, says


@pytest.fixture
def story(desk, model, cli):
    """A lookup, a transfer with a write, an approval, and a takeover."""
    model.script(calls("list_orders"), says("You have ORD-1001."))
    model.script(calls("transfer_to_tech", {"reason": "a fault"}), calls("file_bug", {"title": "Leak"}), says("Filed."))
    model.script(calls("transfer_to_billing"), calls("refund", {"order_id": "ORD-1001"}), says("Refunded."))
    lines = list(model.lines)
    for text in ("My orders?", "It leaks", "Refund it"):
        cli("chat", "--thread", "t", "--customer", "K1", text)
    approval = json.loads(cli("inbox", "--json").out)["threads"][0]["approval"]["id"]
    for action in (["approve", "t", approval], ["claim", "t"], ["reply", "t", "Sorry!"], ["release", "t"]):
        assert cli(*action, "--operator", "ana").code == 0
    cli("chat", "--thread", "t", "Thanks")
    return lines


def writes(desk):
    return len(desk.ran("file_bug") + desk.ran("refund"))


def test_the_timeline_tells_who_did_what_and_what_it_cost(story, cli, desk):
    desk.set("[prices.scripted]\ninput = 1000\noutput = 1000")
    printed = cli("replay", "t").out
    told = ["runs version", "50 + 5 tokens", 'list_orders(customer_id="K1")', "→ tech: a fault", "approves", "Sorry!"]
    assert [printed.index(part) for part in told] == sorted(printed.index(part) for part in told)
    assert printed.splitlines()[-1].split() == ["all", "9", "450", "0", "45", "0.4950"]


def test_verifying_runs_nothing_and_notices_a_desk_that_has_changed(story, cli, desk, model):
    asked = len(model.seen)
    assert cli("replay", "--all", "--verify").out == "1 thread, 5 turns: no difference.\n"
    desk.edit("desk.toml", "approval = true", "writes = true")
    changed = cli("replay", "t", "--verify")
    assert changed.code == 1 and "asks approval for refund" in changed.out and "starts refund" in changed.out
    assert (len(model.seen), writes(desk), len(desk.ran("list_orders"))) == (asked, 2, 1)


def test_asking_again_forgives_wording_but_not_another_call_and_never_writes(story, cli, desk, model):
    before = cli("export", "t").out
    model.script(*story, says("Other words."))
    reworded = cli("replay", "t", "--live")
    assert reworded.code == 0 and "Other words." in reworded.out

    model.script(calls("list_prices"), says("No orders."), calls("add_credit", {"amount": 1}))
    changed = cli("replay", "t", "--live")
    assert changed.code == 1 and "billing hands off to tech" in changed.out and not desk.ran("list_prices")
    model.script(calls("list_prices"))
    cli("replay", "t", "--live", "--run-reads")
    assert desk.ran("list_prices") and not desk.ran("add_credit")
    model.script(fails(401))
    assert "could not be asked (HTTP 401. scripted: boom)" in cli("replay", "t", "--live").err
    assert writes(desk) == 2 and cli("export", "t").out == before


def test_a_fork_has_only_the_past_and_simulates_its_writes(story, cli, desk, model):
    steps = json.loads(cli("replay", "t", "--json").out)["steps"]
    fork = cli(
        "fork", "t", "--before", next(step["seq"] for step in steps if step.get("text") == "Refund it")
    ).out.strip()
    model.script(calls("file_bug", {"title": "Again"}))
    cli("chat", "--thread", fork, "File another")
    assert "Filed." in model.seen[-1].text and "Refund it" not in model.seen[-1].text and writes(desk) == 2
    assert cli("fork", "t", "--before", 1).code == 2
    Path("all.jsonl").write_text(cli("export", "--all").out)
    assert cli("import", "all.jsonl", "--replace").code == cli("replay", fork).code == 0
    cli("delete", "t")
    assert cli("replay", fork).code == 2


def test_an_export_comes_back_whole_and_overwrites_nothing_unasked(story, cli, tmp_path):
    exported = cli("export", "t").out
    Path("t.jsonl").write_text(exported)
    assert "--replace" in cli("import", "t.jsonl").err and cli("import", "t.jsonl", "--replace").code == 0
    os.environ["DESKGRAPH_DB"] = str(tmp_path / "other.db")
    Path("t.jsonl").write_text(exported.replace("\n", "\r\n\r\n"), encoding="utf-16")
    assert cli("import", "t.jsonl").code == 0
    assert cli("export", "t").out == exported and cli("replay", "t", "--verify").code == 0


def test_a_damaged_import_names_its_line_and_stores_nothing(story, cli):
    good = json.dumps({"thread_id": "good", "messages": [{"role": "user", "content": "Hi"}]})
    header, *steps = cli("export", "t").out.replace('"thread_id": "t"', '"thread_id": "u"').splitlines()
    for lines, cause in [
        ([header, *steps[:-1]], "line 2: this thread has only"),
        ([header, steps[0], steps[0]], "line 4: the steps are out of order"),
        ([header, steps[0].replace('"billing"', "7")], 'line 3: in this open step, "owner"'),
        ([header.replace('"deskgraph": 1', '"deskgraph": 99')], "line 2: the export has format 99"),
        (["{oops"], "line 2: not valid JSON"),
        ([good], 'line 2: the thread "good" is on line 1 too'),
        (['{"thread_id": "x", "messages": [{"role": "robot", "content": "Hi"}]}'], "line 2: message 1: the role"),
        (['{"thread_id": "x", "messages": [{"role": "user", "text": "Hi"}]}'], "line 2: message 1: it has no"),
        (['{"thread_id": "t", "messages": []}'], 'line 2: the thread "t" exists'),
    ]:
        Path("bad.jsonl").write_text("\n".join([good, *lines]))
        result = cli("import", "bad.jsonl")
        assert result.code == 2 and f"bad.jsonl, {cause}" in result.err
    assert "good" not in cli("threads").out


def test_an_imported_approval_waits_for_a_person_and_cannot_be_approved_twice(desk, model, cli):
    model.script(calls("refund", {"order_id": "ORD-1001"}))
    cli("chat", "--thread", "t", "--customer", "K1", "Refund it")
    Path("t.jsonl").write_text(cli("export", "t").out)
    cli("import", "t.jsonl", "--replace")
    (thread,) = json.loads(cli("inbox", "--json").out)["threads"]
    assert (thread["status"], thread["approval"]) == ("waiting", None) and "ORD-1001" in thread["escalation"]["brief"]


def test_a_ragged_transcript_from_elsewhere_can_be_read_and_continued(desk, model, cli):
    call = {"id": "same", "function": {"name": "track order", "arguments": "{broken"}}
    messages = [
        {"role": "system", "content": "OLD PROMPT"},
        {"role": "assistant", "content": "Welcome!"},
        {"role": "tool", "content": ""},
        {"role": "user", "content": [{"type": "text", "text": "4111111111111111"}, {"type": "image_url"}]},
        {"role": "assistant", "tool_calls": [call, call]},
        {"role": "tool", "tool_call_id": "same", "content": "Shipped"},
        {"role": "user", "content": "Hello?"},
    ]
    Path("old.jsonl").write_text(json.dumps({"thread_id": 17, "messages": messages}))
    assert cli("import", "old.jsonl").code == 0 and "[card ending 1111]" in cli("replay", "17").out
    assert "Is there more?" in cli("chat", "--thread", "17", "Still there?").out
    assert model.seen[0].results == ["Shipped", "Not run."] and "OLD PROMPT" not in model.seen[0].text
    assert cli("replay", "17", "--verify").code == 0


def test_a_stored_thread_becomes_a_case_that_passes_and_then_catches_a_change(story, cli, desk, model):
    Path("case.yaml").write_text(case := cli("case", "t").out)
    assert yaml.safe_load(case)[0]["turns"][0]["says"] == ["ORD-1001"]
    model.script(*story)
    assert cli("eval", "case.yaml").code == 0
    failed = cli("eval", "case.yaml")
    assert failed.code == 1 and "turn 2: the owner is billing, not tech" in failed.out and writes(desk) == 2
