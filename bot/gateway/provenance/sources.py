"""The texts of a thread that can vouch for a value, each with what it is."""

import json
import re
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial

import msgspec

from bot.gateway.provenance.matching import absent
from bot.run.session import Session
from storage import threads, workspace
from storage.messages import Call, Kind, Message
from storage.transaction import Transaction

_NOTED_READ = re.compile(r"(\d+\.\d+)\t([\w-]+)\t(.*)")


class Source(msgspec.Struct, frozen=True):
    kind: Kind
    text: str
    at: float = 0.0
    by: str = ""  # who wrote it
    call: Call | None = None  # that it is the result of
    file: str = ""  # its handle, if it is in the workspace
    reader: str = ""  # the tool, where a sub-agent called it

    @property
    def tool(self) -> str:
        return self.call.name if self.call else self.reader

    def vouches_for(self, values: list[str]) -> list[str]:
        """Never for a value in its own call's arguments: a search for anything repeats what was searched for."""
        missing = set(absent(values, [self.text]))
        found = [value for value in values if value not in missing]
        return absent(found, [self.call.raw_arguments]) if self.call else found


def noted_read(at: float, tool: str, result: str) -> str:
    """A line of the file that keeps a sub-agent's reads, which are in no message."""
    return f"{at:.6f}\t{tool}\t{result}"


def sources_in(message: Message, step: Message | None = None) -> Iterator[Source]:
    """`step` made the call that the message is the result of."""
    if message.kind is Kind.RESULT:
        call = step.calls[message.position] if step and message.position is not None else None
        yield Source(Kind.RESULT, message.text, message.at, call=call)
    for passage in message.passages:
        text = message.text[passage.start : passage.end]
        if message.role == "tool":  # the reply to a question
            text = str(json.loads(text).get("data", ""))
        yield Source(passage.kind, text, message.at, passage.by)


def in_log(messages: list[Message]) -> Iterator[Source]:
    steps: dict[str, Message] = {}  # the latest of each run
    for message in messages:
        if message.kind is Kind.MODEL:
            steps[message.run] = message
        else:
            yield from sources_in(message, steps.get(message.run))


def said(messages: list[Message]) -> Iterable[str]:
    """By those who may ask, and not by context, alerts or files."""
    requests = [message for message in messages if message.kind is Kind.REQUEST]
    return (source.text for source in in_log(requests) if source.kind is Kind.REQUEST)


async def stored_messages(session: Session, keys: list[str]) -> AsyncIterator[list[Message]]:
    """Pages of the whole thread, newest first, less messages that can't hold any of the keys."""
    await session.journal.flush()
    before, find = session.thread.next_seq, partial(threads.holding, thread_id=session.thread.id, keys=keys)
    while True:
        yield (page := await session.db.scan(partial(find, before_seq=before)))
        if len(page) < threads.PAGE:
            return
        before = page[-1].seq


async def stored(session: Session, keys: list[str]) -> AsyncIterator[list[Source]]:
    """Pages of the whole log and then the workspace, less what can't hold any of the keys."""
    async for page in stored_messages(session, keys):
        yield await session.db.scan(partial(_with_calls, messages=page))
    async for sources in stored_files(session, keys):
        yield sources


async def stored_files(session: Session, keys: list[str]) -> AsyncIterator[list[Source]]:
    """Pages of the workspace, less parts that can't hold any of the keys."""
    await session.journal.flush_files()
    after = ("", 0)
    while session.thread.notes.files:
        page_of_files = partial(_files, thread_id=session.thread.id, keys=keys, after=after)
        sources, after = await session.db.scan(page_of_files)
        if not sources:
            return
        yield sources


def _with_calls(tx: Transaction, messages: list[Message]) -> list[Source]:
    return [source for message in messages for source in sources_in(message, threads.step_of(tx, message))]


def _files(
    tx: Transaction, thread_id: str, keys: list[str], after: tuple[str, int]
) -> tuple[list[Source], tuple[str, int]]:
    """A file is what the text that brought its handle is: a result, an attachment, or a long message."""
    sources = []
    for part in workspace.sources_holding(tx, thread_id, keys, after):
        bringers = _with_calls(tx, threads.first_naming(tx, thread_id, part.name))
        if bringer := next((source for source in bringers if part.name in source.text), None):
            sources.append(Source(bringer.kind, part.text, bringer.at, bringer.by, bringer.call, part.name))
        else:
            sources += _noted_reads(part.name, part.text)
        after = (part.name, part.part)
    return sources, after


def _noted_reads(file: str, text: str) -> list[Source]:
    """What is not such a line has no known time."""
    lines = [(line, _NOTED_READ.fullmatch(line)) for line in text.split("\n")]
    reads = [Source(Kind.RESULT, read[3], float(read[1]), file=file, reader=read[2]) for _, read in lines if read]
    return [*reads, Source(Kind.RESULT, "\n".join(line for line, read in lines if not read), file=file)]
