"""An author's code at work in another thread, as the bot's event loop sees it."""

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from tools import unfinished


class Work:
    def __init__(self, name: str) -> None:
        self.name = name
        self.is_given_up = False  # nobody waits for it any more
        # It can be cancelled only until the work begins.
        self.outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting: list[asyncio.Future[None]] = [self.ended]
        self.outcome.add_done_callback(partial(_announce_end, self._waiting))  # with `self`, it would be a circle
        unfinished.note(self.ended)

    async def ends_within(self, seconds: float) -> bool:
        """Like `asyncio.wait` on `ended`, which would take one more turn of the event loop for every call."""
        if not self.ended.done():
            loop = self.ended.get_loop()
            self._waiting.append(woken := loop.create_future())
            timer = loop.call_later(seconds, _wake, [woken])
            try:
                await woken
            finally:
                timer.cancel()
                self._waiting.remove(woken)
        return self.ended.done()

    def fail(self, error: BaseException) -> None:
        """Raised as they are, SystemExit would end the bot, and CancelledError would look like our own cancel."""
        if isinstance(error, StopIteration) or not isinstance(error, Exception):
            what = "called exit()" if isinstance(error, SystemExit) else f"raised {type(error).__name__}"
            cause, error = error, RuntimeError(f"The tool {what}.")
            error.__cause__ = cause
        self.outcome.set_exception(error)

    async def in_own_thread(self, function: Callable[[], Any]) -> Any:
        """Unlike a pool, these threads can't be used up by calls that hang, and they don't hold up exit."""

        def run() -> None:
            if self.outcome.set_running_or_notify_cancel():
                try:
                    self.outcome.set_result(function())
                except BaseException as error:
                    self.fail(error)

        try:
            threading.Thread(target=contextvars.copy_context().run, args=(run,), name=self.name, daemon=True).start()
            await asyncio.shield(self.ended)
        except BaseException:
            self.is_given_up = True
            self.outcome.cancel()
            raise
        return self.outcome.result()


def _announce_end(waiting: list[asyncio.Future[None]], _: object) -> None:
    with suppress(RuntimeError):  # the bot has stopped, and its loop is closed
        waiting[0].get_loop().call_soon_threadsafe(_wake, waiting)


def _wake(waiting: list[asyncio.Future[None]]) -> None:
    for future in waiting:
        if not future.done():
            future.set_result(None)
