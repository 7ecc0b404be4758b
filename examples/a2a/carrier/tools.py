"""Sample data, in place of a carrier's own systems."""


def track_parcel(parcel_id: str) -> dict[str, str]:
    """Say where a parcel is, and when it will be delivered."""
    return {"parcel": parcel_id, "place": "the depot in Leeds", "expected": "Thursday"}
