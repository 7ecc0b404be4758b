from concurrent.futures import ThreadPoolExecutor

import pytest

from deskgraph.core.errors import BadInput
from deskgraph.search import centre as centre_module

ARTICLES = {
    "export.md": "# Exports\n## Formats\nReports export as CSV.\n## ERR_EXPORT_TIMEOUT\nAn export stops after 60 s.",
    "account/password.md": "# Passwords\n## Forgotten password\nChoose Reset on the sign-in page, and we email a link.",
    "cancel.md": "# Cancel your subscription\nOpen Billing and choose Cancel. You keep access until the period ends.",
    "zh/refund.md": "# 退款\n## 退款多久到账\n重复扣款会在五个工作日内原路退回。",
    "zh/export.md": "# 导出报表\n## ERR_EXPORT_TIMEOUT\n导出超过一分钟会超时。请按季度导出年度报表。",
}


@pytest.fixture(params=["words", "model"])
def centre(request, centre_of):
    return centre_of(ARTICLES, request.getfixturevalue("embedding_model") if request.param == "model" else "")


@pytest.mark.parametrize(
    ("question", "path", "heading"),
    [
        ("I forgot my password", "account/password.md", "Forgotten password"),
        ("cancle my subscripton", "cancel.md", "Cancel your subscription"),
        ("my yearly report keeps giving err_export_timeout", "export.md", "ERR_EXPORT_TIMEOUT"),
        ("导出年度报表一直 ERR_EXPORT_TIMEOUT 怎么办", "zh/export.md", "ERR_EXPORT_TIMEOUT"),
        ("多扣的钱多久退回", "zh/refund.md", "退款多久到账"),
    ],
)
def test_a_question_finds_its_section(centre, question, path, heading):
    found = centre.search(question)
    assert (found.passages[0].path, found.passages[0].heading, found.answerable) == (path, heading, True)
    assert len({passage.path for passage in found.passages}) == len(found.passages)


@pytest.mark.parametrize(
    "question",
    ["", "?!", "\ud83d", "who won the world cup", "今天天气怎么样", "I get ERR_IMPORT_TIMEOUT", "zebra " * 6000],
)
def test_what_no_article_answers_is_declined(centre, question):
    assert not centre.search(question).answerable


def test_the_model_finds_an_article_that_shares_no_word_with_the_question(centre_of, embedding_model):
    centre = centre_of(ARTICLES, embedding_model)
    assert [passage.path for passage in centre.search("terminate my membership", limit=1).passages] == ["cancel.md"]
    assert not centre.words_only


def test_a_desk_without_articles_finds_nothing(centre_of):
    centre = centre_of({})
    assert (len(centre), centre.search("refund").passages, centre.search("refund").answerable) == (0, (), False)


def test_only_an_indexed_article_can_be_looked_up(centre_of, tmp_path):
    centre = centre_of({**ARTICLES, ".draft.md": "Not yet.", "logo.png": b"\0", "empty.md": "", "../notes.md": "Ours."})
    assert centre.article("account/password.md").title == "Passwords"
    assert len(centre) == len(ARTICLES) + 1
    for path in (".draft.md", "../notes.md", str(tmp_path / "help/cancel.md")):
        assert centre.article(path) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_an_article_reads_alike_in_any_usual_encoding(centre_of, encoding):
    text = ARTICLES["zh/refund.md"]
    assert centre_of({"a.MD": text.replace("\n", "\r\n").encode(encoding)}).article("a.MD").text == text


def test_an_unreadable_article_is_named(centre_of):
    with pytest.raises(BadInput, match=r"broken\.md is not text"):
        centre_of({"broken.md": b"\x89PNG" + bytes(range(256))}).warm()


def test_only_a_changed_article_is_indexed_again(centre_of, cache):
    def entries():
        return {(path.name, path.stat().st_ino) for path in cache.rglob("*.npz")}

    first = centre_of(ARTICLES).search("export a report")
    before = entries()
    assert centre_of({}).search("export a report") == first
    centre_of({"cancel.md": "# Leaving\nWrite to us."}).warm()
    assert (len(before), len(entries() - before)) == (len(ARTICLES), 1)


def test_a_running_centre_follows_changes_and_outlives_a_bad_one(centre_of, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(centre_module, "RECHECK_SECONDS", -1)
    centre = centre_of(ARTICLES)
    centre.warm()
    (tmp_path / "help/cancel.md").unlink()
    centre_of({"hours.md": "# Opening hours\nNine to five.", "export.md": b"\x89PNG" + bytes(range(256))})
    assert centre.search("opening hours").passages[0].path == "hours.md"
    assert centre.article("cancel.md") is None
    assert centre.article("export.md").title == "Exports"
    assert caplog.text.count("export.md is not text") == 1


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-40], lambda data: data.replace(b"CSV", b"PDF")]
)
def test_a_damaged_cache_is_built_again(centre_of, cache, damage):
    found = centre_of(ARTICLES).search("report formats")
    for path in cache.rglob("*.npz"):
        path.write_bytes(damage(path.read_bytes()))
    assert centre_of({}).search("report formats") == found


def test_search_works_where_no_cache_can_be_written(centre_of, cache, caplog):
    cache.write_text("a file is in the way")
    assert centre_of(ARTICLES).search("forgotten password").answerable
    assert caplog.text.count("cannot be written") == 1


def test_centres_that_start_together_agree(centre_of):
    centres = [centre_of(ARTICLES) for _ in range(4)] * 2
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda centre: centre.search("export a report"), centres))) == 1
