"""The first format. The Record class of each table says what its columns mean."""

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


def tally() -> list[sa.Column[Any]]:
    return [
        *columns(TEXT, "profile release channel origin"),
        *columns(INT, "at runs completed failed handed_off steps tokens calls invalid"),
        *columns(INT, "first_tries first_successes retried recovered approved rejected"),
        *columns(REAL, "cost seconds"),
    ]


def upgrade() -> None:
    _conversations()
    _runs()
    _ledger()
    _audit()
    _outbox()
    _shared_state()
    _measures()
    _triggers()
    _releases()
    _memory()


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
    index("ledger_twins", "ledger", "digest channel")  # with both, or SQLite would search the whole channel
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


def _measures() -> None:
    table("run_tallies", "run", *columns(TEXT, "run"), *tally())
    index("run_tallies_by_time", "run_tallies", "at")
    table("hour_tallies", "at profile release channel origin", *tally())
    table("pruned_threads", "thread", *columns(TEXT, "thread"), *columns(REAL, "at"))
    index("outbox_failed", "outbox", "id", "failure IS NOT NULL")


def _triggers() -> None:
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


def _releases() -> None:
    table("feedback", "run voter", *columns(TEXT, "run voter note"), *columns(BOOL, "up"), *columns(REAL, "at"))
    index("feedback_notes", "feedback", "at", "note <> ''")
    table("reviews", "run", *columns(TEXT, "run cause evidence"), *columns(BOOL, "dealt_with"), *columns(REAL, "at"))
    index("reviews_by_time", "reviews", "dealt_with at")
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


def _memory() -> None:
    texts = "id owner only_in key fact purpose source author run embedded_by vector"
    table("memories", "id", *columns(TEXT, texts), *columns(REAL, "saved_at"))
    index("one_memory_for_a_key", "memories", "owner only_in key", unique=True)
