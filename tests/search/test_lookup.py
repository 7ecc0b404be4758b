import json

import pytest


@pytest.fixture
def run(cli, centre_of, tmp_path):
    centre_of({"a/export.md": "# Exports\nReports export as CSV."})
    (tmp_path / "desk.toml").write_text('name = "Test"\ndefault_agent = "billing"\nembedding_model = ""')
    (tmp_path / "agents").mkdir()
    for name, description in {"billing": "Invoices and refunds.", "tech": "Errors and exports."}.items():
        (tmp_path / f"agents/{name}.md").write_text(f"---\ndescription: {description}\n---\nHelp.")

    def run(command, rows):
        (tmp_path / "questions.csv").write_text(rows)
        return cli(command, "--desk", tmp_path, tmp_path / "questions.csv")

    return run


def test_route_prints_a_team_for_each_row(run):
    lines = [json.loads(line) for line in run("route", "Id;Text\n1;export a report\n2;a refund\n").out.splitlines()]
    assert [line["team"] for line in lines] == ["tech", "billing"]
    assert all(0 < line["confidence"] <= 1 for line in lines)


def test_search_prints_the_articles_for_each_row(run):
    lines = [json.loads(line) for line in run("search", "text\nexport a report\nzebras\n").out.splitlines()]
    assert lines == [{"paths": ["a/export.md"], "answerable": True}, {"paths": [], "answerable": False}]


def test_a_file_without_a_text_column_is_refused(run):
    ran = run("route", "question\nhello\n")
    assert (ran.code, ran.out) == (2, "")
    assert 'no header row that names "text"' in ran.err
