"""The one source of stored times."""

import time


class Clock:
    def __init__(self) -> None:
        self.skew_seconds = 0.0  # the database's clock less ours, so that replicas agree

    def now(self) -> float:
        return time.time() + self.skew_seconds
