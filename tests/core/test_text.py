import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.core.text import mask


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Card 4111111111111111.", "Card [card ending 1111]."),
        ("4111-1111-1111-1111 12/28 123", "[card ending 1111] 12/28 123"),
        ("In 2026 4111 1111 1111 1111 123", "In 2026 [card ending 1111] 123"),
        ("卡号3782 822463 10005谢谢", "卡号[card ending 0005]谢谢"),
        ("Visa-4111111111111111", "Visa-[card ending 1111]"),
    ],
)
def test_a_card_number_keeps_only_its_last_four_digits(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize("text", ["4111 1111 1111 1112", "at 1700000000004", "0.4111111111111111", "INV-2026-0123"])
def test_other_numbers_are_left_alone(text):
    assert mask(text) == text


def test_a_desk_may_mask_more():
    assert mask("SSN 078-05-1120", [re.compile(r"\d{3}-\d\d-\d{4}"), re.compile("x*")]) == "SSN [masked]"


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec=None)))
def test_masked_text_can_be_stored_and_masking_it_again_changes_nothing(text):
    masked = mask(text)
    assert b"\0" not in masked.encode() and mask(masked) == masked
