"""Searching a large text for plain words or a pattern."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NotRequired, Protocol, TypedDict

import re2

from tools.contract import Json, ToolError
from tools.documents.layout import record_or_text
from tools.documents.lines import BLOCK_CHARS, RECORD_CHARS, blocks

MAX_QUERY_CHARS = 500
MAX_PATTERN_STEPS = 10_000  # RE2's time is the text's length times, at worst, this size of its program
MAX_SECONDS = 30
EXCERPT_CHARS = 400
CONTEXT_CHARS = 200

_ALTERNATIVES = re.compile(r"\S\|\S")
_PATTERN_SIGNS = re.compile(r"[|\\*+?^$(){}\[\]]|\.\.")
_TAG = re.compile(r"\[[A-Za-z]{3,}\]")  # "[ERROR]" is meant as it stands: as a pattern, it is any of those letters


class Found(TypedDict):
    """As a model is shown it."""

    count: int
    matches: list[Json]
    next: NotRequired[Json]  # the arguments that give more


@dataclass(frozen=True, slots=True)
class _Hit:
    line: int
    start: int
    text: str


class _Query(Protocol):
    def may_be_in(self, block: str) -> bool: ...

    def excerpt_starts(self, line: str) -> Iterator[int]:
        """A line of ordinary length matches once. A longer one may match in many places."""


def search(text: str, query: str, *, limit: int = 20, skip: int = 0, context: int = 0) -> Found:
    """The places that hold all of the query's words, or else that match it as a pattern, in any case.

    Each has a line and column that `page` takes, and up to `context` lines on either side unless it is a whole record.
    """
    if not query.strip() or len(query) > MAX_QUERY_CHARS:
        raise ToolError("BAD_QUERY", f"Give plain words or a pattern, in at most {MAX_QUERY_CHARS} characters.")
    count, hits = 0, list[_Hit]()
    for reading in _readings(query):
        for hit in _hits(text, reading):
            count += 1
            if count > skip and len(hits) < limit:
                hits.append(hit)
        if count:
            break
    nearby = _lines_numbered(text, {hit.line + step for hit in hits for step in range(-context, context + 1) if step})
    for hit in hits:
        nearby.pop(hit.line, None)
    found = Found(count=count, matches=[_match(hit, nearby, context) for hit in hits])
    if (seen := max(skip, 0) + len(hits)) < count:
        found["next"] = {"skip": seen}
    return found


def _readings(query: str) -> Iterator[_Query]:
    """What the query may mean, the likeliest first."""
    if _ALTERNATIVES.search(query):  # one line that quotes "ERROR|WARN" must not hide the errors
        try:
            yield _Pattern(query)
        except ToolError:
            yield _Words(query)
            raise
        yield _Words(query)
        return
    yield _Words(query)
    if _PATTERN_SIGNS.search(_TAG.sub("", query)):
        yield _Pattern(query)


def _hits(text: str, query: _Query) -> Iterator[_Hit]:
    for first, block in blocks(text):
        if query.may_be_in(block):
            for number, line in enumerate(block.split("\n"), first):
                for start in query.excerpt_starts(line):
                    yield _Hit(number, start, line[start : start + EXCERPT_CHARS].rstrip("\r"))


def _lines_numbered(text: str, wanted: set[int]) -> dict[int, str]:
    found = {}
    last = max(wanted, default=0)
    for first, block in blocks(text):
        if first > last:
            break
        lines = block.split("\n")
        for number in wanted.intersection(range(first, first + len(lines))):
            found[number] = lines[number - first][:CONTEXT_CHARS].rstrip("\r")
    return found


def _match(hit: _Hit, nearby: dict[int, str], context: int) -> Json:
    """Takes its context out of `nearby`, so that no line is shown twice."""
    match: Json = {"line": hit.line, "column": hit.start + 1}
    if isinstance(record := record_or_text(hit.text), dict):
        return match | {"record": record}
    for side, step in (("before", -1), ("after", 1)):
        lines: list[str] = []
        while len(lines) < context and (number := hit.line + step * (len(lines) + 1)) in nearby:
            lines.append(nearby.pop(number))
        if lines:
            match[side] = "\n".join(lines[::step])
        match.setdefault("text", hit.text)
    return match


def _excerpt_start(found_start: int, found_end: int) -> int:
    return 0 if found_end <= EXCERPT_CHARS else max(found_start - EXCERPT_CHARS // 4, 0)


def _fold(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer, which would shift columns


class _Words:
    def __init__(self, query: str) -> None:
        self._words = sorted(dict.fromkeys(_fold(query).split()), key=len, reverse=True)

    def may_be_in(self, block: str) -> bool:
        return self._words[0] in _fold(block)

    def excerpt_starts(self, line: str) -> Iterator[int]:
        line, longest, position = _fold(line), self._words[0], 0
        while (found := line.find(longest, position)) >= 0:
            start = _excerpt_start(found, found + len(longest))
            nearby = line[max(found - RECORD_CHARS, 0) : found + RECORD_CHARS]
            if all(word in nearby for word in self._words):
                yield start
            if len(line) <= RECORD_CHARS:
                return
            position = max(start + EXCERPT_CHARS - len(longest), found) + 1


class _Pattern:
    """RE2 never backtracks, and gets the text in small parts, so no pattern can hold a thread for long."""

    def __init__(self, query: str) -> None:
        options = re2.Options()
        options.case_sensitive, options.log_errors, options.never_capture = False, False, True
        advice = "Put \\ before a sign that is meant as it stands. There is no lookaround or backreference."
        try:
            self._pattern = re2.compile(f"(?m){query}", options)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace").replace("(?m)", "")
            raise ToolError(
                "BAD_QUERY", f"No line has these words, and they are no pattern: {cause}. {advice}"
            ) from None
        if self._pattern.programsize > MAX_PATTERN_STEPS:
            raise ToolError("BAD_QUERY", "The pattern is too large. Use smaller counts of repeats.")
        if self._pattern.search("") and self._pattern.search("\0"):
            raise ToolError("BAD_QUERY", f"No line has these words, and as a pattern they match anything. {advice}")
        self._anchors_to_text = "\\A" in query or "\\z" in query
        self._deadline = time.monotonic() + MAX_SECONDS

    def may_be_in(self, block: str) -> bool:
        if len(block) > BLOCK_CHARS or self._anchors_to_text:
            return True
        return self._find(block.replace("\r\n", "\n").removesuffix("\r"), 0, len(block)) is not None

    def excerpt_starts(self, line: str) -> Iterator[int]:
        line, position = line.removesuffix("\r"), 0
        while True:
            # One character more on either side keeps ^, $ and \b true to the whole line.
            edge = max(position - 1, 0)
            window = line[edge : position + 2 * RECORD_CHARS + 1]
            if span := self._find(window, position - edge, position - edge + 2 * RECORD_CHARS):
                start = _excerpt_start(edge + span[0], edge + span[1])
                yield start
                position = max(start + EXCERPT_CHARS, edge + span[1])
            else:
                position += RECORD_CHARS
            if len(line) <= RECORD_CHARS or position >= len(line):
                return

    def _find(self, text: str, start: int, end: int) -> tuple[int, int] | None:
        if time.monotonic() > self._deadline:
            raise ToolError("SEARCH_TIMEOUT", f"The search was stopped after {MAX_SECONDS} s. Use a simpler pattern.")
        found = self._pattern.search(text, start, end)
        return (found.start(), found.end()) if found else None
