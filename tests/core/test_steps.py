import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from deskgraph.core.steps import KINDS, HandoffStep, ToolStep, read_stored_step

from support.model import calls, says

RECORDINGS = Path(__file__).parent.parent / "recordings"
OPEN = {"seq": 1, "turn": 1, "kind": "open", "at": 1.5, "path": "", "owner": "billing"}
CALL = {"seq": 2, "turn": 2, "kind": "tool", "at": 1.5, "path": "", "id": "a", "agent": "tech", "tool": "t", "args": {}}


def test_a_new_step_is_stored_without_its_defaults_and_under_the_released_names():
    assert HandoffStep(from_="billing", to="tech", reason="").own_fields() == {
        "from": "billing",
        "to": "tech",
        "reason": "",
    }
    result = ToolStep(id="a", agent="tech", tool="t", args={}, result="", error=False, grounds="", ms=0)
    assert set(result.own_fields()) == {"id", "agent", "tool", "args", "result", "grounds", "ms"}


@pytest.mark.parametrize("name", ["threads.format-1.db.gz", "timers.format-1.db.gz"])
def test_a_step_made_anew_has_the_json_that_format_1_stored(tmp_path, name):
    (tmp_path / "old.db").write_bytes(gzip.decompress((RECORDINGS / name).read_bytes()))
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        stored = [(kind, json.loads(data)) for kind, data in old.execute("SELECT kind, data FROM steps")]
    assert len(stored) > 20
    for kind, fields in stored:
        assert KINDS[kind](**fields).own_fields() == fields


@pytest.mark.both_databases
def test_fields_that_this_version_does_not_know_come_back_from_an_import_unchanged(desk, cli):
    unknown = {
        "result": "ok",
        "later": {"a": [1, None]},
        "error": False,
        "sources": [{"title": "T", "path": "p", "n": 1}],
    }
    lines = [json.dumps(line) for line in ({"deskgraph": 1, "thread_id": "t", "steps": 2}, OPEN, CALL | unknown)]
    Path("later.jsonl").write_text("\n".join(lines))
    assert cli("import", "later.jsonl").code == 0
    assert cli("export", "t").out.splitlines() == lines


def test_a_stored_field_of_the_wrong_type_is_kept_and_has_no_effect():
    line = CALL | {"result": "ok", "error": "it went wrong", "writes": True}
    step = read_stored_step(line)
    assert (step.error, step.writes, step.as_json()) == (False, True, line)


def test_openapi_describes_every_kind_and_the_route_keeps_to_it(http, model):
    from jsonschema import validate

    spec = http.get("/openapi.json").json()
    described = spec["components"]["schemas"]["Steps"]["properties"]["steps"]["items"]
    assert set(described["discriminator"]["mapping"]) == set(KINDS)

    model.script(calls("list_prices"), calls("transfer_to_tech"), says("Hello."), calls("transfer_to_human"))
    for text in ("Prices?", "A person"):
        http.post("/v1/threads/t/chat", json={"text": text})
    answer = http.get("/v1/threads/t/steps").json()
    assert {"tool", "handoff", "escalation"} <= {step["kind"] for step in answer["steps"]}
    validate(answer, {"$ref": "#/components/schemas/Steps", "components": spec["components"]})
