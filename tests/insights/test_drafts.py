"""Drafts quote operators, hold nobody's details, and change nothing."""

from pathlib import Path

import pytest
import yaml

from deskgraph.core.steps import ContextStep, CustomerStep, MessageStep, ToolStep, customer_message
from deskgraph.insights.courtesies import without_courtesies
from deskgraph.insights.redaction import Redactor
from deskgraph.search.articles import read_article

from support.model import calls

ANSWER = "The whistle gets quieter if you loosen its cap:\n\n1. Let it cool.\n2. Turn the cap once."


def answered(cli, model, thread, question, *replies, customer=None):
    model.script(calls("transfer_to_human"))
    cli("chat", "--thread", thread, *(["--customer", customer] if customer else []), question)
    cli("claim", thread, "--operator", "ben")
    for reply in replies:
        cli("reply", thread, reply, "--operator", "ben")


def test_a_draft_quotes_the_commonest_answer_first_and_its_cases_can_be_run(desk, model, cli):
    answered(cli, model, "a", "Why is the whistle so loud? <b>#x</b> {% a %}", "Buy earplugs, as the whistle is loud.")
    answered(cli, model, "b", "The whistle is too loud", "One moment.", f"Hi Zoe, t{ANSWER[1:]}\n\nBest, Ben")
    answered(cli, model, "c", "Loud whistle!", "Which whistle do you have?", ANSWER, "Anything else?")
    before = sorted(desk.path.rglob("*"))
    asked = len(model.seen)
    article, cases = map(Path, cli("draft", 1).out.splitlines())
    assert len(model.seen) == asked and sorted(desk.path.rglob("*")) == before

    parsed = read_article(article.name, article.read_text()).article
    assert "whistle" in parsed.title and parsed.text.startswith(f"{ANSWER}\n\n## Why is the whistle so loud?")
    assert parsed.text.endswith("Buy earplugs, as the whistle is loud.") and "\\<b" in article.read_text()
    assert not [words for words in ("Zoe", "Ben", "One moment", "Which", "Anything") if words in article.read_text()]
    assert [case["turns"][0]["sources"] for case in yaml.safe_load(cases.read_text())] == [[article.name]] * 3
    assert cli("eval", cases).code == 1

    article.write_text("edited")
    assert "exists already" in cli("draft", 1).err and article.read_text() == "edited"


def test_with_no_answer_there_are_only_cases_and_a_correction_names_the_owner(desk, model, cli, http):
    http.post("/v1/threads/t/chat", json={"text": "../../the gizmo wobbles"})
    http.post("/v1/threads/t/corrections", json={"operator": "ana", "seq": 2, "team": "tech"}).raise_for_status()
    drafted = cli("draft", 1, "--output", "out")
    assert drafted.out == "out/gizmo-wobbles.cases.yaml\n" and "no article" in drafted.err
    (case,) = yaml.safe_load(Path(drafted.out.strip()).read_text())
    assert case["turns"] == [{"say": "../../the gizmo wobbles", "escalation": False, "owner": "tech"}]


RECORDS = [
    CustomerStep(customer_id="cus_x"),
    ContextStep(context={"user": {"firstName": "Siobhán"}, "plan": "Gold"}),
    ToolStep(id="1", agent="a", tool="t", args={}, result='{"company": "Birch Bakery", "city": "Leeds"}'),
]


def redacted(answer, question="Help", others=""):
    steps = [*RECORDS, customer_message(question), MessageStep(role="operator", author="ben", text=answer)]
    return Redactor(steps, "Write to help@kettle.example, or call 0800 123 4567. It costs $49.90.", others, "")(answer)


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("", "Sent to j.o'neil+x@mail.example.org.", "Sent to [e-mail address]."),
        ("", "We rang +44 (0)20 7946 0958 and 555-867-5309.", "We rang [number] and [number]."),
        (
            "",
            "ORD-1001 and order 88412 are refunded, $12.50 in all.",
            "[id] and order [id] are refunded, $[amount] in all.",
        ),
        ("", "It went to GB82 WEST 1234 5698 7654 32 on 2026-10-08.", "It went to [account number] on [date]."),
        (
            "",
            "Your card ending in 4242 failed from 203.0.113.77.",
            "Your card ending in [number] failed from [number].",
        ),
        ("", "It goes to 12 Mill Lane, Leeds LS1 4AB.", "It goes to [address], [name] [address]."),
        ("", "Open https://kettle.example/reset?t=abc now.", "Open [link] now."),
        ("", "SIOBHÁN of Birch Bakery (cus_x) has Gold.", "[name] of [name] ([name]) has Gold."),
        ("I'm Ann van Dijk", "I have reset it, Ann. Ask for Ben.", "I have reset it, [name]. Ask for [name]."),
        ("my name is raj patel", "Mr Patel, it is done.", "Mr [name], it is done."),
        ("Add my colleague Tomasz", "Tomasz has been added.", "[name] has been added."),
        ("", "Tom, thanks. I told your accountant Sarah Lee.", "[name], thanks. I told your accountant [name]."),
        ("It is for Birch Tree Cafe", "Birch Tree Cafe is set up.", "[name] is set up."),
        ("", "Your password is Xk9!plum-Tree, for card 4242.", "Your password is [secret], for card [number]."),
        ("", "It went to Flat 3, 27 Rose Gardens.", "It went to [address], [address]."),
        ("", "Va a Calle Mayor 12, 28013 Madrid.", "Va a [address], [address]."),
        ("", "王先生，已寄到北京市朝阳区建国路88号。", "[name]先生，已寄到[address]。"),
        ("write to lena.koch@x.example", "Lena has it now.", "[name] has it now."),
        ("我叫王小明，怎么退款", "王小明，请在设置里申请。电话13812345678", "[name]，请在设置里申请。电话[number]"),
        ("Ich bin Jürgen. Wo ist die Rechnung?", "Die Rechnung liegt bei Jürgen.", "Die Rechnung liegt bei [name]."),
    ],
)
def test_a_customers_details_are_taken_out(question, answer, expected):
    assert redacted(answer, question) == expected


@pytest.mark.parametrize(
    "answer",
    [
        "Write to help@kettle.example, or call 0800 123 4567. It costs $49.90.",
        "Open Settings > Billing within 30 days. Version 2.1 mends ERR_LID_OPEN; see https://kettle.example/lids.",
        "Great, thanks. Your password is wrong, so press Reset Password.",
        "Xero sends error E4012 until the $5 fee is paid.",
    ],
)
def test_what_is_the_companys_or_common_to_customers_stays(answer):
    assert redacted(answer, "It fails in Xero", others="E4012 in Xero. The fee is $5.") == answer


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Hello there, this is Ann. My lid broke. Kind regards,\nAnn Lee", "My lid broke."),
        ("Dear Mr. Lee, the lid is free. Hope that helps!", "The lid is free."),
        ("Hi, I'm Unable to sign in.", "I'm Unable to sign in."),
        ("Thanks!", ""),
        ("Is it steel? Sent from my iPhone", "Is it steel?"),
        ("Is it steel?\n\nBest regards,\nAnn\nAcme Ltd\nThis mail is confidential.", "Is it steel?"),
        ("Sehr geehrter Herr Lee,\nder Deckel ist frei.\nMit freundlichen Grüßen\nAnn", "Der Deckel ist frei."),
        ("The lid broke. Thanks!\nThe handle broke too.", "The lid broke. Thanks!\nThe handle broke too."),
    ],
)
def test_courtesies_are_left_out(text, kept):
    assert without_courtesies(text) == kept


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Let me check that with the product team, and I will get back to you.", ""),
        ("Thanks for waiting. We do not. Use a jug. Anything else?", "We do not. Use a jug."),
        ("Yes. Open the lid:\n1. Press it\n2. Done\n\nCheers, Ana", "Yes. Open the lid:\n1. Press it\n2. Done"),
    ],
)
def test_an_answer_keeps_its_yes_or_no_and_loses_its_promises(text, kept):
    assert without_courtesies(text, is_answer=True) == kept


def test_a_product_that_customers_ask_about_is_no_name(desk, model, cli):
    answered(cli, model, "a", "Can I pay with Apple Pay or Klarna?", "Apple Pay and Klarna both work at the checkout.")
    answered(cli, model, "b", "Can I pay with Apple Pay?")
    assert "Apple Pay and Klarna both" in Path(cli("draft", 1).out.splitlines()[0]).read_text()
