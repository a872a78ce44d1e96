"""Letting the event loop run while a thread works through many rows."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

TURN_SECONDS = 0.01


def taking_turns(items: Iterable[T]) -> Iterator[T]:
    """SQLite and zlib drop the GIL and take it straight back, which starves a waiting thread. A real pause doesn't."""
    pause_at = time.monotonic() + TURN_SECONDS
    for item in items:
        yield item
        if time.monotonic() > pause_at:
            time.sleep(0.0005)
            pause_at = time.monotonic() + TURN_SECONDS
