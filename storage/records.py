"""One class for each table. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, ClassVar

from storage.states import RunState, WriteState
from storage.transaction import Record

Json = dict[str, Any]

CROWD = "*"


@dataclass(slots=True)
class Thread(Record):
    TABLE: ClassVar = "threads"

    id: str
    channel: str
    ts: str | None  # of its first message in Slack; None until a thread that we open is posted
    active_at: float
    speaker: str | None = None  # the only person who has spoken, or CROWD
    # The rest belongs to the run that is with the model.
    seen_ts: str = ""  # Slack has been asked for everything up to this message
    card: Json = field(default_factory=dict)  # the task card
    summary: Json = field(default_factory=dict)
    notes: Json = field(default_factory=dict)
    next_seq: int = 0
    tainted: bool = False  # holds text from an alert, a bot, a file or someone who may not ask


class Role(StrEnum):
    """What a message in the inbox is for."""

    REQUEST = auto()  # gets an answer of its own
    REPLY = auto()  # answers or corrects a run
    CONTEXT = auto()
    COMMAND = auto()  # dealt with on arrival


@dataclass(slots=True)
class Incoming(Record):
    TABLE: ClassVar = "inbox"
    KEY: ClassVar = ("channel", "ts")

    channel: str
    ts: str
    author: str
    text: str  # masked, still in Slack's markup; emptied once taken
    bot_name: str | None = None  # set for what bots and alerts say
    files: list[Json] = field(default_factory=list)
    thread: str = ""
    role: Role = Role.CONTEXT
    run: str | None = None
    taken: bool = False


@dataclass(slots=True)
class Message(Record):
    """One message of a thread's transcript, as a model is sent it."""

    TABLE: ClassVar = "messages"
    KEY: ClassVar = ("thread", "seq")

    thread: str
    seq: int
    run: str
    role: str
    position: int | None  # for a result: which call of the step it answers
    tokens: int
    is_source: bool  # whether an identifier in it counts as seen
    body: Json
    folded: bool = False  # into the summary


@dataclass(slots=True)
class WorkspaceFile(Record):
    TABLE: ClassVar = "files"
    KEY: ClassVar = ("thread", "name", "part")

    thread: str
    name: str
    run: str
    is_source: bool
    text: str
    part: int = 0  # a large file is several rows, so that no one statement holds up the event loop


class Origin(StrEnum):
    PERSON = auto()
    SCHEDULE = auto()
    ALERT = auto()


@dataclass(slots=True)
class Run(Record):
    TABLE: ClassVar = "runs"

    id: str
    thread: str
    channel: str
    requester: str | None
    created_at: float
    moved_at: float  # when its state last changed
    turn_at: float  # its place in the queue
    origin: Origin = Origin.PERSON
    source: str = ""  # the name of its schedule or webhook
    profile: str = ""  # empty until it has been admitted
    release: str = ""
    state: RunState = RunState.QUEUED
    waiting_for: str | None = None  # a WaitingFor
    outcome: str | None = None  # an Outcome
    owner: str | None = None  # the worker that leases it
    epoch: int = 0  # rises with each lease, and fences out earlier ones
    with_model: bool = False  # holds its thread's one turn; given up while a write runs
    poked: bool = False  # something happened while it ran, so it must look again before it waits
    shown: bool = False  # has a task card in Slack
    cancelled_by: str | None = None
    interruptions: int = 0  # since it last made progress
    extensions: int = 0  # of its budget
    steps: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    seconds: float = 0.0  # working time
    wake_at: float | None = None
    ended_at: float | None = None
    goal: str = ""
    notes: Json = field(default_factory=dict)  # the loop's own small state
    report: Json = field(default_factory=dict)  # for people: answer, reason, activity, reads and caveats

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(slots=True)
class Entry(Record):
    """A row of the ledger: one call that writes. Its id is the idempotency key."""

    TABLE: ClassVar = "ledger"

    id: str
    run: str
    thread: str
    channel: str
    step: int  # the seq of the message that made the call
    position: int
    item: int  # from 1 in a write over many rows, else 0
    card: str  # entries that are decided together share one
    tool: str
    fingerprint: str
    arguments: str  # JSON
    digest: str  # of the tool's name and the arguments
    effect: str
    needed: int  # different approvers
    approvers: list[str]
    created_at: float
    changed_at: float
    expires_at: float
    escalate_at: float | None = None
    break_glass: bool = False
    auto_rule: str | None = None  # the rule in config that approved it
    why: str = ""
    preview: str | None = None  # JSON: the dry run
    earlier_preview: str | None = None  # of the approval that this one replaces
    warning: str = ""
    state: WriteState = WriteState.PROPOSED
    votes: list[Json] = field(default_factory=list)  # each {"by", "at", "verdict"}, and maybe a "reason"
    replaced: bool = False  # by a fresh entry for the same call
    owner: str | None = None  # the worker in which the tool is still running
    attempts: int = 0
    doubt: str | None = None  # a Doubt
    note: str = ""  # why it is in its state, for people
    progress: str = ""
    summary: str = ""  # what it changed
    result: str | None = None  # JSON, for the model; where large, the id of a body (see ledger.load_results)

    @property
    def is_one_of_many(self) -> bool:
        """A row of a write over many, or a call on an earlier call's card."""
        return bool(self.item) or not self.card.startswith(self.id)

    @property
    def approved_by(self) -> list[str]:
        return [vote["by"] for vote in self.votes if vote["verdict"] in ("approve", "break_glass")]


@dataclass(slots=True)
class Event(Record):
    """A line of the audit log. `data` holds names, ids and figures; content goes in the body, which can be pruned."""

    TABLE: ClassVar = "events"

    run: str  # empty for what concerns no one run
    at: float
    kind: str
    data: Json
    body: str | None = None


@dataclass(slots=True)
class Body(Record):
    TABLE: ClassVar = "bodies"

    id: str  # starts with its run's id and ":", or with "#" for a prompt or tool list that runs share
    text: str


@dataclass(slots=True)
class Post(Record):
    """Something to show in Slack. It is rendered from current state each time that it is sent."""

    TABLE: ClassVar = "outbox"

    id: int
    key: str
    kind: str
    ref: str  # what it is about: a run, a card or an entry
    run: str | None
    lane: str  # one sender at a time holds a lane
    channel: str  # or a user's id, for a DM
    thread: str | None
    data: Json
    sent: list[str]  # the ts of each message that it has become
    priority: int
    revision: int
    attempts: int
    uncertain: bool  # an earlier attempt may have reached Slack
    owner: str | None
    failure: str | None
    created_at: float
    due_at: float | None  # None once Slack is up to date
