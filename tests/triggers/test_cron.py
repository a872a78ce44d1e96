"""Firing times, checked against cronsim, which follows Debian's cron.

The deliberate differences each have a test below: ranges that wrap and @daily are accepted; a step larger than its
field is refused; and an impossible day of the month still leaves the days of the week.

In two places cronsim is wrong, and explicit tests stand in for it. From within a repeated hour it can give a time
before the start. Where the clocks skip midnight (Santiago in September) it gives times that don't exist.
"""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError

from bot.config.cron import Cron

BERLIN = "Europe/Berlin"
CLOCK_CHANGES = {
    "UTC": ["2027-12-31 23:00", "2028-02-28 23:00"],
    "Asia/Kolkata": ["2027-06-30 18:30"],
    BERLIN: ["2027-03-28 01:00", "2027-10-31 01:00"],
    "America/New_York": ["2027-03-14 07:00", "2027-11-07 06:00"],
    "America/Santiago": ["2027-04-04 03:00"],
    "Australia/Sydney": ["2027-04-03 16:00", "2027-10-02 16:00"],
}
FIELDS = [
    (0, 59, []),
    (0, 23, []),
    (1, 31, []),
    (1, 12, ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]),
    (0, 7, ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]),
]


def firings(cron, moment, count):
    return [moment := cron.next_after(moment) for _ in range(count)]


def shown(expression, start, count, form="%a %d %H:%M", zone=BERLIN):
    moment = datetime.fromisoformat(start).replace(tzinfo=ZoneInfo(zone))
    return [firing.strftime(form) for firing in firings(Cron(expression, zone), moment, count)]


def random_field(rng, first, last, names):
    def spell(value):
        return names[value - first].title() if value - first < len(names) and rng.random() < 0.3 else value

    def item():
        top = 3 if last == 23 and rng.random() < 0.6 else last  # the hours at which clocks change
        low, high = map(spell, sorted(rng.sample(range(first, top + 1), 2)))
        step = rng.randint(1, last)
        return rng.choice([f"{low}", f"{high}", f"{low}-{high}", f"{low}-{high}/{step}", f"{low}/{step}", f"*/{step}"])

    return (
        "*" if rng.random() < (0.2 if last in (59, 23) else 0.6) else ",".join(item() for _ in range(rng.randint(1, 2)))
    )


def test_a_thousand_expressions_agree_with_an_independent_library():
    rng = random.Random(6)
    compared = 0
    while compared < 1000:
        expression = " ".join(random_field(rng, *field) for field in FIELDS)
        zone = rng.choice(list(CLOCK_CHANGES))
        change = datetime.fromisoformat(rng.choice(CLOCK_CHANGES[zone])).replace(tzinfo=UTC)
        start = (change + timedelta(seconds=rng.randint(-7200, 3600))).astimezone(ZoneInfo(zone))
        try:
            theirs = (at for at in CronSim(expression, start) if at.timestamp() > start.timestamp())
            expected = [firing.isoformat() for firing in islice(theirs, 6)]
        except CronSimError as error:
            assert "day-of-month" in str(error)  # such as 31 April, tested below
            continue
        ours = firings(Cron(expression, zone), start, 6)
        assert [firing.isoformat() for firing in ours] == expected, (expression, start)
        compared += 1


def test_weekdays_at_nine_stay_at_nine_across_both_clock_changes():
    form = "%a %H:%M%z"
    assert shown("0 9 * * 1-5", "2027-03-26", 2, form) == ["Fri 09:00+0100", "Mon 09:00+0200"]
    assert shown("0 9 * * 1-5", "2027-10-29", 2, form) == ["Fri 09:00+0200", "Mon 09:00+0100"]


def test_a_fixed_time_fires_once_when_it_is_skipped_or_repeated():
    assert shown("15,30 2 * * *", "2027-03-28", 2) == ["Sun 28 03:00", "Mon 29 02:15"]
    assert shown("30 2 * * *", "2027-10-31", 2) == ["Sun 31 02:30", "Mon 01 02:30"]
    assert shown("15 2 * * *", "2027-10-03", 2, zone="Australia/Lord_Howe") == ["Sun 03 02:30", "Mon 04 02:15"]


def test_a_skipped_midnight_moves_a_fixed_job_and_not_a_repeating_one():
    assert shown("0 0 5 * *", "2027-09-04", 1, zone="America/Santiago") == ["Sun 05 01:00"]
    assert shown("*/30 0,9 5 * *", "2027-09-04", 1, zone="America/Santiago") == ["Sun 05 09:00"]


def test_a_restart_in_the_repeated_hour_does_not_fire_again():
    second_0210 = datetime(2027, 10, 31, 1, 10, tzinfo=UTC)
    assert Cron("30 2 * * *", BERLIN).next_after(second_0210).isoformat() == "2027-11-01T02:30:00+01:00"


def test_an_hourly_job_stays_hourly():
    assert shown("30 * * * *", "2027-10-31 02:00", 3, "%H:%M%z") == ["02:30+0200", "02:30+0100", "03:30+0100"]


def test_either_day_field_is_enough():
    assert shown("0 9 13 * fri", "2027-01-07", 3) == ["Fri 08 09:00", "Wed 13 09:00", "Fri 15 09:00"]


@pytest.mark.parametrize(
    ("expression", "plain"),
    [
        ("0 9 * * 7", "0 9 * * 0"),
        ("0 9 * * 5-7", "0 9 * * 0,5,6"),
        ("0 9 * * SUN-thu", "0 9 * * 0-4"),
        ("0 9 * * fri-mon", "0 9 * * 0,1,5,6"),
        ("0 9 * * sat-tue/2", "0 9 * * 1,6"),
        ("0 9 * * 7-2", "0 9 * * 0-2"),
        ("0 22-2 * nov-feb *", "0 0-2,22,23 * 1,2,11,12 *"),
        (" @Daily\n", "0 0 * * *"),
        ("@weekly", "0 0 * * sun"),
        ("0 9 30 feb mon", "0 9 * feb mon"),
    ],
)
def test_other_spellings_fire_like_their_plain_form(expression, plain):
    start = datetime(2027, 2, 26, tzinfo=ZoneInfo(BERLIN))
    assert firings(Cron(expression, BERLIN), start, 20) == list(islice(CronSim(plain, start), 20))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("0 9 * *", "five fields"),
        ("0 0 9 * * *", "five fields"),
        ("@reboot", "@daily"),
        ("60 9 * * *", "minute; use 0 to 59"),
        ("0 9 * * friday", "sun to sat"),
        ("0 9 L * *", "day of the month"),
        ("0 9 * * 1,", "day of the week"),
        ("*/0 * * * *", "step"),
        ("*/90 * * * *", "step"),  # cron would run this hourly, not every 90 minutes
        ("0 9 30 2 *", "never fires"),
        ("0 9 31 4,6 */2", "never fires"),
        ("*/30 2 25-31 3 */7", "never fires"),
    ],
)
def test_a_bad_expression_says_what_is_wrong(expression, cause):
    with pytest.raises(ValueError, match=cause):
        Cron(expression, BERLIN)


@pytest.mark.parametrize("zone", ["Berlin", "", "Europe", "../x"])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(ValueError, match="not a time zone"):
        Cron("@daily", zone)
