"""Fills the columns and tables that a migration adds, from the steps that are stored already.

Like a migration, a fill is never edited once it is released. So it reads plain JSON, and uses none of today's classes.
"""

import json

from deskgraph.checkpoints.database import Tx

# The field that names the thread's next owner, in each kind of step that has one. After the others, it is a person.
_OWNER_FIELDS = {"open": "owner", "pause": "owner", "handoff": "to", "release": "to"}


def fill_format_5(tx: Tx) -> None:
    """Fill in each thread's customer key, the owner that a closed thread had, and the ratings."""
    customers = tx.rows("SELECT DISTINCT customer_id FROM threads WHERE customer_id IS NOT NULL")
    keys = [("".join(customer_id.casefold().split()), customer_id) for (customer_id,) in customers]
    tx.many("UPDATE threads SET customer_key = ? WHERE customer_id = ?", keys)

    last_moves = tx.rows(
        "SELECT id, kind, data FROM threads JOIN steps ON thread_id = id WHERE status = 'closed' AND steps.seq = ("
        " SELECT max(seq) FROM steps WHERE thread_id = id"
        " AND kind IN ('open', 'pause', 'handoff', 'release', 'escalation'))"
    )
    owners = [(json.loads(data).get(_OWNER_FIELDS.get(kind), "human"), name) for name, kind, data in last_moves]
    tx.many("UPDATE threads SET handled_by = ? WHERE id = ?", owners)

    ratings = {}
    select = "SELECT number, data FROM steps JOIN threads ON id = thread_id WHERE kind = 'rating' ORDER BY steps.seq"
    for number, data in tx.rows(select):
        step = json.loads(data)
        ratings[number, step["message"]] = step["rating"]
    tx.many("INSERT INTO ratings VALUES (?, ?, ?)", [(*key, rating) for key, rating in ratings.items()])
