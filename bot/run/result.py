"""What came of one call."""

from typing import Any

import msgspec


class Result(msgspec.Struct):
    """Already cleaned."""

    data: Any = None
    code: str | None = None  # set where it failed
    message: str = ""
    summary: str = ""
    as_of: float | None = None
    files: dict[str, str] = {}  # name to text
    is_source: bool = True
    replies: list[str] = []  # where it is a person's reply: the ts of each message
    next_move: str = ""  # said to the model again after the step's results. It holds no text from a tool
    # The rest is for the trace.
    detail: str | None = None  # a traceback
    refused: bool = False  # by a guard, a validator or a dry run, so the tool never ran
    cached: bool = False
    ms: float | None = None
    attempts: int = 1

    @property
    def status(self) -> str:
        return "error" if self.code else "empty" if self.data in (None, "", [], {}) and not self.files else "ok"


def refusal(code: str, message: str, *, refused: bool = False, next_move: str = "") -> Result:
    """An error of our own. It may repeat what the model made up, so it is no source."""
    return Result(code=code, message=message, is_source=False, refused=refused, next_move=next_move)
