"""Attachments and large results as text that can be read a piece at a time."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from tools.contract import Json, ToolError
from tools.spreadsheets import workbook_to_text

MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_QUERY_CHARS = 500
EXCERPT_CHARS = 400
RECORD_CHARS = 2000  # a JSON value of this size stays on one line, and a query's words must be this close
PIECE_CHARS = 250_000
IN_A_THREAD_BYTES = 50_000  # more than this is too slow to work on in the event loop


def pieces(text: str, may_cut: Callable[[int, int], bool] = lambda start, end: True) -> Iterator[str]:
    """Cut between lines or JSON records. One call on megabytes holds up the event loop, even from a thread."""
    start = end = 0
    while (end := end + PIECE_CHARS) < len(text):
        cut = next((at for gap in ("\n", ',{"', ', {"') if (at := text.find(gap, end, end + PIECE_CHARS) + 1)), 0)
        if cut and may_cut(start, cut):
            yield text[start:cut]
            start = end = cut
    yield text[start:]


def to_text(name: str, content: bytes) -> str:
    """UTF-8 text as it is, and a workbook as CSV. Anything else is refused."""
    if len(content) > MAX_FILE_BYTES:
        raise ToolError("FILE_TOO_LARGE", f"{name} is over the limit of 20 MB. Ask for the part that matters.")
    suffix = PurePath(name).suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return workbook_to_text(name, content)
    advice = "Ask for it as UTF-8 text, CSV UTF-8 or XLSX."
    if b"\0" in content or suffix == ".pdf":
        raise ToolError("UNREADABLE_FILE", f"{name} was not read: it is binary, or text that is not UTF-8. {advice}")
    errors = "backslashreplace" if suffix == ".log" else "strict"  # a log may be cut in the middle of a character
    source, decoded = io.BytesIO(content), list[str]()
    try:
        while piece := source.read(PIECE_CHARS) + source.readline():
            decoded.append(piece.decode("utf-8" if decoded else "utf-8-sig", errors))
    except UnicodeDecodeError as error:
        line = sum(text.count("\n") for text in decoded) + error.object.count(b"\n", 0, error.start) + 1
        raise ToolError("UNREADABLE_FILE", f"{name} was not read: line {line} is not UTF-8. {advice}") from None
    return "".join(decoded)


def is_surely_over(data: Any, size: int) -> bool:
    """As JSON. It stops counting at `size`, where writing out megabytes would hold up the event loop."""
    pending = [data]
    while pending and size >= 0:
        value = pending.pop()
        if isinstance(value, str):
            size -= len(value) + 2
        elif isinstance(value, dict | list | tuple):
            if (size := size - len(value)) >= 0:
                pending += [*value, *value.values()] if isinstance(value, dict) else value
        else:
            size -= 1
    return size < 0


def data_to_text(data: Any) -> str:
    """Valid JSON with one record to a line, so that a search finds whole records. Text stays as it is."""
    return data if isinstance(data, str) else _lay_out(data, depth=0)


def _lay_out(value: Any, depth: int) -> str:
    is_collection = isinstance(value, dict | list | tuple)
    if not is_collection or (depth and not _is_long(value)):
        flat = json.dumps(value, ensure_ascii=False, default=str)
        if not is_collection or len(flat) <= RECORD_CHARS or depth > 5:
            return flat
    if isinstance(value, dict):
        members = (f"{_lay_out(str(key), 1)}: {_lay_out(item, depth + 1)}" for key, item in value.items())
        return "{\n" + ",\n".join(members) + "\n}"
    return "[\n" + ",\n".join(_lay_out(item, depth + 1) for item in value) + "\n]"


def _is_long(value: Any, depth: int = 0) -> bool:
    """Surely too long for a line, which spares writing it out to see."""
    if not isinstance(value, dict | list | tuple) or depth > 2:
        return False
    items = value.values() if isinstance(value, dict) else value
    return len(value) > RECORD_CHARS // 3 or any(_is_long(item, depth + 1) for item in items)


def page(text: str, start_line: int = 1, max_chars: int = 8000, *, start_column: int = 1) -> Json:
    """Up to `max_chars` from a position, in whole lines where they fit. `next` is where to go on, or None."""
    total_lines = text.count("\n") + (not text.endswith("\n"))
    if not 1 <= start_line <= total_lines:
        raise ToolError("OUT_OF_RANGE", f"There is no line {start_line}. The file has lines 1 to {total_lines}.")
    line_start = 0
    for _ in range(start_line - 1):
        line_start = text.index("\n", line_start) + 1
    line_chars = (text.find("\n", line_start) + 1 or len(text)) - line_start
    if not 1 <= start_column <= max(line_chars, 1):
        raise ToolError("OUT_OF_RANGE", f"Line {start_line} has columns 1 to {line_chars}.")
    start = line_start + start_column - 1
    shown = text[start : start + max(max_chars, 1)]
    following = None
    if start + len(shown) < len(text):
        if "\n" in shown:
            shown = shown[: shown.rindex("\n") + 1]
            following = {"start_line": start_line + shown.count("\n"), "start_column": 1}
        else:
            following = {"start_line": start_line, "start_column": start_column + len(shown)}
    return {"text": shown, "start_line": start_line, "total_lines": total_lines, "next": following}


def search(text: str, query: str, *, limit: int = 20, skip: int = 0) -> Json:
    """The places that hold all of the query's words, in any case. Each has a line and column that `page` takes."""
    words = sorted(dict.fromkeys(_fold(query).split()), key=len, reverse=True)
    if not words or len(query) > MAX_QUERY_CHARS:
        raise ToolError("BAD_QUERY", f"Give one or more plain words, in at most {MAX_QUERY_CHARS} characters.")
    count = 0
    matches: list[Json] = []
    for number, line in enumerate(_lines(text), 1):
        if words[0] not in (folded := _fold(line)):
            continue
        for start in _excerpt_starts(folded, words):
            count += 1
            if count > skip and len(matches) < limit:
                excerpt = line[start : start + EXCERPT_CHARS].rstrip("\r")
                matches.append({"line": number, "column": start + 1, "text": excerpt})
    seen = max(skip, 0) + len(matches)
    return {"count": count, "matches": matches, "next": {"skip": seen} if seen < count else None}


def _lines(text: str) -> Iterator[str]:
    for piece in pieces(text, lambda start, end: text[end - 1] == "\n"):
        yield from piece.removesuffix("\n").split("\n")


def _fold(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer, which would shift columns


def _excerpt_starts(line: str, words: list[str]) -> Iterator[int]:
    """A line of ordinary length matches once. A longer one matches wherever the words are close together."""
    position = 0
    while (found := line.find(words[0], position)) >= 0:
        start = 0 if found + len(words[0]) <= EXCERPT_CHARS else max(found - EXCERPT_CHARS // 4, 0)
        nearby = line[max(found - RECORD_CHARS, 0) : found + RECORD_CHARS]
        if all(word in nearby for word in words):
            yield start
        if len(line) <= RECORD_CHARS:
            return
        position = max(start + EXCERPT_CHARS - len(words[0]), found) + 1
