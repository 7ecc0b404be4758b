import json
import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.agents.models.masking import MAX_CHARS, masked
from deskgraph.core.masking import Mask

from support.model import fails


@pytest.mark.both_databases
async def test_an_outage_keeps_the_providers_words_and_no_secret(service, model, caplog):
    asked = "My husband's surgery is on Friday"
    model.script(fails(400, f"Unknown field. Key model-key, sk-proj-abc***xyz, card 4111111111111111, input: {asked}"))
    await service.create_thread("t")
    for _ in range(25):  # The thread that fails is not among the newest.
        await service.open_thread()
    with caplog.at_level(logging.WARNING):
        await service.chat("t", asked)
    said = "Unknown field. Key […], […], card [card ending 1111], input: […]"
    assert caplog.records[0].said == said
    assert said in (await service.reports.model_status()).outage.cause

    await service.chat("u", "Hello")
    assert (await service.reports.model_status()).outage is None


def test_a_quotation_is_found_in_jsons_escapes_too():
    assert "u04" not in masked(json.dumps({"input": "Мария Иванова"}), [], ["Я Мария Иванова"], Mask())


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(max_size=600), st.text("abcdefXYZ0123", min_size=12, max_size=80), st.text(max_size=50), st.booleans())
def test_no_long_piece_of_a_key_is_left(before, key, after, is_whole):
    shown = masked(before + (key if is_whole else key[:-3]) + after, [key], [], Mask())
    assert len(shown) <= MAX_CHARS
    assert not any(key[start : start + 12] in shown for start in range(len(key) - 11))
