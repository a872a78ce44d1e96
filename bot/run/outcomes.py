"""How a step can end."""

import msgspec

from storage.states import Outcome, WaitingFor


class Continue(msgspec.Struct, frozen=True):
    pass


class Requeue(msgspec.Struct, frozen=True):
    """Let go of the lease, and go on from stored state."""


class Wait(msgspec.Struct, frozen=True):
    waiting_for: WaitingFor
    until: float | None = None


class Answered(msgspec.Struct, frozen=True):
    text: str


class Stopped(msgspec.Struct, frozen=True):
    outcome: Outcome
    reason: str  # for people


Next = Continue | Requeue | Wait | Answered | Stopped
