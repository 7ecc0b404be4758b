"""A reply cites the articles that it used, and not all that the search returned."""

import pytest

from support.model import calls, says

DESCALING = "Boil one part vinegar with three parts water, then rinse."
RETURNING = "You can return it within 30 days, and the refund reaches your card."


@pytest.mark.parametrize(
    ("reply", "count", "first"),
    [
        (DESCALING, 1, "descaling.md"),
        (RETURNING, 1, "returns.md"),
        (f"{DESCALING} {RETURNING}", 2, None),
        ("Which model do you have?", 0, None),
        ("请用醋和水煮一下。", 1, "descaling.md"),
    ],
)
async def test_a_reply_cites_what_it_drew_on(service, model, reply, count, first):
    model.script(calls("search_help_center", {"query": "kettle E_SCALE_42 return"}), says(reply))
    (message,) = (await service.chat("t", "Hello")).replies
    assert len(message.sources) == count
    assert first is None or message.sources[0].path == first
