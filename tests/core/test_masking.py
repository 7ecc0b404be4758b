import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.core.masking import Mask

mask = Mask()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Card 4111111111111111.", "Card [card ending 1111]."),
        ("4111-1111-1111-1111 12/28 123", "[card ending 1111] 12/28 123"),
        ("In 2026 4111 1111 1111 1111 123", "In 2026 [card ending 1111] 123"),
        ("4111 1111 1111 1111 128", "[card ending 1111] 128"),
        ("卡号3782 822463 10005谢谢", "卡号[card ending 0005]谢谢"),
        ("name+4111111111111111", "name+[card ending 1111]"),
        ("Cards:\n1.4111111111111111\n2.5555555555554444", "Cards:\n1.[card ending 1111]\n2.[card ending 4444]"),
        ("Visa-4111111111111111", "Visa-[card ending 1111]"),
        ("4111 1111 1111 1111 5555 5555 5555 4444", "[card ending 1111] [card ending 4444]"),
        ("+4917612345679 4111111111111111", "+4917612345679 [card ending 1111]"),
    ],
)
def test_a_card_number_keeps_only_its_last_four_digits(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    "card",
    [
        "4111- 1111- 1111- 1111",
        "４１１１－１１１１－１１１１－１１１１",
        "٤١١١ ١١١١ ١١١١ ١١١١",
        "41111111 11111111",
        "41 11 11 11 11 11 11 11",
        "4111.1111.1111.1111",
        "4111/1111/1111/1111",
        "4111\u00a01111\n1111   1111",
        "4111,1111,1111,1111",
        "4111    1111    1111    1111",
        "3782 8224 6310 005",
        "3622 720627 1667",
        "2223 0031 2200 3222",
        "3566 0020 2036 0505",
        "8171 9999 2766 0000",
        "6205500000000000004",
    ],
)
def test_a_card_is_found_as_people_type_it(card):
    assert re.fullmatch(r"It is \[card ending [0-9]{4}\]!", mask(f"It is {card}!"))


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        "at 1700000000004",
        "0.4111111111111111",
        "41111111.11111111",
        "41111111\n11111111",
        "49563248 41111111 11111111",
        "4111 1111 / 1111 1111",
        "[4111, 1111, 1111, 1111]",
        "at70 4111 1111 1111 1111",
        "AT70\u00a04111\u00a01111\u00a01111\u00a01111",
        "INV-2026-0123",
        "IMEI 352099001761481",
        "IMEI 490154203237518",
        "+4917612345679",
        "EAN 4006381333932",
        "gid://shopify/Order/5620172276537",
        "AT70 4111 1111 1111 1111 is my IBAN",
        "41111111-1111-1111-a111-111111111111",
    ],
)
def test_other_numbers_are_left_alone(text):
    assert mask(text) == text


def test_a_desk_may_mask_more_or_less():
    assert Mask([re.compile(r"\d{3}-\d\d-\d{4}"), re.compile("x*")])("SSN 078-05-1120") == "SSN [masked]"
    assert Mask(cards=False)("4111111111111111") == "4111111111111111"


def test_json_stays_json():
    record = {"number": 4111111111111111, "note": "Card:\n4111\n1111\n1111\n1111", "tax": 123456789, "total": 12.5}
    masked = json.loads(Mask([re.compile(r"\b\d{9}\b")])(json.dumps(record)))
    assert masked == {
        "number": "[card ending 1111]",
        "note": "Card:\n[card ending 1111]",
        "tax": "[masked]",
        "total": 12.5,
    }


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec=None)) | st.text('41 -.٤+"[],\\AT'))
def test_masked_text_can_be_stored_and_masking_it_again_changes_nothing(text):
    masked = mask(text)
    assert b"\0" not in masked.encode() and mask(masked) == masked
