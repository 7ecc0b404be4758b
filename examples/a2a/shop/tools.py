"""Sample data, in place of a shop's own systems."""


def list_teas() -> list[dict[str, str]]:
    """List the teas that the shop sells, with their prices."""
    return [{"tea": "Assam", "price": "4.50 EUR"}, {"tea": "Sencha", "price": "6.00 EUR"}]
