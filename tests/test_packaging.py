import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import deskgraph
from deskgraph.cli.main import parser
from deskgraph.core.steps import KINDS
from deskgraph.desk.channels import installed_channels
from deskgraph.desk.settings import Settings

ROOT = Path(__file__).parent.parent
FOLDERS = ["agents", "api", "checkpoints", "graphs", "tools"]


def test_the_wheel_holds_every_file_under_one_name_even_from_a_clone_without_links(tmp_path):
    clone, litter = tmp_path / "clone", shutil.ignore_patterns("__pycache__")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, clone / folder, ignore=litter)
    shutil.copytree(ROOT / "deskgraph", clone / "deskgraph", symlinks=True, ignore=litter)
    for folder in FOLDERS:
        (clone / "deskgraph" / folder).unlink()
    wanted = {
        f"deskgraph/{path.relative_to(clone).as_posix().removeprefix('deskgraph/')}"
        for path in clone.rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, clone)

    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", clone], check=True, capture_output=True)
    with zipfile.ZipFile(next((clone / "dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted


def test_the_base_install_has_none_of_the_extras():
    base = " ".join(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert not re.search(r"postgres|psycopg|mcp|playwright|opentelemetry|langgraph-cli|torch", base)


def test_the_public_names_are_these():
    assert [getattr(deskgraph, name).__name__ for name in deskgraph.__all__] == deskgraph.__all__
    assert deskgraph.__all__ == ["Answer", "DeskgraphError", "Handoff", "Message", "Service", "Source", "create_app"]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("settings.md", [*Settings.model_fields, *installed_channels()]),
        ("formats.md", KINDS),
        ("commands.md", re.findall(r"^    (\w+) ", parser().format_help(), re.MULTILINE)),
    ],
)
def test_the_docs_name_every_setting_step_and_command(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert names and not [name for name in names if not re.search(rf"`\[*{name}\b", text)]


def test_every_link_in_the_docs_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                    page.name,
                    anchor,
                )
