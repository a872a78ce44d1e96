"""Limits on how many calls to one tool run at once, and how often they start, across all runs and replicas."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.config.schema import Config
from storage import tool_turns
from storage.engine.database import Database
from storage.ids import new_id
from storage.lease import Lease
from storage.tool_turns import ToolLimit
from tools import unfinished

RELEASE_RETRY_SECONDS = 1.0


class _Queue:
    """This process's calls to one tool. They wait here in order, and only the first asks the database."""

    def __init__(self, limit: ToolLimit, db: Database, lease: Lease) -> None:
        self._limit, self._db, self._lease = limit, db, lease
        self._slots = asyncio.Semaphore(limit.concurrency or sys.maxsize)
        self._line = asyncio.Lock()

    async def take(self) -> str:
        await self._slots.acquire()
        turn_id = new_id()
        try:
            async with self._line:
                while wait := await self._db.write(
                    lambda tx: tool_turns.take(tx, self._limit, turn_id, self._lease.worker)
                ):
                    await asyncio.sleep(wait)
        except BaseException:
            self.release(turn_id)  # it may have been committed
            raise
        return turn_id

    def release(self, turn_id: str) -> None:
        if self._limit.concurrency:
            self._record_release(turn_id)
        self._slots.release()

    def _record_release(self, turn_id: str) -> None:
        def retry_if_lost(written: asyncio.Future[None]) -> None:
            if not written.cancelled() and written.exception():
                written.get_loop().call_later(RELEASE_RETRY_SECONDS, self._record_release, turn_id)

        self._db.write(lambda tx: tool_turns.release(tx, self._limit, turn_id)).add_done_callback(retry_if_lost)


class Throttle:
    def __init__(self, config: Config, db: Database, lease: Lease) -> None:
        self._queues = {
            name: _Queue(ToolLimit(name, policy.concurrency, policy.per_minute), db, lease)
            for name, policy in config.policy.items()
            if policy.concurrency or policy.per_minute
        }

    @asynccontextmanager
    async def turn(self, tool_name: str) -> AsyncIterator[unfinished.Unfinished]:
        """The turn lasts until the work that began in it has ended, which can be long after a timeout."""
        queue = self._queues.get(tool_name)
        turn_id = await queue.take() if queue else ""
        with unfinished.watch() as left:
            try:
                yield left
            finally:
                if queue:
                    left.when_over(lambda: queue.release(turn_id))
