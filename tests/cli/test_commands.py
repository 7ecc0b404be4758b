import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.model import calls, says


def test_a_conversation_shows_speakers_handoffs_and_sources(desk, model):
    model.script(calls("transfer_to_tech"), calls("search_help_center", {"query": "E_SCALE_42"}), says("Use vinegar."))
    command = [sys.executable, "-m", "deskgraph", "chat"]
    printed = subprocess.run(command, input="E_SCALE_42\n\nThanks\n", capture_output=True, text=True, check=True).stdout
    assert "billing hands over to tech\n\ntech\nUse vinegar.\n  Source: Descaling (descaling.md)" in printed
    assert printed.count("Use vinegar.") == 1 and printed.endswith("Is there more?\n")


def test_customers_words_cannot_drive_the_terminal(desk, model, cli):
    model.script(calls("transfer_to_human"))
    cli("chat", "--thread", "t", "\x1b[2J[bold]x[/oops] \x9b")
    for command in (["inbox"], ["threads"], ["replay", "t"], ["export", "t"]):
        printed = cli(*command).out
        assert "[bold]x[/oops]" in printed and "\x1b" not in printed and "\x9b" not in printed


def test_a_new_desk_passes_its_check_and_init_overwrites_nothing(cli):
    assert cli("init", "mine").code == 0 and "is in order" in cli("check", "--desk", "mine").out
    assert "exists already" in cli("init", "mine").err


def test_help_imports_nothing_slow():
    code = "import sys, deskgraph.cli.main; print({'langgraph', 'pydantic', 'rich', 'asyncio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"LLM_API_KEY": "k"}, "LLM_API_KEY is set, but LLM_MODEL is not"),
        ({"LLM_MODEL": "m"}, "neither LLM_API_KEY nor LLM_BASE_URL"),
        ({"LLM_MODEL": "m", "LLM_BASE_URL": "localhost:1"}, "LLM_BASE_URL must be an address"),
        ({"LLM_MODEL": "m", "LLM_API_KEY": "k", "LLM_EXTRA_BODY": "[]"}, "must be a JSON object"),
        ({"DESKGRAPH_DB": "desk/desk.toml"}, "cannot be used as the database (file is not a database)"),
        ({"DESKGRAPH_DB": "desk/desk.toml/x.db"}, "cannot be used as the database"),
        ({"DESKGRAPH_DB": "mysql://user:secret@host"}, "not mysql://."),
    ],
)
def test_a_bad_setting_gets_one_sentence(desk, cli, variables, cause):
    os.environ.update(variables)
    result = cli("chat", "Hello")
    assert result.code == 2 and cause in result.err and result.err.count("\n") == 1


def test_serve_names_a_port_in_use_and_will_not_face_the_network_without_a_key(desk, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in cli("serve", "--port", taken.getsockname()[1]).err
    assert "set DESKGRAPH_API_KEY" in cli("serve", "--host", "0.0.0.0").err


def test_a_forgotten_desk_flag_does_not_put_the_sample_to_work_on_a_real_thread(desk, model, cli):
    cli("chat", "--thread", "t", "Hello")
    del os.environ["DESKGRAPH_DESK"]
    for command in (["approve", "t", "any"], ["chat", "--thread", "t", "Hi"], ["replay", "t", "--verify"]):
        assert "belongs to the desk 'Kettle & Co'" in cli(*command).err
    assert cli("replay", "t").code == 0


def test_a_reading_command_makes_no_database(desk, cli):
    assert '"t-9"' in cli("replay", "t-9").err and not Path(os.environ["DESKGRAPH_DB"]).exists()


def test_a_database_from_a_later_version_is_refused(desk, model, cli):
    cli("chat", "Hello")
    with closing(sqlite3.connect(os.environ["DESKGRAPH_DB"])) as database, database:
        database.execute("INSERT INTO migrations VALUES (999)")
    assert "format 999" in cli("threads").err


def test_a_backup_is_a_working_database(desk, model, cli):
    cli("chat", "--thread", "t", "Remember me")
    assert cli("backup", "copy.db").code == 0 and cli("backup", "copy.db").code == 2
    os.environ["DESKGRAPH_DB"] = "copy.db"
    assert json.loads(cli("chat", "--json", "--thread", "t", "Again").out)["status"] == "open"
    assert "Remember me" in model.seen[-1].text and "Remember me" in cli("threads", "--text", "remember").out


def test_a_dotenv_is_read_as_windows_saves_it_and_the_environment_wins(desk, model, cli):
    del os.environ["LLM_MODEL"]
    Path(".env").write_text('# mine\r\n\r\nllm_model = "from-file"\r\nLLM_API_KEY=other\r\n', encoding="utf-16")
    cli("chat", "Hello")
    assert (model.seen[0]["model"], model.seen[0].key) == ("from-file", "Bearer model-key")
    Path(".env").write_text("A=1\n\nnot a setting\n")
    assert ".env, line 3" in cli("check").err
