"""Reading a large text a page at a time."""

from typing import NamedTuple

from tools.contract import ToolError
from tools.documents.lines import count_lines


class Position(NamedTuple):
    line: int
    column: int


class Page(NamedTuple):
    text: str
    start_line: int
    total_lines: int
    next: Position | None  # where to go on


def page(text: str, start_line: int = 1, max_chars: int = 8000, *, start_column: int = 1) -> Page:
    """Up to `max_chars` from a position, in whole lines where they fit."""
    total_lines = count_lines(text)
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
            following = Position(start_line + shown.count("\n"), 1)
        else:
            following = Position(start_line, start_column + len(shown))
    return Page(shown, start_line, total_lines, following)
