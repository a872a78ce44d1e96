"""Group commit: operations that arrive together share one transaction and one wait for the disk."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import msgspec

from storage.clock import Clock
from storage.transaction import StorageError, Transaction

T = TypeVar("T")
Operation = Callable[[Transaction], T]

LAZY_SECONDS = 0.25
BATCH_SECONDS = 0.015  # a batch runs on the event loop, so it is kept short
RETRY_SECONDS = 0.2

log = logging.getLogger(__name__)


class Backend(Protocol):
    async def open(self, on_signal: Callable[[str, str], None]) -> None:
        """Connect and migrate. `on_signal` gets the signals of other processes."""

    async def write(self, operation: Operation[T]) -> T: ...

    async def read(self, operation: Operation[T]) -> T: ...

    async def scan(self, operation: Operation[T]) -> T: ...

    def mark(self, tx: Transaction) -> str:
        """Something that stays the same for this database, and is different for any copy of it."""

    async def close(self) -> None: ...


class _Job(msgspec.Struct):
    operation: Operation[Any]
    done: asyncio.Future[Any]
    result: Any = None
    error: BaseException | None = None


class Database:
    def __init__(self, backend: Backend, clock: Clock) -> None:
        self.clock = clock
        self.backend = backend
        self._queue: deque[_Job] = deque()
        self._flusher: asyncio.Task[None] | None = None
        self._lazy_timer: asyncio.TimerHandle | None = None
        self._is_away = False
        self._followers: dict[str, list[Callable[[], None]]] = defaultdict(list)
        self._listeners: dict[str, list[Callable[[str], None]]] = defaultdict(list)

    async def open(self) -> None:
        """Connect, and bring the tables up to date."""
        await self.backend.open(self._on_remote_signal)

    @property
    def idle(self) -> bool:
        return not self._queue and self._flusher is None

    def write(self, operation: Operation[T], *, lazy: bool = False) -> asyncio.Future[T]:
        """Queue an operation. The future resolves once it is committed; cancelling it first withdraws it.

        Operations run in order, and wait for a database that is locked or down. A lazy one rides in the next commit.
        StorageError means that it may or may not have been committed.
        """
        loop = asyncio.get_running_loop()
        job = _Job(operation, loop.create_future())
        self._queue.append(job)
        if not lazy:
            self.flush()
        elif self._lazy_timer is None:
            self._lazy_timer = loop.call_later(LAZY_SECONDS, self.flush)
        return job.done

    def write_later(self, operation: Operation[object], *, lazy: bool = True) -> None:
        """Queue an operation that nobody waits for, because recovery makes up for its loss."""
        self.write(operation, lazy=lazy).add_done_callback(_log_failure)

    async def read(self, operation: Operation[T]) -> T:
        """Read a few rows by index, from one snapshot. The operation is run again if its connection is lost."""
        return await self.backend.read(operation)

    async def scan(self, operation: Operation[T]) -> T:
        """Read a lot, without holding up the event loop."""
        return await self.backend.scan(operation)

    def follow(self, topic: str, wake: Callable[[], None]) -> None:
        """Call `wake` before the commit, so that what it writes shares the commit of what woke it."""
        self._followers[topic].append(wake)

    def listen(self, topic: str, callback: Callable[[str], None]) -> None:
        """Call back with a signal's payload after its commit."""
        self._listeners[topic].append(callback)

    def unsubscribe(self, *callbacks: object) -> None:
        """Undo `follow` and `listen`."""
        for topic, followers in self._followers.items():
            self._followers[topic] = [wake for wake in followers if wake not in callbacks]
        for topic, listeners in self._listeners.items():
            self._listeners[topic] = [listener for listener in listeners if listener not in callbacks]

    def flush(self) -> None:
        if self._lazy_timer is not None:
            self._lazy_timer.cancel()
            self._lazy_timer = None
        if self._flusher is None and self._queue:
            self._flusher = asyncio.create_task(self._flush())

    async def close(self) -> None:
        self.flush()
        if self._flusher is not None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._flusher, 3)
        await self.backend.close()

    async def _flush(self) -> None:
        try:
            while self._queue:
                await self._commit_batch()
        finally:
            self._flusher = None

    async def _commit_batch(self) -> None:
        batch: list[_Job] = []
        try:
            signals = await self.backend.write(lambda tx: self._run_batch(tx, batch))
        except Exception as error:
            if not self._is_away:  # once, not five times a second
                log.warning("database_unavailable: %r", error)
            self._is_away = True
            signals = []
            for job in batch:  # those not yet begun stay queued
                job.error = StorageError(f"The database did not confirm a commit: {error}")
            if not batch:
                self._queue = deque(job for job in self._queue if not job.done.cancelled())
                await asyncio.sleep(RETRY_SECONDS)
        else:
            self._is_away = False
        for job in batch:
            if job.done.cancelled():
                continue
            if job.error is None:
                job.done.set_result(job.result)
            else:
                job.done.set_exception(job.error)
        for topic, payload in signals:
            self._tell_listeners(topic, payload)

    def _run_batch(self, tx: Transaction, batch: list[_Job]) -> list[tuple[str, str]]:
        deadline = time.monotonic() + BATCH_SECONDS
        while self._queue and time.monotonic() < deadline:
            job = self._queue.popleft()
            if job.done.cancelled():
                continue
            batch.append(job)
            earlier = len(tx.signals)
            tx.now = self.clock.now()  # on PostgreSQL a job can arrive after its batch began
            tx.mark()
            try:
                job.result = job.operation(tx)
            except Exception as error:
                job.error = error
                del tx.signals[earlier:]
                tx.undo()
            for topic, _ in tx.signals[earlier:]:
                self._wake_followers(topic)
        signals = tx.signals
        # Work that we look for ourselves is not announced: every replica would queue for the lock, to find it taken.
        # What we have no room for, they find when they next poll.
        tx.signals = [signal for signal in signals if not self._followers[signal[0]]]
        return signals

    def _on_remote_signal(self, topic: str, payload: str) -> None:
        self._wake_followers(topic)
        self._tell_listeners(topic, payload)

    def _wake_followers(self, topic: str) -> None:
        for wake in self._followers[topic]:
            wake()

    def _tell_listeners(self, topic: str, payload: str) -> None:
        for callback in self._listeners[topic]:
            callback(payload)


def _log_failure(done: asyncio.Future[Any]) -> None:
    if not done.cancelled() and (error := done.exception()):
        log.warning("write_failed", exc_info=error)
