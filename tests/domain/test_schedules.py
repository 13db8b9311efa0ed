from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from domain.errors import Invalid
from domain.schedules import Mark, checked_cron, next_run

ROME = "Europe/Rome"


def runs(cron, start, hours, every, zone=lambda _: ROME):
    """The local times at which a scheduler that looks every so many minutes would run the job."""
    mark, found = Mark(start, zone(start)), []
    for now in (start + timedelta(minutes=minute) for minute in range(0, 60 * hours, every)):
        if next_run(cron, mark, zone(now)) <= now:
            mark = Mark(now, zone(now))
            found.append(now.astimezone(ZoneInfo(mark.zone)))
    return found


@pytest.mark.parametrize("every", [1, 7, 50, 65])
@pytest.mark.parametrize("eve", [datetime(2027, 3, 26, 12, tzinfo=UTC), datetime(2027, 10, 29, 12, tzinfo=UTC)])
def test_a_time_that_daylight_saving_removes_or_repeats_comes_once_that_day(eve, every):
    days = [each.date() for each in runs("30 2 * * *", eve, 72, every)]
    assert days == [eve.date() + timedelta(days=count) for count in (1, 2, 3)]


@pytest.mark.parametrize("eve", [datetime(2027, 3, 27, 12, tzinfo=UTC), datetime(2027, 10, 30, 12, tzinfo=UTC)])
def test_an_hourly_job_runs_in_every_real_hour(eve):
    assert len(runs("15 * * * *", eve, 24, 5)) == 24


@pytest.mark.parametrize("moved_to", ["America/Los_Angeles", "Asia/Tokyo"])
def test_a_change_of_time_zone_neither_skips_nor_doubles_a_day(moved_to):
    start = datetime(2027, 1, 4, tzinfo=UTC)
    found = runs("0 8 * * *", start, 68, 10, lambda now: ROME if now < start + timedelta(hours=9) else moved_to)
    assert [each.day for each in found] == [4, 5, 6]


@pytest.mark.parametrize(
    "cron", ["", "* * * * *", "*/5 * * * *", "0 0 30 2 *", "0 0 8 * * *", "61 8 * * *", "٣ x * * *"]
)
def test_a_schedule_that_is_malformed_never_comes_or_comes_too_often_is_refused(cron):
    with pytest.raises(Invalid, match="cron"):
        checked_cron(cron, datetime(2027, 1, 1, tzinfo=UTC))
