"""Every call to a model: within budget, retried, with a fallback, and recorded."""

import asyncio
import dataclasses
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import msgspec

from bot.agent import budgets
from bot.agent.spending import OUTPUT_TOKENS, Reservation, Spending
from bot.config.schema import Config
from bot.gateway.retries import Breaker, with_retries
from bot.models.encoding import dumps
from bot.models.interface import Fault, Model, ModelError, Reply, Request, Usage
from bot.privacy.masking import Masker
from bot.run.session import Session
from bot.run.tokens import estimate_tokens
from storage.clock import Clock
from storage.event_types import Fallback, ModelCall, ModelFailed, ModelInterrupted, ModelReply, Step
from tools.contract import Json

TOKENS_A_SECOND = 100  # that a fast model writes


class Prepared(msgspec.Struct, frozen=True):
    request: Request
    input_tokens: int  # an estimate
    sent: ModelCall  # what the call's event says of the request


class ModelCalls:
    def __init__(self, config: Config, model: Model, default_model: str, masker: Masker, clock: Clock) -> None:
        self.default_model = default_model
        self._config, self._model, self._masker = config, model, masker
        self._spending = Spending(config)
        self._breakers: dict[str, Breaker] = defaultdict(lambda: Breaker(clock))

    async def ask(
        self,
        session: Session,
        prepare: Callable[[str], Prepared],
        purpose: type[ModelReply] = Step,
        model: str | None = None,
    ) -> Reply:
        """`prepare` is given the model's name, and again the fallback's. Raises ModelError or BudgetError."""
        model, fallback = model or session.profile.model or self.default_model, self._config.model.fallback
        is_up = self._breakers[model].allows()
        has_waited = session.run.report.outage is not None
        if fallback and fallback != model:
            try:
                if is_up:
                    return await self._ask_one(session, prepare(model), purpose, is_down=has_waited)
            except ModelError as error:
                if error.fault in (Fault.OVERFLOW, Fault.PREFIX):  # the request is at fault, and its caller mends it
                    raise
            session.record(Fallback(fallback))
            model, is_up = fallback, self._breakers[fallback].allows()
        # With nothing else left to try, an open breaker still allows one attempt: a refusal helps nobody.
        return await self._ask_one(session, prepare(model), purpose, is_down=has_waited or not is_up)

    async def _ask_one(self, session: Session, call: Prepared, purpose: type[ModelReply], *, is_down: bool) -> Reply:
        """A model that is known to be down gets one attempt, as the run will wait before the next."""
        breaker, started = self._breakers[call.request.model], time.monotonic()
        retried = (Fault.MALFORMED,) if is_down else (Fault.MALFORMED, Fault.TEMPORARY)

        def is_passing(error: BaseException) -> bool:
            return isinstance(error, ModelError) and error.fault in retried

        try:
            reply = await with_retries(lambda: self._attempt(session, call, purpose), is_passing)
        except ModelError as error:
            breaker.note(worked=error.fault is not Fault.TEMPORARY)
            if error.fault is Fault.TEMPORARY and session.agent is None:  # an outage is no working time
                session.run.seconds -= time.monotonic() - started
            raise
        breaker.note(worked=True)
        return reply

    async def _attempt(self, session: Session, call: Prepared, purpose: type[ModelReply]) -> Reply:
        request, is_step = call.request, purpose is Step
        budgets.check(session, call.input_tokens, is_step=is_step)
        held = await self._spending.reserve(session, request, call.input_tokens)
        if held.output_tokens != request.max_output_tokens:
            request = dataclasses.replace(request, max_output_tokens=held.output_tokens)
        started = time.monotonic()

        def settle(usage: Usage) -> dict[str, Any]:
            """The fields that the event of any finished call has."""
            sampling = {"temperature": request.temperature, "max_output_tokens": held.output_tokens}
            spent = {"ms": _ms(started), "cost": self._spending.settle(session, held, usage)}
            return msgspec.structs.asdict(call.sent) | sampling | spent

        try:
            reply = await self._model.complete(request)
        except ModelError as error:
            timed_out = time.monotonic() - started >= self._config.model.timeout_seconds
            fields = settle(error.usage or (_unreported(held, started) if timed_out else Usage(0, 0)))
            failed = ModelFailed(**fields, purpose=purpose.KIND, fault=error.fault, reason=error.reason)
            session.record(failed, self._masker.mask(error.detail))
            raise
        except (asyncio.CancelledError, Exception):
            cost = self._spending.settle(session, held, _unreported(held, started))
            session.record(ModelInterrupted(purpose.KIND, request.model, _ms(started), cost))
            raise
        usage = reply.usage or Usage(call.input_tokens, estimate_tokens(str(reply.message)))
        session.run.steps += is_step
        replied = purpose(
            **settle(usage),
            input_tokens=usage.input_tokens,
            cached_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_tokens=usage.output_tokens,
        )
        session.record(replied, self._for_the_trace(reply.raw))
        return reply

    def _for_the_trace(self, body: Json) -> str | None:
        """The counts of tokens hold no text, and their names would make the masker read every reply closely."""
        masked = self._masker.mask_data(body | {"usage": None})
        return dumps(masked | {"usage": body.get("usage")}).decode() if body else None


def _unreported(held: Reservation, started: float) -> Usage:
    """A provider bills for a call that we broke off, and never says how much."""
    written = int((time.monotonic() - started) * TOKENS_A_SECOND)
    return Usage(held.input_tokens, min(written, held.output_tokens or OUTPUT_TOKENS))


def _ms(started: float) -> float:
    return round((time.monotonic() - started) * 1000, 1)
