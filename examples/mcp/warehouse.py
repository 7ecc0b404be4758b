"""An MCP server with sample data, in place of your warehouse's."""

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

PARCELS = {"C001": {"P-1": "delivered", "P-2": "lost"}}
server = MCPServer("warehouse")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_parcels(customer_id: str) -> dict[str, str]:
    """List the customer's parcels, and where each is."""
    return PARCELS.get(customer_id, {})


@server.tool()
def resend_parcel(customer_id: str, parcel_id: str) -> str:
    """Send a lost parcel again."""
    if PARCELS.get(customer_id, {}).get(parcel_id) != "lost":
        raise ToolError(f"{parcel_id} is not a lost parcel of this customer.")
    PARCELS[customer_id][parcel_id] = "sent again"
    return f"{parcel_id} is on its way again."


if __name__ == "__main__":
    server.run()
