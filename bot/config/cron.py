"""Cron expressions that mean what they mean in a crontab."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_ITEM = re.compile(r"(?:\*|(\w{1,9})(?:-(\w{1,9}))?)(?:/([0-9]{1,4}))?", re.ASCII)
_HORIZON_YEARS = 50  # 29 February on a given weekday can be 40 years away


@dataclass(frozen=True)
class _Field:
    label: str
    first: int
    last: int
    names: tuple[str, ...] = ()

    def values(self, text: str) -> set[int]:
        return {value for item in text.split(",") for value in self._expand(item)}

    def _expand(self, item: str) -> list[int]:
        if not (match := _ITEM.fullmatch(item)):
            raise ValueError(f"{item!r} is not a valid {self.label}; use forms like *, 5, 1-5, 1,3 or */2")
        start, end, step = match.groups()
        if step and not 1 <= int(step) <= self.last + 1:
            raise ValueError(f"the step in {item!r} must be from 1 to {self.last + 1}, as it counts within one field")
        low = self._value(start) if start else self.first
        high = self._value(end) if end else self.last if step or not start else low
        if low <= high:
            return list(range(low, high + 1, int(step or 1)))
        cycle_end = 6 if self is _WEEKDAY else self.last  # Sunday counts once
        return [*range(low, cycle_end + 1), *range(self.first, high + 1)][:: int(step or 1)]

    def _value(self, word: str) -> int:
        if word in self.names:
            return self.first + self.names.index(word)
        if word.isdigit() and self.first <= int(word) <= self.last:
            return int(word)
        names = f" or {self.names[0]} to {self.names[-1]}" if self.names else ""
        raise ValueError(f"{word!r} is not a valid {self.label}; use {self.first} to {self.last}{names}")


_WEEKDAY = _Field("day of the week", 0, 7, ("sun", "mon", "tue", "wed", "thu", "fri", "sat"))
_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    _WEEKDAY,
)


class Cron:
    """When a five-field expression fires in a time zone.

    As in Vixie cron, a job with a fixed hour and minute fires once when the clocks change: right after the jump if
    its time was skipped, and the first time if it is repeated. If its hour or minute starts with *, it follows
    the clock.
    """

    def __init__(self, expression: str, timezone: str) -> None:
        try:
            self.zone = ZoneInfo(timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{timezone!r} is not a time zone. Use a name like Europe/Berlin or UTC.") from None
        try:
            self._parse(expression.strip().lower())
            self.next_after(datetime.now(UTC))
        except ValueError as error:
            raise ValueError(f"Bad cron expression {expression!r}: {error}.") from None

    def _parse(self, text: str) -> None:
        from apscheduler.triggers.cron import CronTrigger

        fields = _SHORTHANDS.get(text, text).split()
        if len(fields) != len(_FIELDS):
            raise ValueError(f"give five fields (minute hour day month weekday) or one of {', '.join(_SHORTHANDS)}")
        minutes, hours, days, months, weekdays = (kind.values(one) for kind, one in zip(_FIELDS, fields, strict=True))
        any_minute, any_hour, any_day, _, any_weekday = (field.startswith("*") for field in fields)
        self._follows_clock = any_minute or any_hour

        by_day = {"day": _listed(days)}
        by_weekday = {"day_of_week": _listed({(day - 1) % 7 for day in weekdays})}  # APScheduler's 0 is Monday
        day_exists = any(min(days) <= calendar.monthrange(2000, month)[1] for month in months)
        if not (any_day or any_weekday):
            rules = [by_day, by_weekday] if day_exists else [by_weekday]
        elif day_exists:
            rules = [by_day | by_weekday]
        else:
            raise ValueError("it never fires, because none of its months has that day")
        # The triggers walk a clock that never changes. Real clock changes are applied afterwards.
        self._triggers = [
            CronTrigger(minute=_listed(minutes), hour=_listed(hours), month=_listed(months), timezone=UTC, **rule)
            for rule in rules
        ]

    def next_after(self, moment: datetime) -> datetime:
        """The first firing later than `moment`, in the schedule's zone.

        Python compares two times of one zone by their wall clocks, so compare these by `timestamp()` or in UTC.
        """
        if moment.tzinfo is None:
            raise ValueError("the moment needs a time zone")
        moment = moment.astimezone(UTC)
        now = moment.astimezone(self.zone).replace(tzinfo=None)
        repeat = self._instant(now, 1) - self._instant(now, 0)  # in a repeated hour, earlier times come round again
        candidates = []
        for wall in self._wall_times(now - repeat):
            instants = self._firings(wall)
            candidates += [instant for instant in instants if instant > moment]
            if instants and instants[0] > moment:
                return min(candidates).astimezone(self.zone)
        raise ValueError("it never fires, because the clocks always skip that time")

    def _wall_times(self, start: datetime) -> Iterator[datetime]:
        wall = start.replace(second=0, microsecond=0, tzinfo=UTC)
        while wall.year <= start.year + _HORIZON_YEARS:
            wall = min(trigger.get_next_fire_time(None, wall + timedelta(minutes=1)) for trigger in self._triggers)
            yield wall.replace(tzinfo=None)

    def _firings(self, wall: datetime) -> list[datetime]:
        first, second = self._instant(wall, 0), self._instant(wall, 1)
        if first <= second:
            return [first, second] if self._follows_clock else [first]
        if self._follows_clock:
            return []
        while self._instant(wall, 0) > self._instant(wall, 1):  # still inside the skipped time
            wall += timedelta(minutes=1)
        return [self._instant(wall, 0)]

    def _instant(self, wall: datetime, fold: int) -> datetime:
        return wall.replace(tzinfo=self.zone, fold=fold).astimezone(UTC)


def _listed(values: set[int]) -> str:
    return ",".join(map(str, sorted(values)))
