"""Paging and searching the files in a thread's workspace."""

import asyncio
from typing import Any

from bot.builtins.declare import builtin, text, whole
from bot.config.schema import Config
from bot.gateway.calls import Builtin, RunContext
from bot.gateway.replies import inline_room
from bot.gateway.results import to_json
from bot.run.session import Session
from storage import workspace
from storage.records import WorkspaceFile
from tools.contract import Json, ToolError
from tools.documents import images, layout, paging, searching

FILE = text(120)


async def open_file(session: Session, handle: str) -> WorkspaceFile:
    if images.is_image((file := await open_any_file(session, handle)).text):
        raise ToolError("NOT_TEXT", "That file is an image, which you can't see. `post_image` shows it to people.")
    return file


async def open_any_file(session: Session, handle: str) -> WorkspaceFile:
    if file := await session.file(handle):
        return file
    names = await session.db.read(lambda tx: workspace.file_names(tx, session.thread.id))
    raise ToolError("NO_SUCH_FILE", f"The workspace has no such file. It has: {', '.join(names[-20:]) or 'nothing'}.")


def tools(config: Config) -> list[Builtin]:
    options: dict[str, Any] = {"listed": True, "timeout_seconds": 60}

    # What these return is no new source: the file itself is one, or isn't.
    @builtin({"file": FILE, "line": whole(1), "column": whole(1)}, **options)
    async def read_file(ctx: RunContext, file: str, line: int = 1, column: int = 1) -> Json:
        """Read a page of a result's `file`."""
        content, room = (await open_file(ctx.session, file)).text, inline_room(config, ctx.session.calls_in_step)
        size = room * 3 // 4
        while True:  # a page must fit the transcript, whatever its characters weigh
            page = await asyncio.to_thread(paging.page, content, int(line), size, start_column=int(column))
            if len(to_json(shown := _as_shown(page)).encode()) <= room:
                return shown
            size //= 2

    @builtin({"file": FILE, "query": text(200), "context": whole(0, 10), "skip": whole(0)}, **options)
    async def search_file(ctx: RunContext, file: str, query: str, context: int = 1, skip: int = 0) -> searching.Found:
        """Find the lines of a `file` with all these words, or that match this regex."""
        content, room = (await open_file(ctx.session, file)).text, inline_room(config, ctx.session.calls_in_step)
        found = await asyncio.to_thread(searching.search, content, query, skip=int(skip), context=int(context))
        while len(found["matches"]) > 1 and len(to_json(found).encode()) > room:
            found["matches"].pop()
            found["next"] = {"skip": int(skip) + len(found["matches"])}
        if context and len(to_json(found).encode()) > room:
            return await asyncio.to_thread(searching.search, content, query, skip=int(skip), limit=1)
        return found

    return [read_file, search_file]


def _as_shown(page: paging.Page) -> Json:
    place = {"start_line": page.start_line, "total_lines": page.total_lines, "next": page.next and page.next._asdict()}
    return place | {"lines": records} if (records := layout.records_in(page.text)) else {"text": page.text} | place
