"""What a run may spend in steps, tokens and time."""

from bot.config.profiles import Budget, Profile
from bot.config.schema import Config
from bot.run.session import Session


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


def check(session: Session, input_tokens: int, *, is_step: bool) -> None:
    run, budget = session.run, session.budget
    if is_step and run.steps >= budget.steps:
        raise BudgetError(f"I reached this run's budget of {budget.steps} steps.")
    if run.tokens + input_tokens > budget.tokens:
        raise BudgetError(f"I reached this run's budget of {budget.tokens:,} tokens.")
