"""What every kind of tool looks like to the gateway."""

import hashlib
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

Json = dict[str, Any]

# A parameter's schema may carry this key: true if its value must have been seen in the thread, false if it may be new.
PROVENANCE = "x-provenance"


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"
    DESTRUCTIVE = "destructive"


class ToolError(Exception):
    """A failure that the model may read. From a write, it means that nothing changed.

    Any other exception from a write leaves its outcome unknown.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


class TemporaryError(ToolError):
    """A failure that may pass, so a read is tried again."""

    def __init__(self, code: str, message: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(code, message)
        self.retry_after_seconds = retry_after_seconds


class OutcomeUnknown(Exception):
    """A write broke off and may or may not have happened. The reason is shown to people."""


class SetupError(Exception):
    """Something that the operator must mend. The message is shown alone, so it names the cause and the fix."""


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class ToolResult:
    """What a tool returns when bare data is not enough."""

    data: Any = None
    summary: str | None = None  # one line on what a write changed
    as_of: datetime | None = None  # when the data was true, if not now
    files: tuple[File, ...] = ()  # kept in the thread's workspace


@dataclass(kw_only=True)
class ToolContext:
    """Who is calling and for what. It comes from the program, never from the model."""

    requester: str | None = None  # a Slack user id; None where an alert started the run
    channel: str = ""
    run_id: str = ""
    idempotency_key: str = ""  # the same on every attempt at one approved call
    facts: Mapping[str, str] = field(default_factory=dict)  # from the task card
    constraints: tuple[str, ...] = ()  # from the task card
    progress: Callable[[str], None] = lambda text: None  # shows a line on the card; safe from any thread


Handler = Callable[[ToolContext, Json], Awaitable[Any]]


@dataclass(kw_only=True, eq=False)
class Tool:
    name: str
    description: str
    parameters: Json  # JSON Schema of an object
    effect: Effect
    run: Handler  # returns JSON data, text or a ToolResult
    target: str = ""  # what the tool acts on and how (URL, argv, source). Only its hash is stored or shown
    idempotent: bool = False
    interruptible: bool = True  # false where cancelling `run` would leave the work going, as in a thread
    cacheable: bool = True
    timeout_seconds: float | None = None
    validator: Handler | None = None  # raises ToolError to refuse a call
    previewer: Handler | None = None  # a dry run: text, JSON data, or {"before": …, "after": …}
    checker: Handler | None = None  # whether the change is there

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever an approval given for the old tool should no longer count."""
        identity = json.dumps([self.name, self.parameters, self.effect, self.target], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:32]
