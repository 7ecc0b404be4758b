"""Which files of a help folder are articles, and for whom."""

import io
import json
import zipfile

import pytest

from deskgraph.core.errors import BadInput

from support.model import calls, says
from support.running import bearer


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("a.md", {"a.md": "---\nDraft: 'True' # for now\n---\nSoon."}),
        ("a.md", {"a.md": "+++\ndraft = true\n+++\nSoon."}),
        ("a.mdx", {"a.mdx": "---\nunlisted: true\n---\nSoon."}),
        ("a.html", {"a.html": "---\npublished: false\n---\n<p>Soon."}),
        ("_drafts/a.md", {"_drafts/a.md": "Soon."}),
        ("_part.mdx", {"_part.mdx": "Soon."}),
        ("x/a.md", {"x/a.md": "Soon.", "_config.yml": "exclude:\n  - x/"}),
        ("docs/a.md", {"docs/a.md": "Soon.", "mkdocs.yml": "x: !ENV Y\ndraft_docs: |\n  a.md"}),
        ("README.md", {"README.md": "Build it.", "mkdocs.yml": "site_name: Shop"}),
        ("a.mdx", {"a.mdx": "Soon.", "docs.json": '{"navigation": {"groups": [{"hidden": true, "pages": ["a"]}]}}'}),
        ("a.draft.mdx", {"a.draft.mdx": "Soon.", ".mintignore": "*.draft.mdx"}),
        ("a.pdf", {"a.pdf": b"%PDF-1.4 damaged"}),
        ("a.docx", {"a.docx": b"not a zip"}),
        ("a.numbers", {"a.numbers": b"\0"}),
    ],
)
def test_what_is_not_published_or_not_readable_is_skipped_and_named(centre_of, path, files):
    centre = centre_of(files | {"docs/open.md": "---\ndraft: false\n---\nOpen."})
    assert (len(centre), centre.article(path, for_staff=True)) == (1, None)
    assert path in centre.skipped


def test_check_names_what_it_skips_and_what_is_internal(desk, cli):
    for path in ["help/prices.xlsx", "help/internal/margins.md", *(f"help/{number}.png" for number in range(30))]:
        desk.write(path, "x")
    ran = cli("check")
    assert ran.code == 0
    assert "prices.xlsx" in ran.out and "internal/margins.md" in ran.out and "30 pictures" in ran.out


@pytest.mark.parametrize(
    "files",
    [
        {"d/a.md": "import P from '@site/docs/p.mdx';\n\n<P town=\"Hull\" />", "p.mdx": "Post to {props.town}."},
        {"d/a.md": '<Snippet file="p.mdx" />', "snippets/p.mdx": "Post to Hull."},
        {"d/a.md": "import { town } from '/v.mdx'\n\nPost to {town}.", "v.mdx": "export const town = 'Hull';"},
        {"d/a.md": '{% include p.html town="Hull" %}', "_includes/p.html": "<p>Post to {{ include.town }}.</p>"},
        {"d/a.md": "---\nverb: Post\n---\n{{ page.verb }} to {{ site.town }}.", "_config.yml": "town: Hull"},
        {"d/a.md": '--8<-- "p.md:uk"', "p.md": "No.\n<!-- --8<-- [start:uk] -->\nPost to Hull.\n--8<-- [end:uk]\n"},
        {"d/a.md": '--8<-- "p.md"', "p.md": 'Post to Hull.\n\n--8<-- "p.md"'},
    ],
)
def test_an_article_has_what_it_includes(centre_of, files):
    centre = centre_of(files)
    assert (len(centre), centre.article("d/a.md").text) == (1, "Post to Hull.")


def test_an_include_reaches_neither_outside_nor_an_internal_file(centre_of):
    files = {
        "a.md": 'Hi.\n\n--8<-- "../own.md"\n--8<-- "internal/x.md"',
        "../own.md": "Ours.",
        "internal/x.md": "Ours.",
    }
    centre = centre_of(files)
    assert centre.article("a.md").text == "Hi."
    assert "a.md includes it" in centre.skipped["../own.md"]


def test_includes_that_multiply_are_refused(centre_of):
    files = {f"_{level}.md": f'--8<-- "_{level + 1}.md"\n' * 50 for level in range(5)}
    with pytest.raises(BadInput, match=r"a\.md cannot be read: it includes more than"):
        centre_of(files | {"a.md": '--8<-- "_0.md"'}).warm()


@pytest.mark.parametrize(
    ("current", "old"),
    [
        ("docs/trial.md", "versioned_docs/version-2.0/trial.md"),
        ("v10/trial.md", "v9/trial.md"),
        ("trial.md", "Archive/trials.md"),
    ],
)
def test_an_archived_article_comes_after_the_current_one(centre_of, current, old):
    trial = "# Free trial\nThe free trial lasts a month."
    centre = centre_of({current: f"{trial} Invite your whole team, and add no card.", old: trial})
    assert [passage.path for passage in centre.search("how long is the free trial").passages] == [current, old]


def pdf(line):
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def table(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    page = writer.add_blank_page(300, 300)
    font = table(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = table(Font=table(F=font))
    content = ContentStream(None, None)
    content.set_data(f"BT /F 12 Tf 10 100 Td ({line}) Tj ET".encode())
    page.replace_contents(content)
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def word(body):
    file = io.BytesIO()
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {names}><w:body>{body}</w:body></w:document>")
    return file.getvalue()


def test_pdf_and_word_files_are_read_but_not_their_hidden_text(centre_of):
    body = (
        '<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Repairs</w:t></w:r></w:p>'
        "<w:p><w:r><w:t>They take a week.</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>Or two.</w:t></w:r></w:p>"
    )
    centre = centre_of({"Warranty.PDF": pdf("It lasts two years."), "b.docx": word(body), "scan.pdf": pdf("")})
    assert centre.search("warranty").passages[0].text == "It lasts two years."
    assert centre.article("b.docx").text == "# Repairs\n\nThey take a week."
    assert "scan" in centre.skipped["scan.pdf"]


@pytest.mark.parametrize("path", ["internal/goodwill.md", "goodwill.md"])
def test_an_internal_article_is_for_suggestions_and_never_for_customers(desk, model, request, path):
    mark = "" if "/" in path else "---\ninternal: true\n---\n"
    desk.write(f"help/{path}", f"{mark}# Goodwill vouchers\n\nOffer a goodwill voucher after a second failure.")
    desk.set('default_agent = "tech"')
    http = request.getfixturevalue("http")
    search = calls("search_help_center", {"query": "goodwill vouchers"})
    model.script(search, says("No."), search, says("Here is a voucher."))
    http.post("/v1/threads/t/chat", json={"text": "Any voucher?"})
    assert "second failure" not in http.get("/v1/threads/t/steps").text
    token = bearer(http.post("/v1/threads/t/token").json()["token"])
    assert http.get(f"/v1/articles/{path}", headers=token).status_code == 404
    assert http.get(f"/v1/articles/{path}").status_code == 200

    assert http.post("/v1/threads/t/suggestion").json()["text"] == "Here is a voucher."
    found = json.loads(model.seen[-1]["messages"][-1]["content"])["passages"][0]
    assert (found["path"], found["internal"]) == (path, True)
