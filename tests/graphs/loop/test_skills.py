import pytest

from deskgraph.core.errors import BadInput
from deskgraph.desk.load import load_desk

from support.model import Line, calls, says
from support.rules import verifies

FILE = "skills/faults/SKILL.md"
SKILL = """---
name: faults
description: How to report a fault.
license: MIT
metadata: {version: "2"}
allowed-tools: diagnose file_bug
---
Ask for the serial first. A call-out costs $35.50. See references/codes.md.
"""
LOAD = ("load_skill", {"name": "faults"})


@pytest.fixture(autouse=True)
def skill(desk):
    desk.write(FILE, SKILL)
    desk.write("skills/faults/references/codes.md", "E1 is a dry boil.")
    desk.edit("agents/billing.md", "tools: [", "skills: faults\ntools: [")


async def test_a_skills_tool_cannot_run_before_it_is_loaded_not_even_in_the_same_reply(service, desk, model):
    bug = ("file_bug", {"title": "Leaks"})
    model.script(Line(calls=(bug,)), Line(calls=(LOAD, bug)), says("Loaded."))
    await service.chat("t", "It leaks")
    assert "How to report a fault" in model.seen[0].text and "serial first" not in model.seen[1].text
    assert "file_bug" not in model.seen[1].tools and not desk.ran("file_bug")
    model.script(Line(calls=(bug,)))
    await service.chat("t", "Go on")
    assert desk.ran("file_bug") and await verifies(service)


async def test_a_loaded_skill_outlasts_the_window_is_a_source_and_stays_on_its_thread(start, desk, model):
    desk.set("history_turns = 2")
    service = await start()
    model.script(says("It costs $35.50."), Line(calls=(LOAD,)))
    for _ in range(8):
        await service.chat("t", "And then?")
    assert "nothing in this conversation supports" in model.seen[1].last
    model.script(says("It costs $35.50."))
    assert (await service.chat("t", "How much?")).text == "It costs $35.50."
    assert model.seen[-1].text.count("serial first") == 1 and "diagnose" in model.seen[-1].tools
    await service.chat("another", "Hello")
    assert "serial first" not in model.seen[-1].text


async def test_a_skills_other_files_can_be_read_and_no_others(service, model):
    asked = [
        {"name": "fault"},
        *({"name": "faults", "file": file} for file in ("../../tools.py", "./references/codes.md")),
    ]
    model.script(Line(calls=tuple(("load_skill", args) for args in asked)))
    await service.chat("t", "What is E1?")
    misspelt, outside, inside = model.seen[-1].results
    assert 'Did you mean "faults"' in misspelt and "no file" in outside and inside == "E1 is a dry boil."


@pytest.mark.parametrize("topology", ["single", "supervisor"])
async def test_skills_work_in_every_topology(start, desk, model, topology):
    desk.set(f'topology = "{topology}"')
    service = await start()
    model.script(*[calls("ask_billing_agent", {"task": "Report it"})] * (topology == "supervisor"), Line(calls=(LOAD,)))
    await service.chat("t", "It leaks")
    assert any("serial first" in request.text for request in model.seen) and await verifies(service)


def test_a_skill_reads_the_same_however_it_was_saved_and_counts_toward_the_version(desk):
    clean = load_desk(desk.path)
    (desk.path / FILE).unlink()
    saved = SKILL.replace("allowed-tools: diagnose file_bug", "Allowed-Tools: [diagnose, file_bug]")
    (desk.path / "skills/faults/skill.md").write_bytes(saved.replace("\n", "\r\n").encode("utf-8-sig"))
    desk.write("skills/drafts/SKILL.md", "No agent lists this one.")
    again = load_desk(desk.path)
    (before,), (after,) = clean.agents["billing"].skills, again.agents["billing"].skills
    assert (after.tools, after.instructions) == (before.tools, before.instructions) and again.version != clean.version


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (
            "agents/billing.md",
            "skills: faults",
            "skills: fault",
            "billing.md, line 3: there is no skills/fault/SKILL.md. Did",
        ),
        (FILE, "name: faults", "name: repairs", 'SKILL.md, line 2: the name "repairs" must be that of its folder'),
        (FILE, "name: faults", "name: my faults", "single hyphens"),
        (FILE, "description: How to report a fault.\n", "", 'SKILL.md needs "description"'),
        (FILE, "file_bug", "file_bugs", 'SKILL.md, line 6 lists the tool "file_bugs", which tools.py does not define'),
        (FILE, "allowed-tools", "tools", 'line 6: unknown key "tools"'),
        (FILE, SKILL.splitlines()[-1], "", "no instructions"),
        (FILE, "Ask", "x" * 40_001, "more than 40,000 characters"),
    ],
    ids=range(8),
)
def test_a_mistake_in_a_skill_is_named(desk, file, old, new, cause):
    desk.edit(file, old, new)
    with pytest.raises(BadInput, match=cause):
        load_desk(desk.path)
