"""What MCP allows and models do not: dots in a tool's name, and images for a model that cannot see."""

import mcp_types
import pytest

from deskgraph.core.errors import BadInput
from deskgraph.tools.mcp.tools import as_tool

from support.model import calls, fails, says


def offer(service, name):
    """Give the desk a server's tool that returns an image, with no server behind it."""

    async def call_server(called, args):
        image = mcp_types.ImageContent(type="image", data="AAAA", mime_type="image/png")
        return mcp_types.CallToolResult(content=[mcp_types.TextContent(type="text", text=called), image])

    listed = mcp_types.Tool(name=name, input_schema={"type": "object"})
    service.runtime.toolbox.toolsets[-1].add([as_tool(listed, call_server, str)])


def list_tools(desk, *names):
    definitions = "".join(f"\nglobals()[{name!r}] = list_prices" for name in names)
    desk.write("tools.py", (desk.path / "tools.py").read_text() + definitions)
    desk.edit("agents/billing.md", "tools: [", f"tools: [{', '.join(names)}, ")


@pytest.mark.parametrize("name", ["labels.print", "warehouse." * 10])
async def test_a_model_calls_such_a_tool_by_a_name_that_it_may_use(start, desk, model, name):
    list_tools(desk, name)
    service = await start()
    offer(service, name)
    model.then = lambda request: says("Done.") if request.results else calls(next(iter(request.tools)))
    await service.chat("t", "Print it")
    shown = next(iter(model.seen[0].tools))
    assert "." not in shown and len(shown) <= 64 and shown in model.seen[1].text
    assert model.seen[1].results[0].startswith(name)


async def test_two_names_that_would_look_alike_are_refused(start, desk):
    list_tools(desk, "labels.print", "labels_print")
    with pytest.raises(BadInput, match="under one name"):
        await start()


@pytest.mark.parametrize("refusal", [fails(400, "unknown variant `image_url`"), fails(500, "no image input")])
async def test_a_model_that_refuses_an_image_gets_the_text_alone(start, desk, model, refusal):
    list_tools(desk, "label")
    service = await start()
    offer(service, "label")
    model.script(calls("label"), refusal, says("Printed."))
    assert (await service.chat("t", "Print it")).text == "Printed."
    assert ["image_url" in request.text for request in model.seen] == [False, True, False]
