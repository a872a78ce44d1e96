"""Feedback, the review queue, versions and their trials."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TEXT, INT, REAL, BOOL = sa.Text(), sa.BigInteger(), sa.Double[float](), sa.Boolean()


def columns(kind: Any, names: str) -> list[sa.Column[Any]]:
    """A name that ends in `?` may be null."""
    return [sa.Column(name.rstrip("?"), kind, nullable=name.endswith("?")) for name in names.split()]


def table(name: str, key: str, *parts: Any) -> None:
    op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key.split()))


def upgrade() -> None:
    table("feedback", "run voter", *columns(TEXT, "run voter note"), *columns(BOOL, "up"), *columns(REAL, "at"))
    noted = sa.text("note <> ''")
    op.create_index("feedback_notes", "feedback", ["at"], sqlite_where=noted, postgresql_where=noted)
    table("reviews", "run", *columns(TEXT, "run cause evidence"), *columns(BOOL, "dealt_with"), *columns(REAL, "at"))
    op.create_index("reviews_by_time", "reviews", ["dealt_with", "at"])
    table("versions", "id", *columns(TEXT, "id profile content"), *columns(BOOL, "has_default_model"))
    table(
        "releases",
        "profile",
        *columns(TEXT, "profile configured serving previous? candidate? rolled_back trial flagged? notice"),
        *columns(REAL, "share pass_mark since"),
        *columns(BOOL, "in_config"),
    )
    table("trial_threads", "trial thread", *columns(TEXT, "trial thread version"))
    table(
        "eval_scores",
        "version suite",
        *columns(TEXT, "version suite"),
        *columns(INT, "passed total"),
        *columns(REAL, "at"),
    )
