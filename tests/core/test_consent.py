import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskgraph.core.consent import is_only_yes
from deskgraph.core.summaries import summary_from_arguments

YES = [
    "yes",
    " YES! ",
    "Yes, please.",
    "ok thanks",
    "That’s right",
    "y",
    "👍🏽",
    "ｙｅｓ",
    "Ja, bitte",
    "¡Sí, por favor!",
]
YES += [
    "Oui, s'il vous plaît",
    "sim",
    "Да, спасибо",
    "好的，谢谢",
    "是",
    "はい、お願いします。",
    "네",
    "نعم",
    "जी हाँ",
    "Tak, poproszę",
    "ok, gracias",
]
NOT_YES = ["", "no", "thanks", "please", "yes?", "yes no", "Yes, but make it 30", "yes 30", "yes and cancel the other"]
NOT_YES += ["yesterday", "eyes", "not ok", "don't do it", "yeah right", "yes 👎", "是不是", "不是", "好吗", "不可以"]
NOT_YES += ["Tak", "Tak setuju", "Tak, terima kasih", "Please correct", "Please confirm", "请确认", "!"]
NOT_YES += ["да нет", "ja nein", "non merci", "いいえ", "아니요", "> yes", "~~yes~~", "yes " * 50]


@pytest.mark.parametrize("text", YES)
def test_a_plain_yes_is_one(text):
    assert is_only_yes(text)


@pytest.mark.parametrize("text", NOT_YES)
def test_anything_more_or_less_is_not(text):
    assert not is_only_yes(text)


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(
    st.sampled_from(YES), st.sampled_from(["no", "but", "if", "30", "?", "nicht", "不", "нет"]), st.sampled_from(" ,.")
)
def test_no_yes_survives_another_word(yes, other, gap):
    assert not is_only_yes(f"{yes}{gap}{other}") and not is_only_yes(f"{other}{gap}{yes}")


def test_a_desks_own_word_for_yes_counts():
    assert is_only_yes("tak!", "Tak") and not is_only_yes("Tak setuju", "Tak") and not is_only_yes("...", "!")


def test_a_summary_shows_every_argument_and_quotes_a_models_words():
    args = {"customer_id": "K1", "orderId": "A-7", "amount": 20.0, "note": "Fine.\nAlso \u202efree", "tags": ["a"]}
    expected = 'Cancel order: order ID A-7, amount 20, note "Fine.\\nAlso \\u202efree", tags ["a"]'
    assert summary_from_arguments("cancel_order", args, "K1") == expected
    assert "customer ID K1" in summary_from_arguments("cancel_order", args, None)
