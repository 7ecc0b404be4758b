"""Gives the test desk's `add_credit` a check, a confirmation and a threshold."""

from deskgraph.replay import rerun

from support.model import calls

RULES = '''

def may_credit(amount: float) -> str:
    """A file `fee` beside the desk changes the summary, and `frozen` refuses the call."""
    if amount > 1000 or (HERE / "frozen").exists():
        raise ValueError("That cannot be credited.")
    fee = (HERE / "fee").read_text() if (HERE / "fee").exists() else ""
    return f"Credit {amount:.2f}{fee}"


def is_large(amount: float) -> bool:
    if amount == 13:
        raise ConnectionError("The limits service is down.")
    return amount > 100
'''


def add_functions(desk, source):
    desk.write("tools.py", (desk.path / "tools.py").read_text() + source)


def give_rules(desk, table='check = "may_credit"\nconfirm = true\napproval = "is_large"'):
    add_functions(desk, RULES)
    desk.edit("desk.toml", "[tools.add_credit]\n", f"[tools.add_credit]\n{table}\n")


async def ask_for_credit(service, model, amount, thread="t"):
    model.script(calls("add_credit", {"amount": amount}))
    return await service.chat(thread, f"Credit me {amount}", customer_id="K1")


def credited(desk):
    return [call["amount"] for call in desk.ran("add_credit")]


async def verifies(service, thread="t"):
    report = await rerun.verify(service, thread)
    assert report.turns and not report.differences
    return True
