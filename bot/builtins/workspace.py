"""Paging, searching and selecting from the files in a thread's workspace."""

import asyncio
import gc
from typing import Any, Literal

from bot.builtins.declare import builtin, text, whole
from bot.config.schema import Config
from bot.gateway.calls import Builtin, RunContext
from bot.gateway.replies import calls_in_step, inline_room
from bot.gateway.results import to_json
from bot.gateway.session import Session
from storage import workspace
from storage.records import WorkspaceFile
from tools import documents
from tools.contract import Json, ToolError

FILE = text(120, "A handle, from a result's `file` or `table`")
TABLE = {
    "file": FILE,
    "sql": text(10_000, "One SQLite SELECT; the file's rows are the table `t`"),
    "part": text(200, "Which sheet or list, where the file has several"),
    "decimal": {"enum": [".", ","], "description": "The decimal mark, where the file is ambiguous"},
}


def has_files(session: Session) -> bool:
    return bool(session.thread.notes.get("files"))


def _has_unread_files(session: Session) -> bool:
    """A small table is in the transcript whole, so it needs no paging."""
    return has_files(session) and session.thread.notes["files"] > session.thread.notes.get("tables", 0)


async def open_file(session: Session, handle: str) -> WorkspaceFile:
    if file := await session.file(handle):
        return file
    names = await session.db.read(lambda tx: workspace.file_names(tx, session.thread.id))
    raise ToolError("NO_SUCH_FILE", f"The workspace has no such file. It has: {', '.join(names[-20:]) or 'nothing'}.")


async def rows_of(
    file: WorkspaceFile, sql: str | None, part: str | None, decimal: Literal[".", ","] | None
) -> list[Json]:
    from tools.selection import select
    from tools.tables import parse_table

    def work() -> list[Json]:
        gc.disable()  # rows hold no cycles, and each collection over them would hold up the event loop
        try:
            rows = parse_table(file.text, part=part, decimal=decimal)
            if not sql:
                return rows
            selected = select(rows, sql)
            while rows:  # and so would freeing them all at once
                rows.pop()
            return selected
        finally:
            gc.enable()

    return await asyncio.to_thread(work)


def tools(config: Config) -> list[Builtin]:
    options: dict[str, Any] = {"offered": _has_unread_files, "timeout_seconds": 60}

    # What these return is no new source: the file itself is one, or isn't.
    @builtin({"file": FILE, "line": whole(1), "column": whole(1)}, **options)
    async def read_file(ctx: RunContext, file: str, line: int = 1, column: int = 1) -> Json:
        """Read a page of a workspace file. The result's `next` says where the following page starts."""
        content, room = (await open_file(ctx.session, file)).text, inline_room(config, calls_in_step(ctx.session))
        size = room * 3 // 4
        while True:  # a page must fit the transcript, whatever its characters weigh
            page = await asyncio.to_thread(documents.page, content, int(line), size, start_column=int(column))
            if following := page["next"]:
                page["next"] = {"line": following["start_line"], "column": following["start_column"]}
            if len(to_json(page).encode()) <= room:
                return page
            size //= 2

    @builtin({"file": FILE, "query": text(200), "skip": whole(0)}, **options)
    async def search_file(ctx: RunContext, file: str, query: str, skip: int = 0) -> Json:
        """Find the lines of a workspace file that hold all of these words."""
        content, room = (await open_file(ctx.session, file)).text, inline_room(config, calls_in_step(ctx.session))
        found = await asyncio.to_thread(documents.search, content, query, skip=int(skip))
        while len(found["matches"]) > 1 and len(to_json(found).encode()) > room:
            found["matches"].pop()
            found["next"] = {"skip": int(skip) + len(found["matches"])}
        return found

    @builtin(TABLE, offered=has_files, timeout_seconds=60)
    async def select_rows(
        ctx: RunContext, file: str, sql: str, part: str | None = None, decimal: Any = None
    ) -> list[Json]:
        """Filter, total or reshape a workspace table (CSV, spreadsheet or JSON rows) with SQL. Use it for all sums."""
        return await rows_of(await open_file(ctx.session, file), sql, part, decimal)

    return [read_file, search_file, select_rows]
