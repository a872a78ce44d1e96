"""Trying again with backoff, and leaving alone what keeps failing."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from storage.clock import Clock

T = TypeVar("T")

ATTEMPTS = 3
BACKOFF_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 60  # a longer Retry-After means that it is down


async def with_retries(
    attempt: Callable[[], Awaitable[T]], is_passing: Callable[[BaseException], bool], attempts: int = ATTEMPTS
) -> T:
    for failures in range(1, attempts):
        try:
            return await attempt()
        except Exception as error:
            asked_seconds = getattr(error, "retry_after_seconds", None) or 0.0
            if not is_passing(error) or asked_seconds > LONGEST_WAIT_SECONDS:
                raise
        await asyncio.sleep(_backoff(failures, asked_seconds))
    return await attempt()


def _backoff(failures: int, asked_seconds: float) -> float:
    return asked_seconds + BACKOFF_SECONDS * 3.0 ** (failures - 1) * random.uniform(0.5, 1.5)


class Breaker:
    """Opens after several calls in a row have used up their retries, then lets one through now and again."""

    FAILURES = 3
    REST_SECONDS = 30

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures = 0
        self._resting_until = 0.0

    def allows(self) -> bool:
        if self._failures < self.FAILURES:
            return True
        if self._clock.now() < self._resting_until:
            return False
        self._resting_until = self._clock.now() + self.REST_SECONDS
        return True

    def note(self, *, worked: bool) -> None:
        self._failures = 0 if worked else self._failures + 1
        if not worked:
            self._resting_until = self._clock.now() + self.REST_SECONDS
