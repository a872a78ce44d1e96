"""The loop. It is a function of stored state, so starting, resuming and recovering are one path."""

import asyncio
from collections.abc import Awaitable, Callable

from bot.agent import audience, budgets, grounding, pauses
from bot.agent.chat import Chat
from bot.agent.context.inputs import Inputs
from bot.agent.links import LinkGuard
from bot.agent.model_calls import ModelCalls
from bot.agent.rereading import Rereading
from bot.agent.steps import Steps
from bot.gateway.gateway import Gateway
from bot.gateway.readers import Channels
from bot.gateway.replies import inline_room, reply_to
from bot.gateway.sign_in import waiting as sign_in
from bot.run.outcomes import Answered, Continue, Next, Requeue, Stopped, Wait
from bot.run.result import refusal
from bot.run.session import Session
from storage.run_state import Answering, AwaitingWrites, Calling, Paused, Reporting, SigningIn, Thinking, Undoing

MOVES_AT_ONCE = 10  # in one turn of the event loop


class Loop:
    def __init__(
        self, gateway: Gateway, model_calls: ModelCalls, chat: Chat, rereading: Rereading, channels: Channels | None
    ) -> None:
        self.draining = False
        self._channels = channels
        self._gateway, self._config = gateway, gateway.config
        self._inputs = Inputs(gateway, chat)
        self._steps = Steps(gateway, model_calls, self._inputs)
        self._links = LinkGuard(gateway.config, chat)
        self._before_writing = rereading.before_writing
        self._turnstile = asyncio.Semaphore(MOVES_AT_ONCE)

    async def advance(self, session: Session) -> Requeue | Wait | Answered | Stopped:
        """Take a run as far as it can go without people. Raises BudgetError, ModelError or DirectoryError."""
        if self._channels and await audience.take_back_unreadable(self._channels, session):
            return Requeue()
        outcome: Next = Continue()
        while isinstance(outcome, Continue):
            await self._let_others_through()
            outcome = Requeue() if self.draining else await self._move(session)
            session.run.report.outage = None
        return outcome

    async def _move(self, session: Session) -> Next:
        gateway = self._gateway
        match session.run.phase:
            case Thinking():
                return gateway.objection(session) or await _on_the_clock(session, lambda: self._steps.take(session))
            case Calling() | Answering() if self._inputs.replies(session):
                return await self._hear_correction(session)
            case Calling() as phase:
                wait = await sign_in.pause_if_needed(session, phase, self._config.approval.expires_seconds)
                return wait or await _on_the_clock(session, lambda: gateway.take(session, session.open_calls))
            case SigningIn() as phase:
                return await sign_in.resume(session, phase)
            case AwaitingWrites() as phase:
                return await gateway.follow_up(session, phase, self._before_writing)
            case Reporting():
                return await gateway.report(session, session.open_calls)
            case Undoing() as phase:
                return await gateway.undo(session, phase, self._before_writing)
            case Paused() as phase:
                await self._links.check(session, phase.question or "")
                return await pauses.resume(self._config, self._inputs, session, phase)
            case Answering():
                return await self._conclude(session)

    async def _hear_correction(self, session: Session) -> Continue:
        """The model's last message was written before the requester edited theirs, so nothing comes of it."""
        for call in session.open_calls:
            overtaken = refusal("OVERTAKEN", "This never ran, because the requester said something new.", refused=True)
            await reply_to(self._config, session, call, overtaken, inline_room(self._config))
        session.run.phase = Thinking()
        return Continue()

    async def _conclude(self, session: Session) -> Next:
        answer = session.step.text if session.step else ""
        if self._config.guards.grounding and await grounding.needs_correction(session, answer):
            session.run.phase = Thinking()
            return Continue()
        await self._links.check(session, answer)
        return Answered(answer)

    async def _let_others_through(self) -> None:
        """A crowd of runs that wake together would otherwise all move before any event is acknowledged."""
        await self._turnstile.acquire()
        asyncio.get_running_loop().call_soon(self._turnstile.release)


async def _on_the_clock(session: Session, move: Callable[[], Awaitable[Next]]) -> Next:
    """Model calls and reads count against the run's time budget. Waits and approved writes are free."""
    seconds_left = session.budget.seconds - session.journal.seconds
    if seconds_left <= 0:
        raise budgets.out_of_time(session.budget)
    try:
        async with asyncio.timeout(seconds_left) as clock:
            return await move()
    except TimeoutError:
        if clock.expired():
            raise budgets.out_of_time(session.budget) from None
        raise
