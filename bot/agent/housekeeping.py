"""The slow tick: stay alive, recover what others dropped, and do what has come due."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import structlog

from bot.agent import second_thoughts
from bot.agent.worker import CARD_AFTER_SECONDS, Worker
from bot.gateway.gateway import Gateway
from storage import ledger, recovery, restores, runs
from storage.engine.database import Database
from storage.lease import Lease
from storage.transaction import Transaction

Duty = Callable[[Transaction, set[str]], None]  # done in the tick's commit, given the workers that are alive
Chore = Callable[[], Awaitable[None]]  # done apart from it, and may wait

log = structlog.get_logger()


class Housekeeping:
    def __init__(
        self,
        db: Database,
        lease: Lease,
        gateway: Gateway,
        worker: Worker,
        duties: Sequence[Duty],
        chores: Sequence[Chore],
    ) -> None:
        self._duties = (self._recover, self._do_what_is_due, self._settle_revisions, *duties)
        self._chores = (self._watch_orphans, self._escalate, *chores)
        self._db, self._lease, self._gateway, self._worker = db, lease, gateway, worker

    async def run_forever(self) -> None:
        # Apart, so that a chore that waits on Slack can't cost us the lease.
        seconds = min(1.0, self._lease.seconds / 4)
        await asyncio.gather(_every(seconds, self.tick), _every(1.0, self.do_chores))

    async def tick(self) -> None:
        if not self._lease.has_begun:  # ahead of anything that could start a write
            await self._db.write(partial(restores.recognise, mark_of=self._db.backend.mark))
        # Separate operations in one commit, so that a failing duty can't undo the renewal or another duty.
        renewal = self._lease.renew(self._db)
        duties = [self._db.write(partial(self._do, duty)) for duty in self._duties]
        try:
            await asyncio.gather(renewal, *duties)
        finally:
            self._worker.dispatcher.wake()

    async def do_chores(self) -> None:
        failures = []
        for chore in self._chores:
            try:
                await chore()
            except Exception as failure:
                failures.append(failure)
        if failures:
            raise ExceptionGroup("chores failed", failures)

    def _do(self, duty: Duty, tx: Transaction) -> None:
        duty(tx, self._lease.alive(tx))

    def _recover(self, tx: Transaction, alive: set[str]) -> None:
        attempts = self._gateway.attempts
        if recovery.recover_writes(tx, alive, self._lease.worker, attempts.running):
            attempts.orphans.take_over(tx, self._lease.worker)
        recovery.recover_runs(tx, alive, self._lease.worker, self._worker.dispatcher.held)
        for run_id in runs.cancelled_under_way(tx):  # the signal of a cancel may not have reached us
            self._worker.interrupt(run_id)

    def _do_what_is_due(self, tx: Transaction, alive: set[str]) -> None:
        ledger.expire_due(tx)
        runs.wake_due(tx)
        runs.show_queued(tx, CARD_AFTER_SECONDS)

    async def _watch_orphans(self) -> None:
        await self._gateway.attempts.orphans.watch(self._db, self._lease.worker)

    def _settle_revisions(self, tx: Transaction, alive: set[str]) -> None:
        second_thoughts.settle_all(tx)

    async def _escalate(self) -> None:
        """Tell more people about a card that nobody has answered."""
        config, rights = self._gateway.config, self._gateway.rights
        for entry, run in await self._db.read(ledger.overdue_cards):
            named = config.profile(run.profile).escalate_to or config.admins or entry.approvers
            contacts = await rights.reach(named, run.channel)
            await self._db.write(partial(ledger.escalate, run=run, card=entry.card, contacts=contacts))


async def _every(seconds: float, work: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds - time.monotonic() % seconds)  # so that ticks and chores wake together
        try:
            await work()
        except Exception:
            log.exception("housekeeping_failed")
