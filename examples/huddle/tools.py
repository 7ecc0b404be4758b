"""Sample data, in place of a shop's own systems."""


def list_known_faults() -> list[dict[str, str]]:
    """List the products with a known fault."""
    return [{"product": "Fellwalker boots", "fault": "the sole comes loose within two months"}]
