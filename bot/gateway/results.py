"""The one shape in which a model hears from a tool."""

import asyncio
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import orjson

from bot.privacy.cleaning import Privacy
from bot.run.result import Result, refusal
from bot.run.session import Session
from tools.contract import File, Json, OutcomeUnknown, ToolError, ToolResult
from tools.documents import exact_json, images, layout, reading
from tools.documents.compact import compact, parsed
from tools.documents.lines import count_lines
from tools.documents.previews import preview
from tools.documents.series import holds_series
from tools.pieces import IN_A_THREAD_BYTES, is_surely_over

MAX_RESULT_BYTES = 32_000_000
MAX_LISTING_BYTES = 2000
MAX_PREVIEW_BYTES = 2400
LEAST_PREVIEW_BYTES = 100
MAX_ERROR_CHARACTERS = 2000
TABLE_ROWS = 4  # fewer are not worth a query

AsEvidence = Callable[[str], str] | None  # what of a kept text may vouch for an id, if not all


def failure(privacy: Privacy, session: Session, error: BaseException) -> Result:
    """What an exception from a tool's code becomes. Only words that were meant for it reach the model."""
    if isinstance(error, ToolError):
        code, message = privacy.clean(session, [str(error.code), str(error.message)])
        return Result(code=code, message=message[:MAX_ERROR_CHARACTERS])
    if isinstance(error, OutcomeUnknown):  # from a write that policy treats as a read
        return refusal("OUTCOME_UNKNOWN", privacy.clean(session, str(error))[:MAX_ERROR_CHARACTERS])
    if isinstance(error, TimeoutError):
        result = refusal("TIMEOUT", "The tool did not answer in time. Ask for less, or tell the user.")
    else:
        result = refusal("TOOL_FAILED", "The tool failed. Don't guess its result: try another way, or tell the user.")
    result.detail = privacy.clean(session, "".join(traceback.format_exception(error)))[-20_000:]
    return result


async def success(privacy: Privacy, session: Session, returned: Any, found: dict[str, str]) -> Result:
    """What a tool returned, cleaned. `found` gains the personal data behind any tokens."""
    given = returned if isinstance(returned, ToolResult) else ToolResult(returned)
    is_large = bool(given.files) or is_surely_over(given.data, IN_A_THREAD_BYTES)

    def clean() -> Result:
        if is_large and is_surely_over(given.data, MAX_RESULT_BYTES - sum(len(file.content) for file in given.files)):
            raise ToolError("TOO_LARGE", f"The result is over {MAX_RESULT_BYTES // 1_000_000} MB. Ask for less.")

        def cleaned(value: Any) -> Any:
            return value and privacy.clean_into(session, value, found)

        def kept(file: File) -> str:
            if not images.format_of(file.content):
                return str(cleaned(_file_text(file)))
            if session.profile.personal_data or session.profile.personal_fields:
                return "[Not kept: this channel hides personal data, which can't be done in an image.]"
            return images.as_text(file.content)

        return Result(
            cleaned(given.data),
            summary=cleaned(given.summary or ""),
            files={cleaned(file.name): kept(file) for file in given.files},
            as_of=given.as_of.timestamp() if given.as_of else None,
        )

    return await asyncio.to_thread(clean) if is_large else clean()


async def envelope(
    session: Session,
    name: str,
    result: Result,
    room: int,
    as_evidence: AsEvidence,
    *,
    spare_listings: bool,
    keep_tables: bool,
) -> Json:
    """A result of more than `room` bytes stays in the workspace, and the model gets a preview and a handle.

    With `spare_listings`, so does a list or a log of more than MAX_LISTING_BYTES. With `keep_tables`, rows
    that are shown whole also get a file, for queries.
    """
    if result.code:
        body: Json = {"status": "error", "code": result.code, "message": result.message}
        if result.data is None:
            return body
    else:
        body = {"status": result.status} | ({"note": result.message} if result.message else {})
    is_large = is_surely_over(result.data, IN_A_THREAD_BYTES)
    held = await asyncio.to_thread(parsed, result.data) if is_large else parsed(result.data)
    shown, text = await asyncio.to_thread(_fit, held, room) if is_large else _fit(held, room)
    if text is None and spare_listings and (listing := _long_listing(held, shown)):
        body |= await _kept_text(session, name, listing, MAX_LISTING_BYTES, as_evidence, is_source=result.is_source)
    elif text is None:
        body["data"] = shown
        if keep_tables and _holds_table(held):  # the file is no source, as the message is one
            body["table"] = session.add_file(name, layout.data_to_text(held), is_source=False)
    else:
        body |= await _kept_text(session, name, text, room, as_evidence, is_source=result.is_source)
    if result.files:
        body["files"] = [
            await _kept_file(session, file_name, text, room // len(result.files), as_evidence)
            for file_name, text in result.files.items()
        ]
    if result.summary:
        body["summary"] = result.summary
    if result.as_of:
        body["as_of"] = iso(result.as_of)
    return body


async def _kept_file(session: Session, name: str, text: str, room: int, as_evidence: AsEvidence) -> Json:
    if images.is_image(text):
        return {"file": session.add_file(name, text, is_source=False), "note": "An image. `post_image` posts it."}
    return await _kept_text(session, name, text, room, as_evidence, is_source=True)


async def _kept_text(
    session: Session, name: str, text: str, room: int, as_evidence: AsEvidence, *, is_source: bool
) -> Json:
    evidence = await asyncio.to_thread(as_evidence, text) if as_evidence and is_source else text
    kept = keep_in_workspace(session, name, text, is_source=is_source and evidence == text)
    if evidence != text:
        session.add_file(f"{name}-evidence", evidence)
    return kept | await preview_of(text, room)


def _fit(held: Any, room: int) -> tuple[Any, str | None]:
    """The data as the model is shown it, or else the text of its file."""
    if is_surely_over(held, room) or len(to_json(held).encode()) > room:
        return None, layout.data_to_text(held)
    return compact(held), None


def _holds_table(data: Any) -> bool:
    lists = data.values() if isinstance(data, dict) else [data]
    has_rows = any(isinstance(rows, list) and len(rows) >= TABLE_ROWS and isinstance(rows[0], dict) for rows in lists)
    return has_rows or holds_series(data)


def _long_listing(data: Any, shown: Any) -> str | None:
    if len(to_json(shown).encode()) <= MAX_LISTING_BYTES:
        return None
    text = layout.data_to_text(data)
    return text if layout.is_listing(text) else None


def keep_in_workspace(session: Session, name: str, text: str, *, is_source: bool = True) -> Json:
    handle = session.add_file(name, text, is_source=is_source)
    return {"file": handle, "lines": count_lines(text), "characters": len(text)}


async def preview_of(text: str, room: int) -> Json:
    max_bytes = max(min(MAX_PREVIEW_BYTES, room // 3), LEAST_PREVIEW_BYTES)
    if len(text[: max_bytes + 1].encode()) <= max_bytes:
        return {"preview": text}
    return {"preview": await asyncio.to_thread(preview, text, max_bytes)}


def to_json(value: Any) -> str:
    return exact_json.write(value)


def iso(moment: float) -> str:
    return orjson.dumps(datetime.fromtimestamp(int(moment), UTC), option=orjson.OPT_UTC_Z)[1:-1].decode()


def _file_text(file: File) -> str:
    try:
        return reading.to_text(file.name, file.content)
    except ToolError as error:
        return f"[Not kept: {error.message}]"
