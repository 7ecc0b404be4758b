"""Tools from real MCP servers, through the real service."""

import asyncio
import json
import logging
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from deskgraph import Service
from deskgraph.core.errors import BadInput

from support.model import Line, calls, says
from support.running import free_port, until, wait_until

ROOT = Path(__file__).parents[3]
SERVER = str(ROOT / "tests/support/mcp_server.py")
TOOLS = "parcels, resend, voucher, about, fail, hang, label"
SECRET = "s3cret-shop-token"
BY_COMMAND = f'[mcp.shop]\ncommand = {json.dumps(["python", SERVER])}\nenv = {{ TOKEN = "${{SHOP_TOKEN}}" }}'


@pytest.fixture(autouse=True)
def shop(desk, tmp_path):
    os.environ.update(SHOP_TOKEN=SECRET, XDG_CACHE_HOME=str(tmp_path / "cache"))
    desk.edit("agents/billing.md", "tools: [", f"tools: [{TOOLS}, ")


class HttpServer:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        headers = 'headers = { Authorization = "Bearer ${SHOP_TOKEN}" }'
        self.table = f'[mcp.shop]\nurl = "http://127.0.0.1:{self.port}/mcp?key=${{SHOP_TOKEN}}"\n{headers}'

    def start(self, *options):
        command = [sys.executable, SERVER, str(self.port), *options]
        self.process = subprocess.Popen(command, cwd=self.folder, env={"TOKEN": SECRET})
        wait_until(self._listens, 60)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@pytest.fixture
def remote(desk):
    server = HttpServer(desk.path)
    yield server
    server.stop()


@pytest.fixture(params=["stdio", "http", "http with sessions"])
def any_server(request, desk, remote):
    if request.param != "stdio":
        remote.start(*request.param.split()[2:])
    desk.set(BY_COMMAND if request.param == "stdio" else remote.table)


async def use(service, model, tool, args=None, thread="t"):
    """What the model is told when it makes this call."""
    model.script(calls(tool, args), says("Done."))
    await service.chat(thread, "Please.", customer_id="K1")
    return model.seen[-1].results[-1]


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_a_servers_tools_obey_identity_allow_lists_and_approvals(any_server, desk, model):
    desk.set("[tools.resend]\napproval = true")
    async with Service() as service:
        assert await use(service, model, "parcels", {"customer_id": "K2"}) == "K1 has one parcel."
        assert model.seen[-1].tools["parcels"]["properties"] == {}
        assert "no parameter" in await use(service, model, "parcels", {"customerId": "K2"})
        assert "parcels" not in service.runtime.toolbox.offered(service.desk.agents["tech"], "K1")
        await service.chat("anonymous", "Hello.")
        assert "parcels" not in model.seen[-1].tools

        model.script(calls("resend", {"parcel": "7"}), says("It is on its way."))
        assert (await service.chat("t", "Send it again.")).status == "approval"
        approval = (await service.summary("t")).approval
        assert approval.args == {"customer_id": "K1", "parcel": 7, "express": False}
        assert desk.ran("resend") == []
        assert (await service.decide("t", approval.id, "ana", True)).text == "It is on its way."
    assert desk.ran("resend") == [{"customer": "K1", "parcel": 7}]


async def test_death_in_a_write_calls_a_person_and_the_server_is_reconnected(any_server, remote, desk, model):
    async with Service() as service:
        desk.write("die-once", "")
        model.script(calls("resend", {"parcel": 7}))
        await service.chat("lost", "Send it again.", customer_id="K1")
        assert (await service.summary("lost")).escalation.reason == "uncertain_write"
        if remote.process:
            remote.stop()
            assert "cannot be reached" in await use(service, model, "resend", {"parcel": 8})
            assert (await service.summary("t")).status == "open"
            remote.start(*remote.process.args[3:])
        assert await use(service, model, "parcels") == "K1 has one parcel."
    assert len(desk.ran("resend")) == 1


async def test_a_replay_knows_the_tools_and_runs_none(desk, model, cli):
    desk.set(BY_COMMAND)
    async with Service() as service:
        await use(service, model, "parcels")
        await use(service, model, "resend", {"parcel": "7"})
    assert (await asyncio.to_thread(cli, "replay", "t", "--verify")).code == 0
    desk.write("down", "")
    assert (await asyncio.to_thread(cli, "replay", "t", "--verify")).code == 0
    assert len(desk.ran("parcels")) == len(desk.ran("resend")) == 1


async def test_a_restart_that_loses_the_session_costs_no_call(remote, desk, model):
    remote.start("sessions")
    desk.set(remote.table)
    async with Service() as service:
        remote.stop()
        remote.start("sessions")
        assert await use(service, model, "resend", {"parcel": 7}) == "Sent again."
    assert len(desk.ran("resend")) == 1


async def test_a_write_takes_effect_once_and_one_with_a_key_outlives_its_server(desk, model):
    desk.set(BY_COMMAND)
    async with Service() as service:
        model.script(calls("resend", {"parcel": 7}), calls("resend", {"parcel": 7.0, "express": False}), says("Done."))
        await service.chat("t", "Send it again.", customer_id="K1")
        assert len(desk.ran("resend")) == 1
        desk.write("die-once", "")
        assert await use(service, model, "voucher", {"amount": 5}) == "Given."
    first, second = desk.ran("voucher")
    assert first == second


async def test_a_server_that_died_while_idle_is_started_again_and_none_outlives_the_desk(desk, model):
    desk.set(BY_COMMAND)
    service = await asyncio.create_task(Service().__aenter__())
    first = json.loads(await use(service, model, "about"))["pid"]
    os.kill(first, signal.SIGKILL)
    await until(lambda: not is_running(first))
    assert await use(service, model, "resend", {"parcel": 7}) == "Sent again."
    second = json.loads(await use(service, model, "about"))["pid"]
    await asyncio.create_task(service.__aexit__())
    assert not is_running(second)


@pytest.mark.slow
async def test_a_call_that_hangs_blocks_no_other_and_a_hung_server_is_replaced(desk, model):
    desk.set("tool_timeout = 2", BY_COMMAND + "\nconnect_timeout = 10")
    async with Service() as service:
        model.script(Line(calls=(("hang", {}), ("about", {}))), says("Done."))
        await service.chat("t", "Please.")
        late, about = model.seen[-1].results
        assert "no answer within 2 seconds" in late
        assert "no answer" in await use(service, model, "hang", {"whole_server": True})
        assert "49.9" in await use(service, model, "list_prices")
        await until(lambda: not is_running(json.loads(about)["pid"]), 40)

        async def works():
            return await use(service, model, "parcels") == "K1 has one parcel."

        await until(works, 40)


async def test_secrets_reach_their_server_and_nothing_else(any_server, desk, model, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    async with Service() as service:
        env = json.loads(await use(service, model, "about"))["env"]
        assert env["TOKEN"] == "${SHOP_TOKEN}"
        assert not {"LLM_API_KEY", "SHOP_TOKEN", "DESKGRAPH_DB"} & env.keys()
        assert "the token ${SHOP_TOKEN} has expired" in await use(service, model, "fail")
        assert SECRET not in repr(await service.steps("t"))
    assert SECRET not in caplog.text + repr([vars(record) for record in caplog.records])


async def test_an_image_reaches_the_model_and_only_a_stated_setting_makes_a_write_a_read(desk, model):
    desk.set(BY_COMMAND, "[tools.resend]\nwrites = false", "[tools.voucher]\nidentifies = false")
    async with Service() as service:
        await use(service, model, "label")
        assert model.seen[-1].last[1]["image_url"]["url"] == "data:image/png;base64,cGljdHVyZQ=="
        tools = service.runtime.toolbox.tools
        assert [tools[name].writes for name in ("parcels", "resend", "voucher")] == [False, False, True]


async def test_a_desk_starts_while_a_server_is_down_and_remembers_its_tools(desk, model, caplog):
    desk.set(BY_COMMAND)
    desk.write("down", "")
    async with Service() as service:
        assert "Starting without an MCP server" in caplog.text
        assert "server is down" in await use(service, model, "parcels")
        (desk.path / "down").unlink()
        await until(lambda: service.runtime.toolbox.tools["parcels"].takes_customer, 40)
        assert await use(service, model, "parcels") == "K1 has one parcel."
    desk.write("down", "")
    async with Service() as service:
        assert "cannot be reached" in await use(service, model, "resend", {"parcel": 7})
        assert "parcel" in model.seen[-1].tools["resend"]["properties"]
        assert (await service.summary("t")).status == "open"


async def test_a_start_that_is_cancelled_leaves_no_process(desk):
    silent = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    desk.set(f"[mcp.shop]\ncommand = {json.dumps(['python', '-c', silent])}")
    starting = asyncio.create_task(Service().__aenter__())
    pid = await until(lambda: (desk.path / "pid").exists() and (desk.path / "pid").read_text())
    starting.cancel()
    await asyncio.wait([starting])
    assert not is_running(int(pid))


async def test_a_name_that_nobody_offers_or_two_do_stops_the_start(remote, desk):
    remote.start()
    desk.set(remote.table)
    desk.edit("agents/billing.md", "parcels", "parcles")
    with pytest.raises(BadInput, match=r'billing.md lists the tool "parcles", which neither.*Did you mean "parcels"'):
        await Service().__aenter__()
    desk.edit("agents/billing.md", "parcles", "parcels")
    desk.edit("tools.py", "def file_bug", 'def parcels():\n    """Ours."""\n\n\ndef file_bug')
    with pytest.raises(BadInput, match=r'"parcels", which both tools.py and \[mcp.shop\] offer'):
        await Service().__aenter__()


@pytest.mark.parametrize(
    ("table", "error"),
    [
        (BY_COMMAND, 'last printed "cannot sign in with ${SHOP_TOKEN}"'),
        (BY_COMMAND.replace("SHOP_TOKEN", "UNSET"), "[mcp.shop] in desk.toml needs the variable UNSET"),
        ('[mcp.shop]\ncommand = "no-such-program --flag"', 'there is no program "no-such-program"'),
        ('[mcp.shop]\nurl = "localhost/mcp"', '"url" must be an address'),
        ("[mcp.shop]", 'either a "command" or a "url"'),
    ],
)
def test_check_names_what_is_wrong_with_a_server(desk, cli, table, error):
    desk.set(table)
    desk.write("down", "")
    ran = cli("check")
    assert ran.code == 2
    assert error in " ".join(ran.err.split())


def test_check_says_when_a_token_is_refused(remote, desk, cli):
    remote.start()
    desk.set(remote.table)
    os.environ["SHOP_TOKEN"] = "another-token"
    assert "401 Unauthorized" in " ".join(cli("check").err.split())


@pytest.mark.parametrize(
    ("extra", "package", "table"),
    [("mcp", "mcp", BY_COMMAND), ("browser", "playwright", '[browser]\nhosts = ["localhost"]')],
)
def test_an_extra_is_imported_only_when_asked_for_and_named_when_missing(desk, extra, package, table):
    code = (
        f"import sys; sys.modules['{package}'] = None; from deskgraph.cli.main import main; sys.exit(main(['check']))"
    )
    desk.edit("agents/billing.md", f"{TOOLS}, ", "")
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
    desk.set(table)
    assert (
        f'pip install ".[{extra}]"' in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr.decode()
    )


async def test_the_example_resends_a_lost_parcel(model):
    model.script(calls("list_parcels"), calls("resend_parcel", {"parcel_id": "P-2"}), says("It is on its way."))
    async with Service(ROOT / "examples/mcp") as service:
        await service.chat("t", "My parcel never came.", customer_id="C001")
        await service.decide("t", (await service.summary("t")).approval.id, "ana", True)
    assert "lost" in model.seen[-1].results[0]
    assert model.seen[-1].results[1] == "P-2 is on its way again."
