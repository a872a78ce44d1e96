"""Work that goes on after its caller has stopped waiting, as a thread does."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from typing import Self


class Unfinished:
    """Collects the work that starts in its `with` block, and in tasks that the block starts."""

    def __init__(self) -> None:
        self.endings: set[asyncio.Future[None]] = set()

    def __enter__(self) -> Self:
        self._outer = _watching.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watching.reset(self._outer)

    def __bool__(self) -> bool:
        return not all(ended.done() for ended in self.endings)

    def when_over(self, then: Callable[[], None]) -> None:
        if going := next((ended for ended in self.endings if not ended.done()), None):
            going.add_done_callback(lambda _: self.when_over(then))
        else:
            then()


_watching: ContextVar[Unfinished | None] = ContextVar("unfinished", default=None)


def note(ended: asyncio.Future[None]) -> None:
    if (unfinished := _watching.get()) is not None:
        unfinished.endings.add(ended)
