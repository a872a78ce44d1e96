"""Running a call that only reads: cached, throttled, timed and retried."""

import asyncio
import dataclasses
import time
from collections import defaultdict
from typing import Any

from bot.config.schema import Config
from bot.gateway import results
from bot.gateway.calls import Batch, Builtin, Pause, context_for, digest
from bot.gateway.privacy import Privacy
from bot.gateway.results import Result
from bot.gateway.retries import Breaker, with_retries
from bot.gateway.rules import timeout_of
from bot.gateway.session import Session
from bot.gateway.throttle import Throttle
from bot.gateway.vetting import Vetted
from storage.clock import Clock
from tools.contract import TemporaryError, ToolError

CACHE_SECONDS = 5


class Reads:
    def __init__(self, config: Config, privacy: Privacy, throttle: Throttle, clock: Clock) -> None:
        self.writes_made = 0  # any write, by any run here, clears every cache
        self._config, self._privacy, self._throttle, self._clock = config, privacy, throttle, clock
        self._breakers: dict[str, Breaker] = defaultdict(lambda: Breaker(clock))

    async def run(self, session: Session, vetted: Vetted) -> Result | Pause | Batch:
        tool = vetted.tool
        if not (tool.cacheable and self._config.policy_for(tool.name).cache):
            return await self._fetch(session, vetted)
        cache, key = session.scratch.setdefault("cache", {}), digest(tool.name, vetted.arguments)
        if key in cache:
            # A model that asks again at its very next step, or for a third time, is polling.
            kept, cache[key] = cache[key], None
            if kept is not None:
                result: Result = kept[0]
                step, moment, writes = kept[1:]
                if (
                    session.run.steps > step + 1
                    and self._clock.now() < moment + CACHE_SECONDS
                    and writes == self.writes_made
                ):
                    return dataclasses.replace(result, facts={"cached": True, "fetched_at": moment})
            return await self._fetch(session, vetted)
        moment, writes = self._clock.now(), self.writes_made
        fetched = await self._fetch(session, vetted)
        if isinstance(fetched, Result) and not fetched.code:
            cache[key] = (dataclasses.replace(fetched), session.run.steps, moment, writes)
        return fetched

    async def _fetch(self, session: Session, vetted: Vetted) -> Result | Pause | Batch:
        tool, breaker = vetted.tool, self._breakers[vetted.tool.name]
        if not breaker.allows():
            message = f"`{tool.name}` keeps failing and is being left alone for now. Go on without it, or say so."
            return results.refusal("TOOL_UNAVAILABLE", message)
        started, attempts = time.monotonic(), 0

        async def attempt() -> Any:
            nonlocal attempts
            attempts += 1
            async with self._throttle.turn(tool.name), asyncio.timeout(timeout_of(self._config, tool)):
                return await tool.run(context_for(session, tool), vetted.revealed)

        def is_worth_retrying(error: BaseException) -> bool:
            # A plain function that timed out is still running, and is not started beside itself.
            return self._is_passing(error) and (tool.interruptible or not isinstance(error, TimeoutError))

        try:
            returned = await with_retries(attempt, is_worth_retrying)
            breaker.note(worked=True)
            if isinstance(returned, Pause | Batch):
                return returned
            found: dict[str, str] = {}
            result = await results.success(self._privacy, session, returned, found)
            self._privacy.remember(session, found)
        except Exception as error:
            if session.abandoned:
                raise
            breaker.note(worked=not self._is_passing(error))
            result = results.failure(self._privacy, session, error)
        if isinstance(tool, Builtin):
            result.is_source = tool.is_source and not result.code
        result.facts |= {"ms": round((time.monotonic() - started) * 1000, 1), "attempts": attempts}
        return result

    def _is_passing(self, error: BaseException) -> bool:
        if isinstance(error, ToolError) and error.code in self._config.errors:
            return self._config.errors[error.code] == "retry"
        return isinstance(error, TemporaryError | ConnectionError | TimeoutError)
