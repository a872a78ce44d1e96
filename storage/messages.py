"""A thread's log: every message that a model was sent or gave, from all of the thread's runs, in order."""

from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import ClassVar

import msgspec

from storage.event_types import Spans
from storage.records import Json
from storage.transaction import Record

# The one listed tool through which a model calls those that it has found by a search.
USE_FOUND_TOOL = "use_found_tool"
ERASED = "[erased]"  # in place of a word that its author took back


class Call(msgspec.Struct):
    step: int  # the seq of the message that made it
    position: int  # our key for it: models reuse their ids
    id: str
    name: str
    raw_arguments: str
    arguments: Json = {}  # once parsed


class _Found(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    arguments: msgspec.Raw = msgspec.Raw(b"{}")


class Kind(StrEnum):
    """What a message is, or a passage of one."""

    REQUEST = auto()  # the words of someone who may ask: a request, a correction, or the reply to a question
    CONTEXT = auto()  # what others said in the thread, and alerts
    FILE = auto()  # an attachment, or a message that was forwarded
    RESULT = auto()  # what a tool returned
    MODEL = auto()
    FRAMING = auto()  # the program's own words, such as the task card and its refusals


class Passage(msgspec.Struct, array_like=True):
    """A stretch of a message's text that came from people. All around it, such as the speaker's name, is framing."""

    kind: Kind
    start: int
    end: int
    by: str  # its author in Slack; empty where there are several, or it is not known
    ts: list[str]  # the Slack messages that it was made from, in the thread's channel


@dataclass(slots=True)
class Message(Record):
    TABLE: ClassVar = "messages"
    KEY: ClassVar = ("thread", "seq")

    thread: str
    seq: int
    run: str
    role: str
    position: int | None  # for a result: which call of its run's latest step it answers
    tokens: int
    kind: Kind
    body: Json  # in the shape of Chat Completions, with whatever the provider needs back
    folded: bool = False  # into the summary
    heading: str = ""  # our own words before it: the time, or whose result this is. Never a source
    passages: list[Passage] = field(default_factory=list)
    at: float = 0.0

    @property
    def is_source(self) -> bool:
        """Whether any of it came from outside the program and the model."""
        return self.kind not in (Kind.MODEL, Kind.FRAMING)

    @property
    def text(self) -> str:
        return text_of(self.body)

    @property
    def calls(self) -> list[Call]:
        return calls_of(self.body, self.seq)

    @property
    def images(self) -> list[str]:
        """As data URLs."""
        parts = self.body.get("content")
        return [part["image_url"]["url"] for part in parts if "image_url" in part] if isinstance(parts, list) else []


def text_of(body: Json) -> str:
    content = body.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def calls_of(body: Json, step: int) -> list[Call]:
    """A call through USE_FOUND_TOOL is a call to the tool that it names, for the gateway and the trace alike."""
    calls = []
    for position, made in enumerate(body.get("tool_calls") or ()):
        call = Call(step, position, made["id"], made["function"]["name"], made["function"]["arguments"])
        if call.name == USE_FOUND_TOOL:
            with suppress(msgspec.MsgspecError, RecursionError):  # then it is vetted as it is, and told why not
                found = msgspec.json.decode(call.raw_arguments, type=_Found)
                call.name, call.raw_arguments = found.name, bytes(found.arguments).decode()
        calls.append(call)
    return calls


def add_to_spans(spans: Spans, seq: int) -> None:
    if spans and spans[-1][1] == seq - 1:
        spans[-1] = [spans[-1][0], seq]  # a new list, as events that are not yet stored share the old one
    else:
        spans.append([seq, seq])
