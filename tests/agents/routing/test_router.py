import random
from dataclasses import replace

import pytest

from deskgraph.agents.routing.parts import parts
from deskgraph.agents.routing.router import Router
from deskgraph.desk.definition import Agent, Desk, Example
from deskgraph.desk.settings import Settings
from deskgraph.search.centre import HelpCentre
from deskgraph.search.embeddings.loading import load_embedder
from deskgraph.search.embeddings.onnx import OnnxEmbedder

MODEL = Settings.model_fields["embedding_model"].default
AGENTS = {
    "billing": Agent("billing", "Charges, invoices and refunds.", "", handoffs=("tech",)),
    "tech": Agent("tech", "Errors, exports and signing in.", "", handoffs=("billing",)),
}
TEXTS = {
    "billing": "I was charged twice|where is my invoice|I want a refund|update my card|这个月扣了两次钱|退款多久到账",
    "tech": "the export fails with an error|I cannot sign in|the app crashes|reset my password|导出报表一直超时",
    "human": "let me talk to a person|I want a manager|转人工客服",
}
EXAMPLES = tuple(Example(text, team) for team, texts in TEXTS.items() for text in texts.split("|"))


@pytest.fixture
def build(environment, monkeypatch, tmp_path):
    monkeypatch.setenv("DESKGRAPH_CACHE", str(tmp_path / "cache"))

    def build(model="", agents=AGENTS, examples=EXAMPLES, help_folder=None):
        if model and not load_embedder(model):
            pytest.skip(f"needs {model}, which cannot be downloaded")
        settings = Settings(name="Test", default_agent="billing", embedding_model=model)
        desk = Desk(tmp_path, settings, agents, {}, examples, help_folder, "", "")
        return Router(desk, HelpCentre(desk))

    return build


@pytest.fixture(params=["", MODEL], ids=["words", "model"])
def router(request, build):
    return build(request.param)


@pytest.mark.parametrize(
    ("text", "team"),
    [
        ("why was my card charged twice?", "billing"),
        ("my export keeps failing", "tech"),
        ("can I talk to a real person", "human"),
        ("我是 user007@example.com, 10 月是不是扣了我两次钱?", "billing"),
        ("另外导出年度报表一直 ERR_EXPORT_TIMEOUT 怎么办", "tech"),
    ],
)
def test_a_message_goes_to_the_team_that_took_its_like(router, text, team):
    route = router.route(text)
    assert route.team == team
    assert route.confidence == max(route.chances.values()) > 0.5


@pytest.mark.parametrize("text", ["who won the world cup", "今天天气很好", "", "🙂", "yes"])
def test_an_off_topic_message_gets_a_low_confidence(router, text):
    assert router.route(text).confidence < 0.5


def test_a_sure_message_moves_unless_its_team_owns_the_thread(router):
    assert router.sure_move("Hello! My export fails with an error.", "billing").team == "tech"
    assert router.sure_move("my export fails with an error", "tech") is None


@pytest.mark.parametrize(
    "text", ["yes", "the second one", "OK, thanks!", "INV-2026-0123", "a@example.com", "第二个", "好的"]
)
def test_a_follow_up_stays_even_when_an_example_says_otherwise(build, text):
    assert build(examples=(*EXAMPLES, Example(text, "tech"))).sure_move(text, "billing") is None


@pytest.mark.parametrize("joint", [" and ", ". Also, ", "? ", ", "])
def test_a_message_stays_while_one_part_is_the_owners(router, joint):
    assert router.sure_move(f"the app crashes, the export fails with an error{joint}I want a refund", "billing") is None


def test_no_move_is_made_that_the_owner_may_not_make(build):
    agents = {**AGENTS, "billing": replace(AGENTS["billing"], handoffs=())}
    assert build(agents=agents).sure_move("my export fails with an error", "billing") is None


def test_a_correction_counts_until_it_is_taken_away(router):
    router.learn([Example("Update my card!", "tech"), Example("the zebra add-on", "human"), Example("a", "gone")])
    assert router.sure_move("update my card", "billing").team == "tech"
    assert router.route("about that zebra add-on").team == "human"
    router.learn([])
    assert router.route("update my card").team == "billing"


@pytest.mark.parametrize("model", ["", MODEL])
def test_articles_teach_what_descriptions_leave_out(build, tmp_path, model):
    (tmp_path / "help").mkdir()
    (tmp_path / "help/a.md").write_text("# Signing in\nErrors when signing in come from Quillon. Turn Quillon off.")
    (tmp_path / "help/b.md").write_text("# Invoices\nCharges, invoices and refunds come from Marzipan.")
    router = build(model, examples=(), help_folder=tmp_path / "help")
    assert [route.team for route in router.route_many(["what is Quillon", "what is Marzipan"])] == ["tech", "billing"]


def test_a_new_example_is_all_that_is_embedded_again(build, monkeypatch):
    route, embed, seen = build(MODEL).route("a refund please"), OnnxEmbedder.embed, []
    assert build(MODEL).route("a refund please") == route
    monkeypatch.setattr(OnnxEmbedder, "embed", lambda self, texts, *_: seen.extend(texts) or embed(self, texts))
    build(MODEL, examples=(*EXAMPLES, Example("a new one", "tech"))).warm()
    assert seen == ["a new one"]


@pytest.mark.parametrize("seed", range(20))
def test_chances_are_chances_on_any_desk(build, seed):
    pick = random.Random(seed)

    def text():
        return " ".join(pick.choices(["card", "error", "the", "退款", "?", "and", "\n", "É", "7"], k=pick.randrange(7)))

    agents = {f"t{number}": Agent(f"t{number}", text(), "") for number in range(pick.choice([1, 2, 6]))}
    examples = tuple(Example(text(), pick.choice(list(agents))) for _ in range(pick.choice([0, 1, 5, 150])))
    for route in build(agents=agents, examples=examples).route_many([text() for _ in range(10)]):
        assert route.chances.keys() == agents.keys()
        assert min(route.chances.values()) >= 0 and sum(route.chances.values()) <= 1 + 1e-9
        assert route.confidence == route.chances[route.team] == max(route.chances.values())


@pytest.mark.parametrize(
    "pieces",
    [
        [],
        ["I was charged twice. Can you refund it?"],
        ["Hello? Where is my invoice? Thanks!"],
        ["Was I charged twice? Can you refund it?"],
        ["Open https://example.com/?a=1 and see terms and conditions"],
        ["Where is my invoice?", "How do I export a report?"],
        ["I was charged twice.", "Also, the export fails."],
        ["Where is my invoice", "and how do I export a report?"],
        ["Two things:\n1. Refund my order", "2. Reset my password"],
        ["这个月扣了两次钱吗\uff1f", "导出报表超时怎么办"],
        ["我要退款\uff0c", "另外导出报表一直超时"],
    ],
)
def test_a_message_is_split_into_its_questions(pieces):
    joint = "\n" if "\n" in "".join(pieces) else " "
    assert parts(joint.join(pieces)) == pieces
