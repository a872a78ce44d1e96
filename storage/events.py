"""The append-only event log, and the bodies that events point to."""

from typing import Any

from storage.ids import new_id
from storage.records import Body, Event
from storage.transaction import Transaction


def record(tx: Transaction, run_id: str, kind: str, /, *, body: str | None = None, **data: Any) -> None:
    body_id = None
    if body:
        body_id = f"{run_id}:{new_id()}"
        tx.insert(Body(body_id, body))
    tx.insert(Event(run_id, tx.now, kind, data, body_id))


def of_run(tx: Transaction, run_id: str) -> list[Event]:
    return tx.select(Event, "run = :run ORDER BY id", run=run_id)


def body(tx: Transaction, body_id: str | None) -> str | None:
    """None once it has been pruned."""
    text: str | None = tx.value("SELECT text FROM bodies WHERE id = :id", id=body_id)
    return text


def after(tx: Transaction, position: int, limit: int) -> tuple[list[Event], int]:
    """The next events of the log, and the position of the last. Writers take turns, so ids rise in commit order."""
    sql = "SELECT max(id) FROM (SELECT id FROM events WHERE id > :position ORDER BY id LIMIT :limit) batch"
    last: int = tx.value(sql, position=position, limit=limit) or position
    return tx.select(Event, "id > :position AND id <= :last ORDER BY id", position=position, last=last), last


def last_position(tx: Transaction) -> int:
    return tx.value("SELECT max(id) FROM events") or 0
