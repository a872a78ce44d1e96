"""Limits on how many calls to one tool run at once, and how often they start, across this process's runs."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from bot.config.schema import Config

MINUTE_SECONDS = 60.0


class _Limit:
    def __init__(self, concurrency: int | None, per_minute: int | None) -> None:
        self._slots = asyncio.Semaphore(concurrency) if concurrency else nullcontext()
        self._starts: deque[float] = deque(maxlen=per_minute or 0)
        self._line = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._slots:
            async with self._line:
                if self._starts and len(self._starts) == self._starts.maxlen:
                    await asyncio.sleep(self._starts[0] + MINUTE_SECONDS - time.monotonic())
                self._starts.append(time.monotonic())
            yield


class Throttle:
    def __init__(self, config: Config) -> None:
        self._limits = {
            name: _Limit(policy.concurrency, policy.per_minute)
            for name, policy in config.policy.items()
            if policy.concurrency or policy.per_minute
        }

    def turn(self, tool_name: str) -> AbstractAsyncContextManager[None]:
        limit = self._limits.get(tool_name)
        return limit.turn() if limit else nullcontext()
