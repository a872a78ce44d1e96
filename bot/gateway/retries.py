"""Trying again with backoff, and leaving alone what keeps failing."""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from storage.clock import Clock

T = TypeVar("T")

ATTEMPTS = 3
BACKOFF_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 60  # a longer Retry-After means that it is down


async def with_retries(
    attempt: Callable[[], Awaitable[T]], is_passing: Callable[[BaseException], bool], attempts: int = ATTEMPTS
) -> T:
    retrying = AsyncRetrying(
        stop=stop_after_attempt(attempts),
        retry=retry_if_exception(lambda error: is_passing(error) and _retry_after(error) <= LONGEST_WAIT_SECONDS),
        wait=_backoff,
        reraise=True,
    )

    async def once() -> T:  # tenacity only awaits what it can see is a coroutine function
        return await attempt()

    return await retrying(once)


def _retry_after(error: BaseException | None) -> float:
    return getattr(error, "retry_after_seconds", None) or 0.0


def _backoff(state: RetryCallState) -> float:
    jittered = BACKOFF_SECONDS * 3.0 ** (state.attempt_number - 1) * random.uniform(0.5, 1.5)
    return jittered + _retry_after(state.outcome.exception() if state.outcome else None)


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
