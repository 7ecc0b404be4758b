"""The order in which a dead process's turns are taken up."""

from contextlib import closing

import pytest

from deskgraph.checkpoints import leases, threads
from deskgraph.checkpoints.backends.connect import connect


@pytest.mark.both_databases
async def test_the_thread_that_was_abandoned_longest_is_taken_up_first(database):
    def abandon(tx, thread_id, seconds_ago):
        threads.get_or_create(tx, thread_id)
        leases.enqueue(tx, thread_id, 1)
        leases.enqueue(tx, thread_id, 2)
        tx.now -= leases.LIFETIME + seconds_ago
        leases.acquire(tx, thread_id, from_the_dead=False)

    with closing(connect(database)) as db:
        for thread_id, seconds_ago in {"a": 100, "b": 300, "held": -100, "c": 200}.items():
            await db.write(abandon, thread_id, seconds_ago)
        assert list(await db.read(leases.orphans)) == ["b", "c", "a"]
