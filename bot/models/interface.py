"""What the loop knows of a model.

Messages are stored in the shape of Chat Completions, whichever API is spoken:
  {"role": "user", "content": text, or a list of text and image_url parts}
  {"role": "assistant", "content": text or None, "tool_calls": […], and whatever the provider needs back}
  {"role": "tool", "tool_call_id": id, "content": text}
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

import msgspec

from bot.models.history import History
from tools.contract import Json


@dataclass(slots=True)
class Request:
    model: str
    instructions: str
    messages: Sequence[Json]
    tools: Sequence[Json] = ()  # each {"name", "description", "parameters"}
    temperature: float | None = None  # left out where the model refuses it
    max_output_tokens: int | None = None
    history: History = field(default_factory=History, compare=False, repr=False)  # shared by a thread's steps
    cache_key: str | None = None  # the same for requests that begin alike; None for one that nothing will extend
    reasoning_effort: str | None = None  # a profile's own; otherwise that of the model's settings


class Usage(msgspec.Struct):
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0  # part of input_tokens
    cache_write_tokens: int = 0  # another part
    lasting_write_tokens: int = 0  # part of cache_write_tokens: those kept for an hour, at a higher price


@dataclass(slots=True)
class Reply:
    # An assistant message. Each of its tool_calls has an id that is unique within it, a name, and arguments as text.
    message: Json
    usage: Usage | None = None
    raw: Json = field(default_factory=dict, repr=False)  # the response body, for the trace
    cut_short: bool = False  # text that hit the output cap; a reply that is cut short never has calls


class Fault(StrEnum):
    TEMPORARY = "temporary"  # down, slow or rate-limited
    MALFORMED = "malformed"  # empty, a truncated call, or a call printed as text: worth asking again
    OVERFLOW = "overflow"  # the request is past the context window
    PREFIX = "prefix"  # the reasoning that was sent back doesn't fit what comes before it
    REFUSED = "refused"  # key, quota, model name or request: asking again won't help


class ModelError(Exception):
    def __init__(
        self,
        fault: Fault,
        reason: str,
        *,
        detail: str = "",
        retry_after_seconds: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(reason)
        self.fault = fault
        self.reason = reason  # our own sentence, fit for a channel
        self.detail = detail  # the provider's words, for the trace only
        self.retry_after_seconds = retry_after_seconds
        self.usage = usage  # what the failed attempt cost, if known


class Model(Protocol):
    async def complete(self, request: Request) -> Reply:
        """Make one attempt. Raises ModelError."""
