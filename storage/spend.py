"""What each user, channel and schedule, and the whole bot, has spent on each day (UTC)."""

from collections.abc import Iterable

from storage.transaction import Transaction

EVERYONE = "all"


def day_of(moment: float) -> int:
    return int(moment // 86400)


def add(tx: Transaction, day: int, scopes: Iterable[str], tokens: int, cost: float) -> None:
    tx.run_many(
        """INSERT INTO spend (day, scope, tokens, cost) VALUES (:day, :scope, :tokens, :cost) ON CONFLICT (day, scope)
           DO UPDATE SET tokens = spend.tokens + excluded.tokens, cost = spend.cost + excluded.cost""",
        [(day, scope, tokens, cost) for scope in scopes],
    )


def total(tx: Transaction, scope: str, *, days: int = 1) -> tuple[int, float]:
    """Tokens and cost, over today and the days before it."""
    ((tokens, cost),) = tx.rows(
        "SELECT sum(tokens), sum(cost) FROM spend WHERE day > :after AND scope = :scope",
        after=day_of(tx.now) - days,
        scope=scope,
    )
    return int(tokens or 0), cost or 0.0
