"""The first format. storage/records.py says what each column means."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT, INT, REAL, BOOL = sa.Text(), sa.BigInteger(), sa.Double[float](), sa.Boolean()


def columns(kind: Any, names: str) -> list[sa.Column[Any]]:
    """A name that ends in `?` may be null."""
    return [sa.Column(name.rstrip("?"), kind, nullable=name.endswith("?")) for name in names.split()]


def serial() -> sa.Column[int]:
    return sa.Column("id", INT.with_variant(sa.Integer(), "sqlite"), primary_key=True)


def table(name: str, key: str, *parts: Any) -> None:
    op.create_table(name, *parts, sa.PrimaryKeyConstraint(*key.split()))


def index(name: str, on: str, names: str, where: str = "", *, unique: bool = False) -> None:
    condition = sa.text(where) if where else None
    op.create_index(name, on, names.split(), unique=unique, sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    _conversations()
    _runs()
    _ledger()
    _audit()
    _outbox()
    _shared_state()


def _conversations() -> None:
    table(
        "threads",
        "id",
        *columns(TEXT, "id channel ts? speaker? seen_ts card summary notes"),
        *columns(INT, "next_seq"),
        *columns(BOOL, "tainted"),
        *columns(REAL, "active_at"),
    )
    index("thread_in_slack", "threads", "channel ts", unique=True)
    table(
        "inbox",
        "channel ts",
        *columns(TEXT, "channel ts thread author bot_name? text files role run?"),
        *columns(BOOL, "taken"),
    )
    index("inbox_untaken", "inbox", "thread", "NOT taken")
    table(
        "messages",
        "thread seq",
        *columns(TEXT, "thread run role"),
        *columns(INT, "seq position? tokens"),
        *columns(BOOL, "is_source folded"),
        *columns(TEXT, "body"),
    )
    index("messages_unfolded", "messages", "thread seq", "NOT folded")
    table(
        "files",
        "thread name part",
        *columns(TEXT, "thread name run"),
        *columns(INT, "part"),
        *columns(BOOL, "is_source"),
        *columns(TEXT, "text"),
    )
    table("personal_data", "thread token", *columns(TEXT, "thread token value"))


def _runs() -> None:
    table(
        "runs",
        "id",
        *columns(TEXT, "id thread channel requester? origin source profile release state waiting_for? outcome?"),
        *columns(TEXT, "owner? cancelled_by?"),
        *columns(INT, "epoch interruptions extensions steps input_tokens cached_tokens output_tokens"),
        *columns(BOOL, "with_model poked shown"),
        *columns(REAL, "cost seconds turn_at wake_at? created_at moved_at ended_at?"),
        *columns(TEXT, "goal notes report"),
    )
    index("runs_of_thread", "runs", "thread ended_at")
    index("one_run_with_the_model", "runs", "thread", "with_model", unique=True)
    index("runs_queued", "runs", "turn_at", "state = 'queued'")
    index("runs_active", "runs", "state requester channel", "state IN ('queued', 'running')")
    index("runs_owned", "runs", "owner", "owner IS NOT NULL")
    index("runs_sleeping", "runs", "wake_at", "wake_at IS NOT NULL")
    index("runs_open", "runs", "channel", "ended_at IS NULL")
    index("runs_by_time", "runs", "created_at")


def _ledger() -> None:
    table(
        "ledger",
        "id",
        *columns(TEXT, "id run thread channel card tool fingerprint digest effect state doubt? owner? auto_rule?"),
        *columns(INT, "step position item needed attempts"),
        *columns(BOOL, "replaced break_glass"),
        *columns(REAL, "created_at changed_at expires_at escalate_at?"),
        *columns(TEXT, "arguments approvers votes why preview? earlier_preview? warning note progress summary result?"),
    )
    index("ledger_of_run", "ledger", "run step")
    index("ledger_of_thread", "ledger", "thread created_at")
    index("ledger_of_card", "ledger", "card")
    index("ledger_twins", "ledger", "digest")
    index("ledger_of_channel", "ledger", "channel changed_at")
    index("ledger_open", "ledger", "expires_at", "state IN ('proposed', 'approved', 'unknown')")
    index("ledger_to_escalate", "ledger", "escalate_at", "escalate_at IS NOT NULL")
    index("ledger_owned", "ledger", "owner", "owner IS NOT NULL")


def _audit() -> None:
    op.create_table("events", serial(), *columns(TEXT, "run kind data body?"), *columns(REAL, "at"))
    index("events_of_run", "events", "run")
    table("bodies", "id", *columns(TEXT, "id text"))
    refusal = "'The audit log is append-only.'"
    if op.get_bind().dialect.name == "sqlite":
        for verb in ("UPDATE", "DELETE"):
            op.execute(f"CREATE TRIGGER no_{verb} BEFORE {verb} ON events BEGIN SELECT RAISE(ABORT, {refusal}); END")
    else:
        op.execute(f"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE {refusal}; END$$")
        op.execute("CREATE TRIGGER no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON events EXECUTE FUNCTION refuse()")


def _outbox() -> None:
    op.create_table(
        "outbox",
        serial(),
        *columns(TEXT, "key kind ref run? lane channel thread? data sent owner? failure?"),
        *columns(INT, "priority revision attempts"),
        *columns(BOOL, "uncertain"),
        *columns(REAL, "created_at due_at?"),
    )
    index("outbox_key", "outbox", "key", unique=True)
    index("outbox_about", "outbox", "ref")
    index("outbox_due", "outbox", "priority id", "due_at IS NOT NULL AND owner IS NULL")
    index("outbox_held", "outbox", "lane", "owner IS NOT NULL")


def _shared_state() -> None:
    table("workers", "id", *columns(TEXT, "id"), *columns(REAL, "seen_at"))
    table("flags", "name", *columns(TEXT, "name value"))
    table("spend", "day scope", *columns(INT, "day tokens"), *columns(TEXT, "scope"), *columns(REAL, "cost"))
