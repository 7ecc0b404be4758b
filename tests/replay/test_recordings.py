"""What earlier formats stored, and what a real model said. These files are never rewritten."""

import gzip
import json
import os
from pathlib import Path

from support.rules import give_rules
from support.teams import add_agent, give

RECORDINGS = Path(__file__).parent.parent / "recordings"


def test_a_real_models_threads_import_whole_and_verify(cli):
    recorded = RECORDINGS / "smollm2.format-1.jsonl"
    assert cli("import", recorded).code == 0
    assert cli("replay", "--all", "--verify").out == "5 threads, 5 turns: no difference.\n"
    assert sorted(cli("export", "--all").out.splitlines()) == sorted(recorded.read_text().splitlines())


def test_an_export_of_format_2_imports_whole_and_verifies(desk, cli):
    give_rules(desk)
    desk.edit("agents/billing.md", "tools: [", "tools: [remember, ")
    recorded = RECORDINGS / "rules.format-2.jsonl"
    assert cli("import", recorded).code == 0 and cli("replay", "story", "--verify").code == 0
    assert cli("export", "story").out == recorded.read_text(encoding="utf-8")


def test_a_database_of_format_1_goes_on_from_where_each_thread_stood(desk, model, cli):
    Path(os.environ["DESKGRAPH_DB"]).write_bytes(gzip.decompress((RECORDINGS / "threads.format-1.db.gz").read_bytes()))
    assert json.loads(cli("chat", "--json", "--thread", "open", "And then?").out)["owner"] == "tech"
    assert "Try descaling." in model.seen[-1].text

    approval, waiting = json.loads(cli("inbox", "--json").out)["threads"]
    assert cli("approve", "approval", approval["approval"]["id"]).code == 0 and len(desk.ran("refund")) == 1
    assert waiting["escalation"]["reason"] == "requested" and cli("replay", "--all", "--verify").code == 0


def test_an_export_of_format_3_imports_whole_with_its_files_and_verifies(desk, cli):
    desk.set("answer_while_waiting = true", "[queues.engineers]\nfirst_reply_within = 0.001")
    recorded = RECORDINGS / "team.format-3.jsonl"
    assert cli("import", recorded).code == 0 and cli("replay", "story", "--verify").code == 0
    assert cli("export", "story").out == recorded.read_text(encoding="utf-8")


def test_an_export_with_its_prompts_imports_whole_and_shows_them_as_they_were(desk, cli):
    recorded = RECORDINGS / "prompts.format-1.jsonl"
    assert cli("import", recorded).code == 0 and cli("export", "story").out == recorded.read_text(encoding="utf-8")
    shown = cli("replay", "story", "--prompt", 6)
    assert "Be brief." in shown.out and "today's desk" not in shown.err


def test_an_export_with_a_hierarchy_a_huddle_and_a_partner_imports_whole_and_verifies(desk, cli):
    give(desk, "billing", consults="tech", tool="huddle")
    add_agent(desk, "carrier", "a2a: https://carrier.example")
    recorded = RECORDINGS / "shapes.format-1.jsonl"
    assert cli("import", recorded).code == 0 and cli("replay", "story", "--verify").code == 0
    assert cli("export", "story").out == recorded.read_text(encoding="utf-8")
