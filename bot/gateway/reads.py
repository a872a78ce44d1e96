"""Running a call that only reads: cached, throttled, timed and retried."""

import asyncio
import re
import time
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from bot.config.schema import Config
from bot.gateway import results
from bot.gateway.calls import Batch, Builtin, Pause, context_for, identity
from bot.gateway.retries import Breaker, with_retries
from bot.gateway.rules import timeout_of
from bot.gateway.throttle import Throttle
from bot.gateway.vetting import Vetted
from bot.privacy.cleaning import Privacy
from bot.run.result import Result, refusal
from bot.run.session import CachedRead, Session
from storage.clock import Clock
from tools.contract import TemporaryError, ToolError
from tools.unfinished import Unfinished

CACHE_SECONDS = 5
_UNFINISHED = re.compile(r"progress|queued|\b(?:pend|runn|start|wait|roll|deploy|process|build|creat)ing|进行中", re.I)


class Reads:
    def __init__(self, config: Config, privacy: Privacy, throttle: Throttle, clock: Clock) -> None:
        self.writes_made = 0  # any write, by any run here, clears every cache
        self._config, self._privacy, self._throttle, self._clock = config, privacy, throttle, clock
        self._breakers: dict[str, Breaker] = defaultdict(lambda: Breaker(clock))

    async def run(self, session: Session, vetted: Vetted) -> Result | Pause | Batch:
        tool = vetted.tool
        if not (tool.cacheable and self._config.policy_for(tool.name).cache):
            return await self._fetch(session, vetted)
        cache = session.memo.reads
        key, step = identity(tool.name, vetted.arguments), session.run.steps
        if kept := cache.get(key):
            await kept.settled.wait()  # the same call, earlier in this step, may still be under way
            if kept.result and self._may_serve(kept, step):
                kept.served |= step != kept.step
                return replace(kept.result, cached=True, ms=None, attempts=1)
        fresh = cache[key] = CachedRead(step, self._clock.now(), self.writes_made, served=kept is not None)
        try:
            fetched = await self._fetch(session, vetted)
            if isinstance(fetched, Result) and not fetched.code:
                fresh.result = replace(fetched)
            return fetched
        finally:
            fresh.settled.set()

    def _may_serve(self, kept: CachedRead, step: int) -> bool:
        if kept.writes != self.writes_made:
            return False
        if step == kept.step:
            return True
        # A model is polling if it asks at its very next step, for a third time, or about something unfinished.
        if step == kept.step + 1 or kept.served or self._clock.now() >= kept.moment + CACHE_SECONDS:
            return False
        return not _UNFINISHED.search(results.to_json(kept.result and kept.result.data)[:10_000])

    async def _fetch(self, session: Session, vetted: Vetted) -> Result | Pause | Batch:
        tool, breaker = vetted.tool, self._breakers[vetted.tool.name]
        if not breaker.allows():
            message = f"`{tool.name}` keeps failing and is being left alone for now. Go on without it, or say so."
            return refusal("TOOL_UNAVAILABLE", message)
        started, attempts = time.monotonic(), 0
        left = Unfinished()

        async def attempt() -> Any:
            nonlocal attempts, left
            attempts += 1
            async with self._throttle.turn(tool.name) as left, asyncio.timeout(timeout_of(self._config, tool)):
                return await tool.run(context_for(session, tool), vetted.revealed)

        def is_worth_retrying(error: BaseException) -> bool:
            # A function that is still running after its timeout is not started beside itself.
            return self._is_passing(error) and not left

        try:
            returned = await with_retries(attempt, is_worth_retrying)
            breaker.note(worked=True)
            if isinstance(returned, Pause | Batch):
                return returned
            found: dict[str, str] = {}
            result = await results.success(self._privacy, session, returned, found)
            self._privacy.remember(session, found)
        except Exception as error:
            if session.journal.abandoned:
                raise
            breaker.note(worked=not self._is_passing(error))
            result = results.failure(self._privacy, session, error)
        if isinstance(tool, Builtin):
            result.is_source = tool.is_source and not result.code
        result.ms, result.attempts = round((time.monotonic() - started) * 1000, 1), attempts
        return result

    def _is_passing(self, error: BaseException) -> bool:
        if isinstance(error, ToolError) and error.code in self._config.errors:
            return self._config.errors[error.code] == "retry"
        return isinstance(error, TemporaryError | ConnectionError | TimeoutError)
