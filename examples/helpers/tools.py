"""A made-up lease, long enough that it should not stay in the conversation."""


def read_lease() -> str:
    """Read the tenant's lease."""
    clauses = [f"{number}. The tenant keeps room {number} clean and in good repair." for number in range(1, 121)]
    clauses[86] = "87. The tenant may keep one cat, and no other animal."
    return "\n".join(clauses)


def list_payments() -> list[str]:
    """List the months whose rent has been paid."""
    return ["January", "February"]
