from deskgraph.tools.functions import as_tool
from deskgraph.tools.toolset import Toolset

from support.model import calls, says


async def test_a_tool_that_a_toolset_changes_in_mid_turn_is_offered_at_the_next_step(service, model):
    def list_prices(currency: str) -> str:
        """List the prices in one currency."""
        return currency

    toolset = Toolset(service.desk.settings)
    service.runtime.toolbox.toolsets.append(toolset)

    def play(request):
        toolset.add([as_tool("list_prices", list_prices)])
        return says("Done.") if request.results else calls("search_help_center", {"query": "prices"})

    model.then = play
    await service.chat("t", "Prices?")
    assert [set(request.tools["list_prices"]["properties"]) for request in model.seen] == [set(), {"currency"}]


async def test_the_desks_rules_apply_to_any_toolsets_tools(service):
    def refund(order_id: str) -> str:
        """Refund an order."""

    tool = Toolset(service.desk.settings, [as_tool("refund", refund)]).tools["refund"]
    assert tool.approval and tool.writes
