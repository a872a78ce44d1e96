"""Ways for the Web API to fail on purpose."""

import random
from collections import defaultdict, deque
from collections.abc import Collection

RATE_LIMITED = "ratelimited"  # HTTP 429
DROP_BEFORE = "drop_before"  # the connection is lost, and the call had no effect
DROP_AFTER = "drop_after"  # the call took effect, and its answer is lost


class Faults:
    """A fault is one of the three above, or any Slack error code."""

    def __init__(self) -> None:
        self.retry_after_seconds = 1
        self._queued: defaultdict[str, deque[str]] = defaultdict(deque)
        self._rates: dict[str, float] = {}
        self._methods: Collection[str] | None = None
        self._random = random.Random(0)

    def next(self, method: str, fault: str, times: int = 1) -> None:
        self._queued[method].extend([fault] * times)

    def at_random(self, rates: dict[str, float], *, seed: int = 0, methods: Collection[str] | None = None) -> None:
        """Give each fault to its share of calls, such as `{"ratelimited": 0.05, "drop_after": 0.01}`."""
        self._rates, self._methods, self._random = rates, methods, random.Random(seed)

    def clear(self) -> None:
        self._queued.clear()
        self._rates = {}

    def draw(self, method: str) -> str | None:
        if queued := self._queued.get(method):
            return queued.popleft()
        if self._rates and (self._methods is None or method in self._methods):
            roll = self._random.random()
            for fault, rate in self._rates.items():
                if (roll := roll - rate) < 0:
                    return fault
        return None
