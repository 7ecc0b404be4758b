"""Puts the customer's pictures into a request, on a desk whose model can see."""

import base64

from deskgraph.agents.history import Entry, is_customers
from deskgraph.graphs.track import Track

MOST_PICTURES = 5  # Each is paid for again with every request, so only the latest are sent.


async def with_pictures(history: list[Entry], track: Track) -> list[Entry]:
    """Return the history with its latest pictures in it, or as it is if the model is not to see them."""
    read_pictures = track.context.read_pictures
    if not (track.resources.settings.vision and track.resources.models.endpoints and read_pictures):
        return history
    wanted = [picture for entry in history if is_customers(entry) for picture in entry.get("pictures", [])]
    if not wanted:
        return history
    jpegs = await read_pictures(wanted[-MOST_PICTURES:])
    urls = {picture: f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" for picture, jpeg in jpegs.items()}
    return [
        {**entry, "shown": [urls[picture] for picture in entry["pictures"] if picture in urls]}
        if "pictures" in entry
        else entry
        for entry in history
    ]
