"""Looking back at what a long thread no longer shows."""

import json

from bot.builtins.declare import builtin, text, whole
from bot.gateway.calls import Builtin, RunContext
from bot.gateway.provenance import text_of
from bot.gateway.results import iso
from bot.gateway.session import Session
from storage import ledger, threads
from tools.contract import Json

PAGE = 20
AROUND = 150


@builtin(
    {"text": text(200, "An exact word or phrase") | {"minLength": 2}},
    is_source=True,
    offered=lambda session: bool(session.thread.summary),
)
async def search_thread(ctx: RunContext, text: str) -> list[str]:
    """Find what people said, or tools returned, earlier in this thread. The newest comes first."""
    session = ctx.session
    await session.commit()
    found = await session.db.scan(lambda tx: threads.sources_holding(tx, session.thread.id, text, limit=PAGE))
    excerpts = []
    for message in found:
        content = text_of(message)
        at = max(content.lower().find(text.lower()), 0)
        excerpts.append(f"{message.role}: {content[max(at - AROUND, 0) : at + len(text) + AROUND]}")
    return excerpts


@builtin(
    {"containing": text(200, "Only writes whose tool or arguments hold this"), "skip": whole(0)},
    is_source=True,
    offered=lambda session: len(session.recent_writes) > Session.RECENT_WRITES,
)
async def list_changes(ctx: RunContext, containing: str = "", skip: int = 0) -> list[Json]:
    """The writes of this thread, from the ledger, newest first and twenty at a time."""
    session = ctx.session
    entries = await session.db.scan(lambda tx: ledger.search_thread(tx, session.thread.id, containing, PAGE, int(skip)))
    return [
        {
            "tool": e.tool,
            "arguments": json.loads(e.arguments),
            "state": e.state,
            "at": iso(e.changed_at),
            "summary": e.summary,
        }
        for e in entries
    ]


def tools() -> list[Builtin]:
    return [search_thread, list_changes]
