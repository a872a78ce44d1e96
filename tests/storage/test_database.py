"""Group commit, and what the database itself holds."""

import asyncio
import dataclasses

import pytest

from storage import events, flags, records, runs, threads
from storage.database import Database
from storage.states import IllegalMoveError, RunState
from storage.transaction import Record


@pytest.fixture
async def db(database_url):
    database = await Database.open(database_url)
    yield database
    await database.close()


def put(name, then=lambda: None):
    def operation(tx):
        flags.put(tx, name, "x")
        tx.signal("topic", name)
        then()

    return operation


async def names(db):
    return await db.read(lambda tx: sorted(name for (name,) in tx.rows("SELECT name FROM flags")))


async def test_an_operation_that_fails_takes_only_itself_and_its_signals_out_of_a_commit(db):
    heard = []
    db.listen("topic", heard.append)

    results = await asyncio.gather(
        db.write(put("a")), db.write(put("b", lambda: 1 / 0)), db.write(put("c")), return_exceptions=True
    )

    assert [type(result) for result in results] == [type(None), ZeroDivisionError, type(None)]
    assert await names(db) == heard == ["a", "c"]


async def test_a_lazy_operation_rides_ahead_of_the_next_one_and_a_withdrawn_one_never_runs(db):
    db.write_later(put("lazy"))
    db.write(put("withdrawn")).cancel()

    assert await db.write(lambda tx: flags.get(tx, "lazy")) == "x"
    assert await names(db) == ["lazy"]


@pytest.mark.parametrize("statement", ["UPDATE events SET kind = 'x'", "DELETE FROM events"])
async def test_the_audit_log_cannot_be_altered(db, statement):
    await db.write(lambda tx: events.record(tx, "run", "vote"))

    with pytest.raises(Exception, match="append-only"):
        await db.write(lambda tx: tx.run(statement))


async def test_a_thread_has_one_run_with_the_model_and_an_old_lease_commits_nothing(db):
    def two_runs(tx):
        thread = threads.create(tx, "C1", "1.0")
        return runs.create(tx, thread, "U1"), runs.create(tx, thread, "U2")

    first, second = await db.write(two_runs)
    await db.write(lambda tx: runs.lease(tx, first, "worker-1"))
    assert await db.read(lambda tx: runs.next_in_queue(tx, 10)) == []
    with pytest.raises(Exception, match=r"(?i)unique"):
        await db.write(lambda tx: runs.lease(tx, second, "worker-2"))

    stale = dataclasses.replace(first)
    await db.write(lambda tx: (runs.move(tx, first, RunState.QUEUED), runs.lease(tx, first, "worker-2")))

    with pytest.raises(runs.FencedError):
        await db.write(lambda tx: runs.fence(tx, stale))


async def test_a_finished_run_stays_finished(db):
    def finish_twice(tx):
        run = runs.create(tx, threads.create(tx, "C1", "1.0"), "U1")
        runs.move(tx, run, RunState.CANCELLED)
        runs.move(tx, run, RunState.QUEUED)

    with pytest.raises(IllegalMoveError):
        await db.write(finish_twice)


async def test_every_record_matches_its_table(db):
    kinds = [kind for kind in vars(records).values() if isinstance(kind, type) and Record in kind.__bases__]

    assert len(kinds) > 5
    assert await db.read(lambda tx: [tx.select(kind, "FALSE") for kind in kinds]) == [[]] * len(kinds)
