"""Sample data, in place of a provider's own systems."""


def check_line() -> str:
    """Test the customer's line and router now."""
    return "The line is up, and the router answers."


def list_outages() -> list[dict[str, str]]:
    """List the network's outages in the last month."""
    return [{"town": "Leeds", "from": "3 March", "until": "5 March", "cause": "a cut cable"}]
