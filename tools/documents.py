"""Attachments and large results as text that can be read a piece at a time."""

import json
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from tools.contract import Json, ToolError
from tools.spreadsheets import workbook_to_text

MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_QUERY_CHARS = 500
EXCERPT_CHARS = 400
RECORD_CHARS = 2000  # a JSON value of this size stays on one line, and a query's words must be this close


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
    try:
        # A log may be cut in the middle of a character. Such bytes are shown as \xNN.
        return content.decode("utf-8-sig", "backslashreplace" if suffix == ".log" else "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ToolError("UNREADABLE_FILE", f"{name} was not read: line {line} is not UTF-8. {advice}") from None


def data_to_text(data: Any) -> str:
    """Valid JSON with one record to a line, so that a search finds whole records. Text stays as it is."""
    return data if isinstance(data, str) else _lay_out(data, depth=0)


def _lay_out(value: Any, depth: int) -> str:
    is_collection = isinstance(value, dict | list | tuple)
    if depth or not is_collection:
        flat = json.dumps(value, ensure_ascii=False, default=str)
        if not is_collection or len(flat) <= RECORD_CHARS or depth > 5:
            return flat
    if isinstance(value, dict):
        members = (f"{_lay_out(str(key), 1)}: {_lay_out(item, depth + 1)}" for key, item in value.items())
        return "{\n" + ",\n".join(members) + "\n}"
    return "[\n" + ",\n".join(_lay_out(item, depth + 1) for item in value) + "\n]"


def page(text: str, start_line: int = 1, max_chars: int = 8000, *, start_column: int = 1) -> Json:
    """Up to `max_chars` from a position, in whole lines where they fit. `next` is where to go on, or None."""
    total_lines = text.count("\n") + (not text.endswith("\n"))
    if not 1 <= start_line <= total_lines:
        raise ToolError("OUT_OF_RANGE", f"There is no line {start_line}. The file has lines 1 to {total_lines}.")
    rest = text.split("\n", start_line - 1)[-1]
    line_chars = rest.find("\n") + 1 or len(rest)
    if not 1 <= start_column <= max(line_chars, 1):
        raise ToolError("OUT_OF_RANGE", f"Line {start_line} has columns 1 to {line_chars}.")
    start = start_column - 1
    shown = rest[start : start + max(max_chars, 1)]
    following = None
    if start + len(shown) < len(rest):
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
    for number, line in enumerate(text.split("\n"), 1):
        if words[0] not in (folded := _fold(line)):
            continue
        for start in _excerpt_starts(folded, words):
            count += 1
            if count > skip and len(matches) < limit:
                excerpt = line[start : start + EXCERPT_CHARS].rstrip("\r")
                matches.append({"line": number, "column": start + 1, "text": excerpt})
    seen = max(skip, 0) + len(matches)
    return {"count": count, "matches": matches, "next": {"skip": seen} if seen < count else None}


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
