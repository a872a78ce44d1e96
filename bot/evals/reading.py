"""YAML as people mean it. Only `true`, `false`, `null` and plain numbers are anything but text.

So `no`, `2026-03-01`, `12:30` and `007` stay as they were typed, which YAML 1.1 would not let them.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import yaml

from tools.contract import SetupError

MAX_BYTES = 20_000_000  # of a file, and of what its aliases stand for
MAX_DEPTH = 50
_VALUE_BYTES = 8  # the least that a value counts for
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})\.[0-9]+")
_CUT_SHORT = re.compile(r"\s#\w")


class _Written(float):
    """Remembers how it was written, for where `42.50` or `1.10` is meant as text."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text


def read_cases(path: Path) -> list[Any]:
    """The items of each document in the file. A document that is one mapping is one item."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SetupError(f"{path} is over {MAX_BYTES // 1_000_000} MB. Split it into several files.")
        return _Reader(path, path.read_text(encoding="utf-8-sig")).items()
    except (OSError, UnicodeDecodeError) as error:
        raise SetupError(f"Can't read {path}, which must be a file saved as UTF-8: {error}") from error
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        hint = "Indent with spaces, and put quotes around text that holds `: ` or starts with a sign such as @."
        raise SetupError(f"{path} is not valid YAML: {problem}. {hint}") from error


class _Reader:
    """Builds values from the parser's events, so that depth and size are refused before they cost anything."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._lines = path, text.splitlines()
        self._events: Iterator[Any] = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # each a value, its size and its height
        self._size = self._deepest = 0
        self._case: dict[str, Any] | None = None

    def items(self) -> list[Any]:
        items: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (document := self._value(event, 0)) is not None:
                items += document if isinstance(document, list) else [document]
        return items

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"no `&{event.anchor}` comes before `*{event.anchor}`")
            value, size, height = self._anchors[event.anchor]
            self._count(event, size, depth + height)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, "tags are not read. Put quotes around text that starts with `!`")
        before, deepest, self._deepest = self._size, self._deepest, 0
        self._count(event, _VALUE_BYTES + len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._members()]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - before, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any) -> Any:
        text: str = event.value
        if event.style or event.tag:
            return text
        if text and _CUT_SHORT.match(self._lines[event.end_mark.line], event.end_mark.column):
            raise self._error(event, "YAML drops all from ` #` on. Quote the text, or start a comment with `# `")
        if _WHOLE.fullmatch(text):
            return int(text)
        return _Written(text) if _DECIMAL.fullmatch(text) else _WORDS.get(text.lower(), text)

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        if is_case := self._case is None:
            self._case = own
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(key, "a key must be text")
            if key.value in own:
                raise self._error(key, f"the key `{key.value}` is given twice")
            own[key.value] = self._value(next(self._events), depth + 1)
        merged = own.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self._error(key, "`<<` takes a mapping")
            own = base | own
        if is_case:
            self._case = None
        return own

    def _count(self, event: Any, size: int, depth: int) -> None:
        self._size, self._deepest = self._size + size, max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(event, f"it is nested more than {MAX_DEPTH} levels deep")
        if self._size > MAX_BYTES:
            raise self._error(event, f"with its aliases written out, the file is over {MAX_BYTES // 1_000_000} MB")

    def _error(self, event: Any, problem: str) -> SetupError:
        name = (self._case or {}).get("name")
        case = f", case {name!r}" if isinstance(name, str) else ""
        return SetupError(f"{self._path}, line {event.start_mark.line + 1}{case}: {problem}.")
