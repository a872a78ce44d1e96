"""Schedules and alerts. storage/schedules.py and storage/alerts.py say what each column means."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT, INT, REAL, BOOL = sa.Text(), sa.BigInteger(), sa.Double[float](), sa.Boolean()


def columns(kind: Any, names: str) -> list[sa.Column[Any]]:
    """A name that ends in `?` may be null."""
    return [sa.Column(name.rstrip("?"), kind, nullable=name.endswith("?")) for name in names.split()]


def table(name: str, key: str, *parts: Any) -> None:
    op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key.split()))


def index(name: str, on: str, names: str, where: str = "") -> None:
    condition = sa.text(where) if where else None
    op.create_index(name, on, names.split(), sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    table(
        "schedules",
        "name",
        *columns(TEXT, "name cron timezone owner channel prompt run? reported?"),
        *columns(INT, "daily_tokens failures"),
        *columns(BOOL, "in_config counted"),
        *columns(REAL, "next_at? daily_cost?"),
    )
    table(
        "incidents",
        "thread",
        *columns(TEXT, "thread source kin run? titles"),
        *columns(INT, "total resolved repeats"),
        *columns(REAL, "opened_at heard_at"),
    )
    index("incidents_of_source", "incidents", "source opened_at")
    table("alerts", "source key", *columns(TEXT, "source key thread episode"), *columns(REAL, "heard_at"))
    index("alerts_by_time", "alerts", "heard_at")
    index("threads_with_cards", "threads", "channel active_at", "card <> '{}'")
