"""Messages that have been acknowledged, until a run takes them into the transcript."""

from storage.records import Incoming, Role, Run
from storage.transaction import Transaction


def was_handled(tx: Transaction, message: Incoming) -> bool:
    """Mere context doesn't count: an edit can add a mention, and catching up can overtake an event."""
    role = tx.value(
        "SELECT role FROM inbox WHERE channel = :channel AND ts = :ts", channel=message.channel, ts=message.ts
    )
    return role is not None and role != Role.CONTEXT


def add(tx: Transaction, *messages: Incoming) -> None:
    tx.insert(
        *messages,
        on_conflict="""(channel, ts) DO UPDATE SET role = excluded.role, run = excluded.run, text = excluded.text,
                       files = excluded.files, taken = excluded.taken
                       WHERE inbox.role = 'context' AND (excluded.role <> 'context' OR NOT inbox.taken)""",
    )


def unread_context(tx: Transaction, channel: str, ts: str) -> Incoming | None:
    return tx.find(
        Incoming, "channel = :channel AND ts = :ts AND role = 'context' AND NOT taken", channel=channel, ts=ts
    )


def amend(tx: Transaction, edited: Incoming) -> None:
    if stored := unread_context(tx, edited.channel, edited.ts):
        tx.update(stored, text=edited.text, files=edited.files)


def untaken(tx: Transaction, thread_id: str, run_id: str) -> list[Incoming]:
    """What is addressed to a run, and the context that no run has taken."""
    return tx.select(
        Incoming,
        "thread = :thread AND NOT taken AND (run = :run OR run IS NULL) ORDER BY ts",
        thread=thread_id,
        run=run_id,
    )


def take(tx: Transaction, messages: list[Incoming]) -> None:
    """The row stays, so that a retry is known. The text now lives in the transcript."""
    tx.run_many(
        """UPDATE inbox SET taken = TRUE, text = '', files = '[]'
           WHERE channel = :channel AND ts = :ts AND (role = :role OR role = 'reply')""",
        [(message.channel, message.ts, message.role) for message in messages],
    )


def waiting_for(tx: Transaction, run: Run) -> list[Incoming]:
    """What its requester has said to a run that the run has not taken."""
    return [message for message in untaken(tx, run.thread, run.id) if message.run]


def readdress(tx: Transaction, messages: list[Incoming], run_id: str, role: Role) -> None:
    for message in messages:
        tx.update(message, run=run_id, role=role)
