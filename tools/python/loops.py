"""The event loop of each tools file. It has a thread of its own, so nothing that runs on it can stall the bot."""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import structlog

from tools.contract import SetupError, ToolError
from tools.python.tasks import CallTask, Executor
from tools.python.work import Work

T = TypeVar("T")

STUCK_SECONDS = 5.0
CANCEL_SECONDS = 0.2  # how long a caller waits to see its cancel take effect
FIRST_PING_SECONDS, SLOWEST_PING_SECONDS = 0.02, 0.5
CLOSE_SECONDS = 1.0

log = structlog.get_logger()


class StuckError(ToolError):
    """The call never began."""


class FileLoop:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(Executor(thread_name_prefix=file.name))
        self._calls: dict[Work, CallTask] = {}
        self._dropped: list[object] = []
        self._pinged_at: float | None = None  # of the ping that the loop has yet to answer
        self._was_reported = False
        self._is_closing = False
        threading.Thread(target=self._serve, name=file.name, daemon=True).start()

    def _serve(self) -> None:
        asyncio.set_event_loop(self._loop)
        while not self._is_closing:
            with suppress(SystemExit, KeyboardInterrupt):  # from any task, these break out of a loop
                self._loop.run_forever()
        self._loop.close()

    def wait_for(self, function: Callable[[], T]) -> T:
        """Blocks. It is for importing a file, so that the clients which the file makes belong to this loop."""

        async def call() -> T:
            return function()

        if self._is_stuck():
            raise SetupError(f"{self._file} is stuck, so it can't be loaded again. Restart Handrail.")
        return asyncio.run_coroutine_threadsafe(call(), self._loop).result()

    async def run(self, work: Work, start: Callable[[], Awaitable[Any]], *, is_write: bool) -> Any:
        """A cancel is passed on. A write is then still awaited, until a second cancel, since its result matters."""
        try:
            if self._is_stuck():
                raise self._stuck_error()
            self._loop.call_soon_threadsafe(self._begin, work, start)
            await self._watch(work)
        except StuckError:
            work.outcome.cancel()
            raise
        except asyncio.CancelledError:
            work.is_given_up = True
            if work.outcome.cancel():
                if is_write:
                    raise self._stuck_error() from None
                raise
            self._loop.call_soon_threadsafe(self._cancel, work, not is_write)
            self._ping()
            if not is_write:
                await work.ends_within(CANCEL_SECONDS)
                self._is_stuck()  # so that the log names it, even if no other call comes
                raise
            await self._watch(work)
        return work.outcome.result()

    def _begin(self, work: Work, start: Callable[[], Awaitable[Any]]) -> None:
        self._calls[work] = call = CallTask(work, start, self._dropped)
        call.task.add_done_callback(lambda _: self._forget(work))

    def _forget(self, work: Work) -> None:
        del self._calls[work]
        work.outcome.cancel()  # takes effect only if it never began

    def _cancel(self, work: Work, insist: bool) -> None:
        if call := self._calls.get(work):
            call.cancel(insist=insist)

    async def _watch(self, work: Work) -> None:
        seconds = FIRST_PING_SECONDS
        while not await work.ends_within(seconds):
            self._ping()
            if self._is_stuck() and work.outcome.cancel():
                raise self._stuck_error()
            seconds = min(seconds * 1.2, SLOWEST_PING_SECONDS)

    def _ping(self) -> None:
        if self._pinged_at is None:
            self._pinged_at = time.monotonic()
            self._loop.call_soon_threadsafe(self._answer_ping)

    def _answer_ping(self) -> None:
        self._pinged_at = None
        if self._was_reported:
            self._was_reported = False
            log.warning("tools_file_recovered", file=str(self._file))

    def _is_stuck(self) -> bool:
        """Whether it has been blocked for long, or is blocked by a call that has already timed out."""
        if (pinged_at := self._pinged_at) is None:
            return False
        blocker = self._blocker()
        if time.monotonic() - pinged_at < (CANCEL_SECONDS if blocker and blocker.is_given_up else STUCK_SECONDS):
            return False
        if not self._was_reported:
            self._was_reported = True
            fix = "An `async def` must not block. Make it a plain `def`, or await what it calls."
            log.error("tools_file_stuck", file=str(self._file), function=blocker and blocker.name, fix=fix)
        return True

    def _blocker(self) -> Work | None:
        running = asyncio.current_task(self._loop)
        return next((work for work, call in self._calls.copy().items() if call.task is running), None)

    def _stuck_error(self) -> StuckError:
        where = f" in `{blocker.name}`" if (blocker := self._blocker()) else ""
        return StuckError("TOOL_STUCK", f"{self._file.name} is stuck{where}, so nothing ran. Tell the user.")

    def close(self) -> concurrent.futures.Future[None]:
        return asyncio.run_coroutine_threadsafe(self._wind_down(), self._loop)

    async def _wind_down(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)
        # A function that was dropped must stay out of the garbage collector's reach, so its thread lives on.
        if not self._dropped:
            self._is_closing = True
            self._loop.call_soon(self._loop.stop)


# Loops last as long as the process, like the imported modules whose clients are bound to them.
_by_file: dict[Path, FileLoop] = {}


def loop_of(file: Path) -> FileLoop:
    if file not in _by_file:
        _by_file[file] = FileLoop(file)
    return _by_file[file]


def share(loop: FileLoop, files: Iterable[Path]) -> None:
    for file in files:
        _by_file.setdefault(file, loop)


def close_all() -> None:
    """Cancels what tools left running, and gives it a moment to clean up."""
    closing = [loop.close() for loop in set(_by_file.values())]
    _by_file.clear()
    concurrent.futures.wait(closing, timeout=CLOSE_SECONDS)
