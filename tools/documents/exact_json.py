"""Reading and writing JSON without losing anything but white space."""

import json
import re
from dataclasses import dataclass
from typing import Any

import orjson

from tools.pieces import CONTAINERS

MAX_DEPTH = 64  # what walks the data afterwards does so by recursion

_START = re.compile(r"\s*+[\[{]")
_SPACE = re.compile(r"[ \t\r\n]*+")


@dataclass(frozen=True, slots=True)
class Verbatim:
    """JSON that Python's own types would change: a number such as 1.10, or an object that repeats a key."""

    text: str


def read(text: str) -> dict[str, Any] | list[Any] | Verbatim | None:
    """The object or list that is the whole text, a list for JSON lines, or None for other or deeper text."""
    if not _START.match(text):
        return None
    values: list[Any] = []
    position = _after_space(text, 0)
    try:
        while position < len(text):
            value, end = _DECODER.raw_decode(text, position)
            values.append(value)
            position = _after_space(text, end)
    except (ValueError, RecursionError):
        return None
    if text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(values):
        return None
    if len(values) > 1:
        return values if all(isinstance(value, dict) for value in values) else None
    whole: dict[str, Any] | list[Any] | Verbatim = values[0]
    return whole


def write(value: Any) -> str:
    """With no spaces, and with other alphabets as they are: both save tokens."""
    try:
        return orjson.dumps(value, _for_orjson, orjson.OPT_PASSTHROUGH_DATACLASS).decode()
    except TypeError:  # orjson has no integers past 64 bits, keys that aren't text, or halves of characters
        return _write_slowly(value)


def _write_slowly(value: Any) -> str:
    if isinstance(value, dict):
        return _object_text(list(value.items()))
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_write_slowly, value)) + "]"
    if isinstance(value, str | int):
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return orjson.dumps(value, _for_orjson, orjson.OPT_PASSTHROUGH_DATACLASS).decode()


def _object_text(members: list[tuple[Any, Any]]) -> str:
    return "{" + ",".join(f"{_write_slowly(str(key))}:{_write_slowly(item)}" for key, item in members) + "}"


def _for_orjson(value: Any) -> Any:
    return orjson.Fragment(value.text) if isinstance(value, Verbatim) else str(value)


def _is_too_deep(values: list[Any]) -> bool:
    level = [value for value in values if isinstance(value, CONTAINERS)]
    for _ in range(MAX_DEPTH):
        members = (value.values() if isinstance(value, dict) else value for value in level)
        level = [item for items in members for item in items if isinstance(item, CONTAINERS)]
    return bool(level)


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _object(members: list[tuple[str, Any]]) -> dict[str, Any] | Verbatim:
    record = dict(members)
    return record if len(record) == len(members) else Verbatim(_object_text(members))


def _integer(text: str) -> int | Verbatim:
    return int(text) if len(text) < 19 and text != "-0" else Verbatim(text)


def _fraction(text: str) -> float | Verbatim:
    number = float(text)
    return number if orjson.dumps(number).decode() == text else Verbatim(text)


def _refuse(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


# Hooks in Python also let other threads run, the event loop's among them, while megabytes are read.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=_integer, parse_float=_fraction, parse_constant=_refuse
)
