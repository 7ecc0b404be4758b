"""The desk's rules for its tools: which ones write or need a yes, and which ones a thread may use."""

from dataclasses import replace

from deskgraph.core.errors import BadInput
from deskgraph.core.vocabulary import Json
from deskgraph.desk.definition import DELEGATE, WRITE_NOTE
from deskgraph.desk.settings import Settings
from deskgraph.tools.tool import Tool, ToolError


def with_rules(tool: Tool, settings: Settings) -> Tool:
    """Apply the tool's `[tools.NAME]` table. A tool that the agent loop carries out itself has no rules."""
    table = settings.tools.get(tool.name)
    if not (table and tool.run):
        return tool
    writes = tool.writes if table.writes is None else table.writes
    return replace(
        tool,
        writes=writes or tool.approval or table.may_wait,
        confirm=table.confirm,
        approval=tool.approval or table.approval is True,
        rules=table.rule_names,
        cache=table.cache,
        identifies=table.identifies,
    )


def refuse_unusable_rules(tool: Tool, settings: Settings) -> None:
    """Raise `BadInput` for rules on a tool that the agent loop carries out itself, since they would have no effect."""
    table = settings.tools.get(tool.name)
    if tool.run or not table:
        return
    # The first release took `approval = true` on these two without a word, so such a desk must still start.
    needs_approval = table.approval and tool.name not in (DELEGATE, WRITE_NOTE)
    if table.rule_names or table.confirm or table.cache or needs_approval:
        raise BadInput(f"desk.toml: [tools.{tool.name}] is about a built-in tool that takes no rules. Remove it.")


def suits_customer(tool: Tool, customer_id: str | None, settings: Settings) -> bool:
    """Say whether the tool may be offered on a thread with this customer, or with none."""
    if customer_id is not None:
        return not tool.identifies
    if tool.needs_sign_in:
        return False
    if settings.identity == "signed_in":
        return not (tool.identifies or tool.takes_customer)
    return True


def refuse_claimed_customer(tool: Tool, args: Json, customer_id: str | None, settings: Settings) -> None:
    """Raise `ToolError` if the arguments name a customer where one must sign in, and nobody has.

    A tool that declares the customer's id is not offered on such a thread, but a free-form dict can still carry one.
    """
    if customer_id is None and settings.identity == "signed_in" and list(tool.customer_fields.named_in(args)):
        raise ToolError("The arguments name a customer, but nobody has signed in, so the tool was not run.")
