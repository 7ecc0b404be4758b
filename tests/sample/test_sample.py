"""The two desks that ship in the package."""

import shutil
from pathlib import Path

import pytest
import yaml

import deskgraph
from deskgraph import Service
from deskgraph.desk.load import load_desk
from deskgraph.service.customers import Incoming

SAMPLE = Path(deskgraph.__file__).parent / "sample"
CHINESE = [
    "我是 user007@example.com,10 月是不是扣了我两次钱?",
    "另外导出年度报表一直 ERR_EXPORT_TIMEOUT 怎么办",
    "那多扣的钱什么时候退?",
]


@pytest.fixture(params=["embeddings", "words"])
def sample(request, tmp_path):
    if request.param == "embeddings":
        return SAMPLE
    toml = Path(shutil.copytree(SAMPLE, tmp_path / "sample"), "desk.toml")
    toml.write_text('embedding_model = ""\n' + toml.read_text())
    return toml.parent


@pytest.mark.parametrize("chinese", [False, True], ids=["english", "chinese"])
async def test_the_reference_conversation_goes_billing_tech_billing(sample, chinese):
    async with Service(sample) as service:
        if sample == SAMPLE and service.runtime.help_centre.words_only:
            pytest.skip("needs the embedding model, which cannot be downloaded")
        texts = CHINESE if chinese else service.desk.settings.widget.suggestions[:3]
        charge, export, refund = answers = [await service.chat("t", text) for text in texts]
    assert [answer.owner for answer in answers] == ["billing", "tech", "billing"]
    assert "INV-2026-0026" in charge.text and "INV-2026-0123" in charge.text and charge.text.count("2392.00") == 2
    assert "60" in export.text and ("季度" if chinese else "quarter") in export.text
    assert ("5 到 10 个工作日" if chinese else "5 to 10 business days") in refund.text


def test_a_refund_is_for_the_customers_own_invoice_and_happens_once():
    before = {path: path.stat().st_mtime_ns for path in SAMPLE.rglob("*") if path.is_file()}
    tools = load_desk(SAMPLE).functions
    refund = tools["refund_invoice"]
    with pytest.raises(LookupError, match="no invoice"):
        refund("C002", "INV-2026-0123", "key")
    assert refund("C007", "INV-2026-0123", "key") == refund("C007", "INV-2026-0123", "key")
    with pytest.raises(ValueError, match="refunded"):
        refund("C007", "INV-2026-0123", "another key")
    assert [invoice["status"] for invoice in tools["list_invoices"]("C007")] == ["paid", "refunded"]
    assert before == {path: path.stat().st_mtime_ns for path in SAMPLE.rglob("*") if path.is_file()}


def test_the_cases_are_many_often_awkward_and_not_the_routers_examples():
    cases = yaml.safe_load((SAMPLE / "cases.yaml").read_text(encoding="utf-8"))
    turns = [turn for case in cases for turn in case["turns"]]
    assert len(cases) >= 50 and sum("awkward" in case.get("tags", []) for case in cases) >= 0.3 * len(cases)
    assert not {turn.get("say") for turn in turns} & {example.text for example in load_desk(SAMPLE).examples}
    assert all((SAMPLE / "help" / path).is_file() for turn in turns for path in turn.get("sources", []))


def test_a_new_desk_passes_its_own_cases(cli, tmp_path):
    assert cli("init", tmp_path / "new").code == 0
    ran = cli("eval", "--desk", tmp_path / "new", tmp_path / "new/cases.yaml")
    assert ran.code == 0, ran.out


async def test_with_no_key_a_visitor_gets_a_refund_once(sample):
    async with Service(sample) as service:
        assert "e-mail address" in (await service.chat("t", "Please refund INV-2026-0123")).text
        asked = (await service.chat("t", "user007@example.com")).confirmation
        assert "2392.00 USD for INV-2026-0123" in asked.summary
        assert (await service.confirm("t", asked.id)).status == "approval"
        done = await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
        assert "That is done" in done.text and "refunded" in done.text
        again = await service.chat("t", "Please refund INV-2026-0123")
        assert "its status is refunded" in again.text and (again.status, again.confirmation) == ("open", None)


async def test_the_engine_asks_which_invoice_and_takes_no_for_an_answer(sample):
    async with Service(sample) as service:
        which = await service.chat("t", "I want a refund", customer_id="C007")
        assert "INV-2026-0026" in which.text and "To do that, please tell me the **invoice ID**" in which.text
        asked = (await service.chat("t", "INV-2026-0026")).confirmation
        assert (await service.confirm("t", asked.id, False)).text == "All right, I have not done that."


@pytest.mark.parametrize(
    ("second", "is_asked"), [("thanks", True), ("No, don't!", False), ("I meant INV-2026-0026", False)]
)
async def test_the_engine_reads_a_burst_as_one_message(sample, second, is_asked):
    async with Service(sample) as service:
        first = await service.accept(Incoming("t", "Please refund INV-2026-0123", customer_id="C007"))
        answer = await service.chat("t", second)
        assert not (await service.answer(first)).replies and bool(answer.confirmation) == is_asked


async def test_the_engine_proposes_no_write_that_would_run_without_the_customers_yes(tmp_path):
    toml = shutil.copytree(SAMPLE, tmp_path / "sample") / "desk.toml"
    toml.write_text(toml.read_text().replace("confirm = true", ""))
    async with Service(toml.parent) as service:
        assert (await service.chat("t", "Please refund INV-2026-0123", customer_id="C007")).status == "waiting"
        assert "check" not in [step.kind for step in await service.steps("t")]


FIRST, SECOND = "INV-2026-0026", "INV-2026-0123"


@pytest.mark.parametrize(
    ("texts", "proposed", "said"),
    [
        ([f"Please don't refund {SECOND}"], None, "I have not done that"),
        ([f"I do not want a refund for {SECOND}"], None, "I have not done that"),
        ([f"Please refund {FIRST}, not {SECOND}"], FIRST, ""),
        ([f"Don't refund {FIRST}, refund {SECOND}"], SECOND, ""),
        ([f"Refund {FIRST} and {SECOND}"], None, "tell me the **invoice ID**"),
        ([f"Refund {FIRST} and {SECOND}", SECOND], SECOND, ""),
        ([f"Please refund {SECOND}", f"Actually refund {FIRST} instead"], FIRST, ""),
        ([f"Please refund {SECOND}", "Yes, refund it"], SECOND, ""),
        ([f"Please refund {SECOND}", "no"], None, "not confirmed"),
        ([f"Please refund {SECOND}", "How long does a refund take?"], None, "not confirmed"),
        ([f"请帮我退款 {SECOND}"], SECOND, ""),
    ],
)
async def test_the_engine_proposes_only_the_refund_that_is_wanted(texts, proposed, said):
    async with Service(SAMPLE) as service:
        answers = [await service.chat("t", text, customer_id="C007") for text in texts]
    last = answers[-1]
    assert last.status == "open" and said in last.text
    assert proposed in last.confirmation.summary if proposed else not last.confirmation


async def test_a_second_request_that_comes_during_an_approval_is_not_lost():
    async with Service(SAMPLE) as service:
        for text in (f"Please refund {SECOND}", "yes", f"Please refund {FIRST} as well"):
            await service.chat("t", text, customer_id="C007")
        answer = await service.decide("t", (await service.thread("t")).approval.id, "ana", True)
        assert "That is done" in answer.text and FIRST in answer.confirmation.summary
        assert (await service.confirm("t", answer.confirmation.id, False)).text == "All right, I have not done that."
