"""Whatever a function returns, as JSON data."""

import dataclasses
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

import orjson
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from tools.contract import File, ToolError, ToolResult

MAX_ITERATED_BYTES = 32_000_000
MAX_ITERATED_ITEMS = 1_000_000
_BATCH_ITEMS = 100
_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS


def to_result(returned: Any, is_wanted: Callable[[], bool] = lambda: True) -> Any:
    """JSON data, or a ToolResult that holds some. Only an iterator that goes on too long raises, with ToolError."""
    if isinstance(returned, File):
        return ToolResult(files=(returned,))
    if not isinstance(returned, ToolResult):
        data, files = to_data(returned, is_wanted)
        return ToolResult(data, files=tuple(files)) if files else data
    data, files = to_data(returned.data, is_wanted)
    summary = None if returned.summary is None else str(returned.summary)
    return dataclasses.replace(returned, data=data, summary=summary, files=(*returned.files, *files))


def to_data(value: Any, is_wanted: Callable[[], bool] = lambda: True) -> tuple[Any, list[File]]:
    """Also gives the files found inside, whose names take their place."""
    if type(value) is str and value.isascii():
        return value, []
    conversion = _Conversion(is_wanted)
    return conversion.to_data(value), list(conversion.files.values())


class _Conversion:
    def __init__(self, is_wanted: Callable[[], bool]) -> None:
        self.files: dict[int, File] = {}
        self._is_wanted = is_wanted
        # An iterator can be read once, and there may be two attempts. None stands for one that failed.
        self._drained: dict[Iterator[Any], list[Any] | None] = {}
        self._items = self._bytes = 0
        self._refusal: ToolError | None = None  # kept here, as orjson raises an error of its own in its place

    def to_data(self, value: Any) -> Any:
        with suppress(Exception):
            # Given this option, orjson imports numpy at the first value that it doesn't know, which is slow.
            arrays = orjson.OPT_SERIALIZE_NUMPY if "numpy" in sys.modules else 0
            dumped = orjson.dumps(value, self._simplify, _OPTIONS | arrays)
            # A hook in Python lets other threads run, the event loop's among them, while megabytes are read.
            return (
                orjson.loads(dumped) if len(dumped) < 1_000_000 else json.loads(dumped, object_hook=lambda each: each)
            )
        with suppress(Exception):  # orjson has no integers past 64 bits and no broken Unicode
            text = json.dumps(value, default=self._simplify, ensure_ascii=False).encode(errors="replace")
            return json.loads(text, parse_constant=lambda name: None)
        if self._refusal:
            raise self._refusal
        with suppress(Exception):
            if not self._drained:
                return ascii(value)
        return f"[The tool finished, but its result, a {type(value).__name__}, could not be read.]"

    def _simplify(self, item: Any) -> Any:
        if self._refusal:
            raise self._refusal
        if isinstance(item, File):
            return self.files.setdefault(id(item), item).name
        if not isinstance(item, Iterator):
            return _simplify(item)
        if item not in self._drained:
            self._drained[item] = None
            self._drained[item] = self._drain(item)
        if (items := self._drained[item]) is None:
            raise ValueError("The iterator failed half way, and what is left of it is not the result.")
        return items

    def _drain(self, iterator: Iterator[Any]) -> list[Any]:
        items: list[Any] = []
        wanted = takewhile(lambda _: self._is_wanted(), iterator)
        while batch := list(islice(wanted, _BATCH_ITEMS)):
            items += batch
            self._items += len(batch)
            self._bytes += _size_of(batch)
            if self._items > MAX_ITERATED_ITEMS or self._bytes > MAX_ITERATED_BYTES:
                break
        if batch or not self._is_wanted():
            self._refusal = ToolError("TOO_LARGE", "The result went on for too long. Ask for less.")
            raise self._refusal
        return items


def _size_of(items: list[Any]) -> int:
    try:
        return len(orjson.dumps(items, str, orjson.OPT_NON_STR_KEYS))
    except orjson.JSONEncodeError:
        return sum(map(sys.getsizeof, items))


def _simplify(item: Any) -> Any:
    if isinstance(item, BaseModel):
        return item.model_dump()
    if dataclasses.is_dataclass(item):
        return {field.name: getattr(item, field.name) for field in dataclasses.fields(item) if field.repr}
    if isinstance(item, bytes | bytearray | memoryview):
        return bytes(item).decode(errors="replace")
    if isinstance(item, set | frozenset):
        return sorted(item, key=str)  # a dry run must read the same twice
    if hasattr(item, "_asdict"):
        return item._asdict()
    if hasattr(item, "keys") and hasattr(item, "__getitem__"):  # mappings, and rows from database drivers
        return dict(item)
    if isinstance(item, Iterable) and hasattr(item, "__len__"):
        return iter(item)
    return to_jsonable_python(item, fallback=str)
