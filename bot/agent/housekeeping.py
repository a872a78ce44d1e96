"""The slow tick: stay alive, recover what others dropped, and do what has come due."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import structlog

from bot.agent.worker import CARD_AFTER_SECONDS, Worker
from bot.gateway.gateway import Gateway
from storage import ledger, outbox, recovery, runs
from storage.database import Database
from storage.lease import Lease
from storage.records import Entry, Run
from storage.transaction import Transaction

log = structlog.get_logger()


class Housekeeping:
    def __init__(self, db: Database, lease: Lease, gateway: Gateway, worker: Worker) -> None:
        # Other parts add their own: `duties` run in the tick's transaction, given who is alive; `chores` after it.
        self.duties: list[Callable[[Transaction, set[str]], None]] = []
        self.chores: list[Callable[[], Awaitable[None]]] = [self._escalate]
        self._db, self._lease, self._gateway, self._worker = db, lease, gateway, worker

    async def run_forever(self) -> None:
        # Apart, so that a chore that waits on Slack can't cost us the lease.
        seconds = min(1.0, self._lease.seconds / 4)
        await asyncio.gather(_every(seconds, self.tick), _every(1.0, self.do_chores))

    async def tick(self) -> None:
        # Two operations in one commit, so that a failing duty can't undo the renewal.
        await asyncio.gather(self._db.write(self._lease.renew), self._db.write(self._do_duties))
        self._worker.pump.wake()

    async def do_chores(self) -> None:
        for chore in self.chores:
            await chore()

    def _do_duties(self, tx: Transaction) -> None:
        me, alive = self._lease.worker, self._lease.alive(tx)
        recovery.recover_writes(tx, alive, me, self._gateway.attempts.running)
        recovery.recover_runs(tx, alive, me, self._worker.pump.held)
        self._worker.interrupt_cancelled(tx)
        ledger.expire_due(tx)
        runs.wake_due(tx)
        runs.show_queued(tx, CARD_AFTER_SECONDS)
        for duty in self.duties:
            duty(tx, alive)

    async def _escalate(self) -> None:
        """Tell more people about a card that nobody has answered."""
        config, rights = self._gateway.config, self._gateway.rights
        for entry, run in await self._db.read(_overdue):
            contacts = config.profile(run.profile).escalate_to or config.admins or entry.approvers
            await self._db.write(partial(_escalate, entry, run, await rights.reachable(contacts, run.channel)))


def _overdue(tx: Transaction) -> list[tuple[Entry, Run]]:
    due = tx.select(Entry, "escalate_at IS NOT NULL AND escalate_at <= :now LIMIT 50", now=tx.now)
    return [(entry, tx.get(Run, entry.run)) for entry in {entry.card: entry for entry in due}.values()]


def _escalate(entry: Entry, run: Run, contacts: list[str], tx: Transaction) -> None:
    sql = "UPDATE ledger SET escalate_at = NULL WHERE card = :card AND escalate_at IS NOT NULL"
    if tx.run(sql, card=entry.card) and contacts:
        outbox.notify_contacts(tx, run, contacts, "escalation", card=entry.card)


async def _every(seconds: float, work: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await work()
        except Exception:
            log.exception("housekeeping_failed")
