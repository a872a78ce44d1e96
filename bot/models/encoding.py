"""JSON to and from a model, without the characters that databases and encoders refuse."""

import json
import re
from typing import Any

import orjson

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # half an emoji, or an integer past 64 bits
        return json.dumps(_scrub(value)).encode()


def loads(text: str) -> Any:
    """Raises ValueError. NUL and lone surrogates, which models do emit, become U+FFFD."""
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return _scrub(json.loads(text))
    return _scrub(value) if "\\u0000" in text else value


def _scrub(value: Any) -> Any:
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_scrub(key): _scrub(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_scrub(item) for item in value]
    return value
