"""What a run may spend: steps, tokens, time and money."""

from dataclasses import dataclass

from bot.config.profiles import Budget
from bot.config.schema import Config, Price
from bot.gateway.session import Session
from bot.models.interface import Usage
from storage import spend
from storage.transaction import Transaction

OUTPUT_TOKENS = 8192  # set aside for a reply where money is capped and the profile has no output cap
LEAST_OUTPUT_TOKENS = 256


class BudgetError(Exception):
    """The message says which budget, for people."""


@dataclass(frozen=True, slots=True)
class Cap:
    """On one day's spend."""

    scope: str
    name: str
    cost: float | None = None
    tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Reservation:
    output_tokens: int | None = None
    tokens: int = 0
    cost: float = 0.0


def cost_of(price: Price | None, usage: Usage) -> float:
    if price is None:
        return 0.0
    cached_rate = price.input if price.cached_input is None else price.cached_input
    fresh = usage.input_tokens - usage.cached_tokens
    return (fresh * price.input + usage.cached_tokens * cached_rate + usage.output_tokens * price.output) / 1e6


def budget_of(config: Config, session: Session) -> Budget:
    """Each extension gives the same again."""
    base, times = config.budget_for(session.profile), 1 + session.run.extensions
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
    if run.tokens and run.tokens + input_tokens > budget.tokens:
        raise BudgetError(f"I reached this run's budget of {budget.tokens:,} tokens.")


async def reserve(
    config: Config, session: Session, model: str, input_tokens: int, output_cap: int | None
) -> Reservation:
    """Set aside the most that a call can cost, so that runs can't overspend together, nor a crash hide it."""
    caps, run_cap = _daily_caps(config, session), session.budget.cost
    if not caps and run_cap is None:
        return Reservation(output_cap)
    price = config.prices.get(model)
    input_cost = cost_of(price, Usage(input_tokens, 0))

    def affordable(money: float, refusal: str) -> float:
        tokens = (money - input_cost) / (price.output / 1e6) if price and price.output else float("inf")
        if money < input_cost or tokens < min(LEAST_OUTPUT_TOKENS, output_cap or OUTPUT_TOKENS):
            raise BudgetError(refusal)
        return tokens

    most: float = output_cap or OUTPUT_TOKENS
    if run_cap is not None:
        most = min(most, affordable(run_cap - session.run.cost, f"I reached this run's cost budget of ${run_cap:g}."))

    def set_aside(tx: Transaction) -> Reservation | BudgetError:
        output = most
        for cap in caps:
            tokens, cost = spend.total(tx, cap.scope)
            if cap.tokens is not None and tokens + input_tokens > cap.tokens:
                return BudgetError(f"I reached {cap.name} daily budget of {cap.tokens:,} tokens.")
            if cap.cost is not None:
                try:
                    output = min(
                        output, affordable(cap.cost - cost, f"I reached {cap.name} daily cost cap of ${cap.cost:g}.")
                    )
                except BudgetError as error:
                    return error
        caps_money = run_cap is not None or any(cap.cost for cap in caps)
        held = Reservation(
            int(output) if caps_money else output_cap, input_tokens, cost_of(price, Usage(input_tokens, int(output)))
        )
        spend.add(tx, spend.day_of(tx.now), session.scopes, held.tokens, held.cost)
        tx.update(session.run, cost=session.run.cost + held.cost)
        return held

    if isinstance(held := await session.commit(set_aside), BudgetError):
        raise held
    return held


def settle(config: Config, session: Session, model: str, held: Reservation, usage: Usage) -> float:
    """Replace a reservation with what was really used, and return its cost."""
    run, cost = session.run, cost_of(config.prices.get(model), usage)
    run.input_tokens += usage.input_tokens
    run.cached_tokens += usage.cached_tokens
    run.output_tokens += usage.output_tokens
    run.cost = max(0.0, run.cost + cost - held.cost)
    session.charge(usage.input_tokens + usage.output_tokens - held.tokens, cost - held.cost)
    return cost


def _daily_caps(config: Config, session: Session) -> list[Cap]:
    run, daily = session.run, config.daily_cost
    if run.extensions:
        return []  # an approver has let it go on, and its own budget still holds
    caps = [Cap(**cap) for cap in run.notes.get("caps", ())]  # a schedule's or webhook's own
    if daily.user and run.requester:
        caps.append(Cap(f"user:{run.requester}", "your", daily.user))
    if daily.channel:
        caps.append(Cap(f"channel:{run.channel}", "this channel's", daily.channel))
    if daily.total:
        caps.append(Cap(spend.EVERYONE, "the bot's", daily.total))
    return caps
