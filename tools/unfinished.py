"""Work that goes on after its caller has stopped waiting, as a thread does."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Unfinished:
    def __init__(self) -> None:
        self.endings: set[asyncio.Future[None]] = set()

    def __bool__(self) -> bool:
        return not all(ended.done() for ended in self.endings)

    def when_over(self, then: Callable[[], None]) -> None:
        if going := next((ended for ended in self.endings if not ended.done()), None):
            going.add_done_callback(lambda _: self.when_over(then))
        else:
            then()


_watching: ContextVar[Unfinished | None] = ContextVar("unfinished", default=None)


@contextmanager
def watch() -> Iterator[Unfinished]:
    """Collects the work that starts in this block, and in tasks that the block starts."""
    token = _watching.set(unfinished := Unfinished())
    try:
        yield unfinished
    finally:
        _watching.reset(token)


def note(ended: asyncio.Future[None]) -> None:
    if (unfinished := _watching.get()) is not None:
        unfinished.endings.add(ended)
