"""JSON to and from a model, without the characters that databases and encoders refuse."""

import json
import re
from collections.abc import Callable
from typing import Any

import orjson

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # half an emoji, or an integer past 64 bits
        return orjson.dumps(_scrub(value, _as_digits))


def loads(text: str) -> Any:
    """Raises ValueError. NUL and lone surrogates, which models do emit, become U+FFFD."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return _scrub(json.loads(text))
    return _scrub(value) if "\\u0000" in text else value


def _as_digits(number: int) -> orjson.Fragment:
    return orjson.Fragment(str(number))


def _scrub(value: Any, of_integer: Callable[[int], Any] = int) -> Any:
    if type(value) is int:
        return of_integer(value)
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_scrub(key): _scrub(item, of_integer) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_scrub(item, of_integer) for item in value]
    return value
