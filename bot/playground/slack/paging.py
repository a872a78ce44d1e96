"""Slack's cursors and time ranges. A page costs its own length, however long the conversation is."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from decimal import Decimal
from typing import TypeVar

from bot.playground.slack.records import Message
from bot.playground.slack.wire import Json, SlackError

Item = TypeVar("Item")
TIMESTAMP = re.compile(r"\d+(\.\d+)?")


def flag(args: Json, name: str, default: bool = False) -> bool:
    return str(args.get(name, default)).lower() in ("1", "true")


def page_of(items: Sequence[Item], args: Json) -> tuple[Sequence[Item], Json]:
    start = int(_cursor(args) or 0)
    end = start + _limit(args)
    return items[start:end], _more(end if end < len(items) else None)


def page_of_messages(messages: list[Message], args: Json, *, newest_first: bool) -> tuple[list[Message], Json]:
    def time_of(message: Message) -> Decimal:
        return Decimal(message.ts)

    after, before = (bisect_left, bisect_right) if flag(args, "inclusive") else (bisect_right, bisect_left)
    start = after(messages, _time(args, "oldest") or 0, key=time_of)
    end = before(messages, _time(args, "latest") or Decimal("Infinity"), key=time_of)
    cursor, limit = _cursor(args), _limit(args)
    if newest_first:
        end = min(end, bisect_right(messages, cursor, key=time_of)) if cursor else end
        cut = max(start, end - limit)
        page, following = messages[cut:end][::-1], messages[cut - 1].ts if cut > start else None
    else:
        start = max(start, bisect_left(messages, cursor or 0, key=time_of))
        cut = min(end, start + limit)
        page, following = messages[start:cut], messages[cut].ts if cut < end else None
    return page, {"has_more": following is not None, **_more(following)}


def _time(args: Json, name: str) -> Decimal | None:
    return _number(str(args.get(name, "")), f"invalid_ts_{name}")


def _cursor(args: Json) -> Decimal | None:
    return _number(str(args.get("cursor", "")).removeprefix("next:"), "invalid_cursor")


def _limit(args: Json) -> int:
    return min(int(_number(str(args.get("limit", "")), "invalid_limit") or 0) or 100, 999)


def _number(text: str, error: str) -> Decimal | None:
    if text and not TIMESTAMP.fullmatch(text):
        raise SlackError(error)
    return Decimal(text) if text else None


def _more(position: int | str | None) -> Json:
    return {"response_metadata": {"next_cursor": "" if position is None else f"next:{position}"}}
