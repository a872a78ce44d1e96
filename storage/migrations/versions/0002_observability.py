"""Counts for the measures, and what retention has dealt with."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT, INT, REAL = sa.Text(), sa.BigInteger(), sa.Double[float]()


def columns(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def table(name: str, key: str, *parts: Any) -> None:
    op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key.split()))


def tally() -> list[sa.Column[Any]]:
    return [
        *columns(TEXT, "profile release channel origin"),
        *columns(INT, "at runs completed failed handed_off steps tokens calls invalid"),
        *columns(INT, "first_tries first_successes retried recovered approved rejected"),
        *columns(REAL, "cost seconds"),
    ]


def upgrade() -> None:
    table("run_tallies", "run", *columns(TEXT, "run"), *tally())
    op.create_index("run_tallies_by_time", "run_tallies", ["at"])
    table("hour_tallies", "at profile release channel origin", *tally())
    table("pruned_threads", "thread", *columns(TEXT, "thread"), *columns(REAL, "at"))
    failed = sa.text("failure IS NOT NULL")
    op.create_index("outbox_failed", "outbox", ["id"], sqlite_where=failed, postgresql_where=failed)
