"""What a run may spend in steps, tokens and time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.config.profiles import Budget, Profile
from bot.config.schema import Config
from bot.run.session import Session
from storage.run_state import Calling, Thinking

TIMER_SLACK_SECONDS = 0.01


class BudgetError(Exception):
    """The message says which budget, for people."""


def budget_of(config: Config, profile: Profile, extensions: int) -> Budget:
    """Each extension gives the same again."""
    base, times = config.budget_for(profile), 1 + extensions
    if times == 1:
        return base
    return Budget(
        steps=base.steps * times,
        tokens=base.tokens * times,
        seconds=base.seconds * times,
        cost=base.cost and base.cost * times,
    )


def out_of_time(budget: Budget) -> BudgetError:
    return BudgetError(f"I reached this run's time budget of {budget.seconds:g} seconds.")


@asynccontextmanager
async def time_limit(budget: Budget) -> AsyncIterator[asyncio.Timeout]:
    """Raises BudgetError when the timer runs out. It starts unset."""
    try:
        async with asyncio.timeout(None) as timer:
            yield timer
    except TimeoutError:
        if timer.expired():
            raise out_of_time(budget) from None
        raise


def set_timer(timer: asyncio.Timeout, session: Session) -> None:
    """For the run's next move. Model calls and reads count against its time. Waits and approved writes are free."""
    seconds_left = session.budget.seconds - session.journal.seconds
    is_timed = isinstance(session.run.phase, Thinking | Calling)
    if timer.expired() or (is_timed and seconds_left <= 0):
        raise out_of_time(session.budget)
    deadline = asyncio.get_running_loop().time() + seconds_left
    if not is_timed:
        timer.reschedule(None)
    elif abs(deadline - (timer.when() or 0)) > TIMER_SLACK_SECONDS:  # from one move to the next, it seldom changes
        timer.reschedule(deadline)


def check(session: Session, input_tokens: int, *, is_step: bool) -> None:
    run, budget = session.run, session.budget
    if is_step and run.steps >= budget.steps:
        raise BudgetError(f"I reached this run's budget of {budget.steps} steps.")
    if run.tokens + input_tokens > budget.tokens:
        raise BudgetError(f"I reached this run's budget of {budget.tokens:,} tokens.")
