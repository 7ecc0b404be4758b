"""When the engine is not sure of an article, it offers the nearest ones and quotes none."""

import pytest

from deskgraph.replay.rerun import verify

from support.desks import embedding_model_or_skip

INVITING = "Members › Inviting a user [beta]"


@pytest.fixture(params=["handoff", "supervisor", "single"])
async def service(request, desk, start):
    desk.set(f'topology = "{request.param}"', f'embedding_model = "{embedding_model_or_skip()}"')
    desk.write("help/members.md", "# Members\n\n## Inviting a user [beta]\n\nOpen Settings > Users, and press Invite.")
    desk.write("help/passwords.md", "# Passwords\n\nChoose Forgot password on the sign-in page.")
    return await start()


@pytest.mark.parametrize("pick", [INVITING, "1"])
async def test_a_near_miss_is_offered_and_is_quoted_once_it_is_picked(service, pick):
    (reply,) = (await service.chat("t", "how do I remove a user")).replies
    assert reply.choices[0] == INVITING and not reply.sources and "press Invite" not in reply.text

    (reply,) = (await service.chat("t", pick)).replies
    assert "press Invite" in reply.text and not reply.choices
    assert not (await verify(service, "t")).differences


async def test_a_word_of_the_title_does_not_make_another_section_the_answer(desk, start):
    desk.set(f'embedding_model = "{embedding_model_or_skip()}"')
    desk.write("help/care.md", "# Filters and cords\n\n## Replacing the cord\n\nUnplug it, and pull it from the base.")
    (reply,) = (await (await start()).chat("t", "replace the filter")).replies
    assert "Unplug it" not in reply.text and reply.choices[0] == "Filters and cords › Replacing the cord"


async def test_an_article_that_shares_no_word_is_offered_by_its_meaning(service):
    (reply,) = (await service.chat("t", "I can't log in")).replies
    assert "Passwords" in reply.text


async def test_a_letters_subject_and_name_do_not_hide_its_question(service):
    answer = await service.chat("t", "Trouble since Monday\n\nHi,\n\nHow do I invite a user in Settings?\n\nKim Lee")
    assert "press Invite" in answer.text
