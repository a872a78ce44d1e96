"""PostgreSQL, shared by replicas.

Transactions that write take one advisory lock, which gives them the same turn-taking as on SQLite.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import asyncpg
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from storage import migrations
from storage.clock import Clock
from storage.database import Operation, T
from storage.ids import new_id
from storage.transaction import Row, StorageError, Transaction

LOCK = 0x68616E647261696C  # "handrail"
CHANNEL = "handrail"
# A replica that freezes while it holds the lock is thrown out by the server.
SETTINGS = {"idle_in_transaction_session_timeout": "3s", "application_name": "handrail"}
TAKE_TURN = f"SELECT extract(epoch FROM clock_timestamp())::float8 FROM pg_advisory_xact_lock({LOCK})"

log = logging.getLogger(__name__)
_statement = lru_cache(maxsize=1024)(sa.text)


class _Transaction(Transaction):
    def __init__(self, connection: sa.Connection, now: float) -> None:
        super().__init__(now)
        self._connection = connection

    def rows(self, sql: str, /, **parameters: Any) -> Sequence[Row]:
        return self._connection.execute(_statement(sql), parameters).all()

    def run(self, sql: str, /, **parameters: Any) -> int:
        return self._connection.execute(_statement(sql), parameters).rowcount

    def run_many(self, sql: str, parameters: Sequence[dict[str, Any]]) -> None:
        self._connection.execute(_statement(sql), parameters)


class Postgres:
    def __init__(self, url: str, clock: Clock) -> None:
        self.url = url
        self._clock = clock
        self._name = new_id()  # marks our own notifications

    async def open(self, on_signal: Callable[[str, str], None]) -> None:
        self._writer = self._engine(pool_size=1)
        self._readers = self._engine(pool_size=4, pool_pre_ping=True)
        try:
            async with self._writer.begin() as connection:
                await connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                await connection.exec_driver_sql(TAKE_TURN)
                await connection.run_sync(migrations.upgrade)
        except (OSError, ValueError, asyncpg.PostgresError, sa.exc.DBAPIError) as error:
            raise StorageError(f"Can't open the PostgreSQL database of HANDRAIL_DATABASE_URL: {error}") from error
        self._listener = asyncio.create_task(self._listen(on_signal))

    async def write(self, operation: Operation[T]) -> T:
        async with self._writer.begin() as connection:
            return await connection.run_sync(self._write, operation)

    async def read(self, operation: Operation[T]) -> T:
        async with self._readers.connect() as connection:
            return await connection.run_sync(lambda sync: operation(_Transaction(sync, self._clock.now())))

    scan = read

    async def close(self) -> None:
        self._listener.cancel()
        with suppress(asyncio.CancelledError):
            await self._listener
        await self._writer.dispose()
        await self._readers.dispose()

    def _write(self, connection: sa.Connection, operation: Operation[T]) -> T:
        self._clock.skew_seconds = connection.exec_driver_sql(TAKE_TURN).scalar_one() - time.time()
        tx = _Transaction(connection, self._clock.now())
        result = operation(tx)
        if tx.signals:
            notices = [f"{self._name} {topic} {payload}" for topic, payload in set(tx.signals)]
            tx.rows(f"SELECT pg_notify('{CHANNEL}', n) FROM unnest(CAST(:notices AS text[])) n", notices=notices)
        return result

    def _engine(self, **options: Any) -> AsyncEngine:
        return create_async_engine("postgresql+asyncpg://", async_creator=self._connect, max_overflow=0, **options)

    async def _connect(self) -> Any:
        # asyncpg reads the URL itself, so that libpq's options such as sslmode work.
        return await asyncpg.connect(self.url, timeout=10, command_timeout=60, server_settings=SETTINGS)

    async def _listen(self, on_signal: Callable[[str, str], None]) -> None:
        def notified(connection: object, pid: int, channel: str, notice: str) -> None:
            sender, topic, payload = notice.split(" ", 2)
            if sender != self._name:
                on_signal(topic, payload)

        while True:
            try:
                connection = await self._connect()
                try:
                    await connection.add_listener(CHANNEL, notified)
                    while True:
                        await asyncio.sleep(2)
                        await connection.execute("SELECT 1", timeout=5)
                finally:
                    connection.terminate()
            except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
                log.warning("listener_lost: %s", error)
                await asyncio.sleep(0.5)
