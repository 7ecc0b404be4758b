"""An operator's correction of the team that a message should have gone to."""

import pytest

from deskgraph.desk.load import load_desk

ASKED = "The refund for my invoice is late"


async def correct(service, thread_id, team):
    await service.correct(thread_id, "ana", (await service.messages(thread_id))[0].seq, team)


@pytest.mark.both_databases
async def test_the_later_correction_wins_and_the_earlier_returns_when_it_is_withdrawn(service):
    await service.chat("b", ASKED)
    await service.chat("a", ASKED.upper() + "!")
    await correct(service, "b", "human")
    await correct(service, "a", "tech")
    assert service.runtime.router.route(ASKED).team == "tech"
    await correct(service, "a", None)
    assert service.runtime.router.route(ASKED).team == "human"
    await correct(service, "b", None)
    assert service.runtime.router.route(ASKED).team == "billing"
    assert await service.reports.corrections() == []


async def test_the_built_in_engine_does_not_overrule_it(start):
    service = await start()
    assert (await service.chat("first", "When does a refund reach my card?")).owner == "billing"
    await correct(service, "first", "tech")
    assert (await service.chat("second", "When does a refund reach my card?")).owner == "tech"


@pytest.mark.parametrize(
    "own",
    [
        "text,team\nMy bill,billing\n",
        "text,team\r\nMy bill,billing",
        "Team;Note;Text\nbilling;old;My bill\n",
        "\ufeffPast tickets\n\nteam\ttext\nbilling\tMy bill",
    ],
)
def test_the_exported_file_can_be_appended_to_any_examples(http, desk, own):
    http.post("/v1/threads/t/chat", json={"text": 'It leaks; "badly", 水壶'})
    http.post("/v1/threads/t/corrections", json={"operator": "ana", "seq": 2, "team": "tech"})
    exported = http.get("/v1/corrections.csv").content
    (desk.path / "examples.csv").write_bytes(own.encode() + exported + exported)
    examples = [(one.text, one.team) for one in load_desk(desk.path).examples]
    assert examples == [("My bill", "billing"), *[('It leaks; "badly", 水壶', "tech")] * 2]
