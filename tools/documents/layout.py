"""Data as the text of a workspace file, and lines of that text as data again."""

import re
from typing import Any

from tools.documents import exact_json
from tools.documents.compact import parsed
from tools.documents.lines import RECORD_CHARS
from tools.documents.series import holds_series, rows_of, series_in
from tools.pieces import CONTAINERS

LEAST_LISTED = 10
_RECORD_OR_TIMED_LINE = re.compile(r'^(?:\{"|.{0,60}\d\d:\d\d:\d\d).*', re.MULTILINE)


def data_to_text(data: Any) -> str:
    """Valid JSON with one record to a line, so that a search finds whole records. Other text stays as it is."""
    held = parsed(data)
    if isinstance(held, str):
        return held
    try:
        return _lay_out(held, depth=0)
    except RecursionError:
        return str(data)


def is_listing(text: str) -> bool:
    """Whether such a text is nearly all records or lines of a log, as against a document or one thing's details."""
    listed = _RECORD_OR_TIMED_LINE.findall(text)
    return len(listed) >= LEAST_LISTED and sum(map(len, listed)) >= 0.9 * len(text)


def record_or_text(line: str) -> Any:
    """A line that is one record, as data, so that it reaches the model with no escapes."""
    record = exact_json.read(line.rstrip().removesuffix(","))
    return record if isinstance(record, dict) else line


def records_in(text: str) -> list[Any] | None:
    """Its lines, if most of them are records."""
    lines = [record_or_text(line) for line in text.removesuffix("\n").split("\n")]
    return lines if 2 * sum(isinstance(line, dict) for line in lines) > len(lines) else None


def _lay_out(value: Any, depth: int) -> str:
    if not isinstance(value, CONTAINERS) or depth > 5:
        return exact_json.write(value)
    if series := series_in(value):
        return "[\n" + ",\n".join(map(exact_json.write, rows_of(series))) + "\n]"
    if depth and not _is_long(value):
        flat = exact_json.write(value)
        if len(flat) <= RECORD_CHARS and not ('"metric":' in flat and holds_series(value)):
            return flat
    if isinstance(value, dict):
        members = (f"{exact_json.write(str(key))}:{_lay_out(item, depth + 1)}" for key, item in value.items())
        return "{\n" + ",\n".join(members) + "\n}"
    return "[\n" + ",\n".join(_lay_out(item, depth + 1) for item in value) + "\n]"


def _is_long(value: Any, depth: int = 0) -> bool:
    """Surely too long for a line, which spares writing it out to see."""
    if len(value) > RECORD_CHARS // 3:
        return True
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, CONTAINERS) and depth < 2 and _is_long(item, depth + 1):
            return True
    return False
