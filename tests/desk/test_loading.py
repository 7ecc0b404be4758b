import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deskgraph.core.csv_files import read_csv
from deskgraph.core.errors import BadInput
from deskgraph.desk.load import load_desk


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("desk.toml", "on_model_failure", "on_model_fail", ["line 3", 'Did you mean "on_model_failure"']),
        ("desk.toml", '"billing"', '"biling"', ["line 2", 'Did you mean "billing"']),
        ("desk.toml", "[tools.refund]", "[tools.refnd]", ["line 6", 'Did you mean "refund"']),
        ("desk.toml", "approval =", "aproval =", ["line 7", 'Did you mean "approval"']),
        ("desk.toml", '"human"', "human", ["not valid TOML", "line 3"]),
        ("agents/tech.md", "diagnose", "diagnos", ["line 3", 'Did you mean "diagnose"']),
        ("agents/tech.md", "tools:", "handoffs: [sales]\ntools:", ["line 3", '"sales"']),
        ("agents/tech.md", "Faults,", "Faults: all,", ["line 2", "quotes"]),
        ("agents/tech.md", "---\nd", "d", ["line 1", "must start with"]),
        ("tools.py", "import time", "import time(", ["line 4"]),
        ("tools.py", "import time", "import no_such_module", ["line 4", "no_such_module"]),
    ],
)
def test_a_mistake_names_its_file_its_line_and_the_likely_fix(desk, file, old, new, said):
    desk.edit(file, old, new)
    with pytest.raises(BadInput) as raised:
        load_desk(desk.path)
    assert all(part in str(raised.value) for part in [file, *said]), raised.value


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("utf-8-sig", "退款 café"),
        ("utf-16", "退款 café"),
        ("utf-16-le", "退款"),
        ("gbk", "我要退款"),
        ("cp1252", "café “déjà”"),
    ],
)
def test_a_desk_reads_the_same_however_its_files_were_saved(desk, encoding, words):
    desk.edit("agents/tech.md", "You look", f"{words}. You look")
    desk.write("examples.csv", f"text,team\n{words},tech\n")
    clean = load_desk(desk.path)
    for name in ("desk.toml", "agents/tech.md", "examples.csv"):
        path = desk.path / name
        path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    saved = load_desk(desk.path)
    assert (saved.agents, saved.examples, saved.version) == (clean.agents, clean.examples, clean.version)


def test_settings_pasted_from_a_web_page_read_the_same(desk):
    clean = load_desk(desk.path)
    desk.edit("desk.toml", " = ", "\u00a0=\u00a0")
    desk.edit("agents/tech.md", ": ", ":\u00a0")
    assert (load_desk(desk.path).settings, load_desk(desk.path).agents) == (clean.settings, clean.agents)


def test_examples_read_as_a_spreadsheet_saves_them(desk):
    desk.write("Examples.CSV", 'Past messages;;\n;;\nTeam;Note; TEXT\nTech;;"It leaks; badly"\n;;\nHUMAN;;Lawyer\n')
    assert [(e.text, e.team) for e in load_desk(desk.path).examples] == [
        ("It leaks; badly", "tech"),
        ("Lawyer", "human"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("text,team\nHi,tehc\n", 'line 2: the team "tehc"'),
        ("text,team\nHi, there,tech\n", "line 2: more cells than columns"),
        ('text,team\n"Hi,tech\nBye,tech\n', "line 2: a quotation mark"),
        ("message,agent\nHi,tech\n", "no header row"),
    ],
)
def test_examples_that_cannot_be_read_are_not_guessed_at(desk, text, cause):
    desk.write("examples.csv", text)
    with pytest.raises(BadInput, match=cause):
        load_desk(desk.path)


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab ,;\t"\n', min_size=1).filter(str.strip), min_size=1), st.sampled_from(",;\t"))
def test_any_quoted_cell_comes_back_as_it_was(tmp_path, texts, separator):
    rows = ['"{}"{}x'.format(text.replace('"', '""'), separator) for text in texts]
    (path := tmp_path / "rows.csv").write_text("\n".join([f"text{separator}team", *rows]))
    assert [row.cells["text"] for row in read_csv(path, ["text", "team"])] == [text.strip() for text in texts]
