from datetime import UTC, datetime
from itertools import islice

import pydantic
import pytest

from jobs.schedules.timing import Timing

SATURDAY = datetime(2027, 1, 2, 12, tzinfo=UTC)


def runs(schedule, after=SATURDAY, count=3, **terms):
    timing = Timing.model_validate({"schedule": schedule, **terms})
    return [f"{each:%m-%d %H:%M}" for each in islice(timing.runs_after(after), count)]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("@Daily", "0 0 * * *"),
        ("@weekly", "0 0 * * 7"),
        ("0 0 22 * * ?", "0 22 * * *"),
        ("0 0 22 ? * MON", "0 22 * * 1"),
        (' "30  2\t* * Mon-Fri"\r\n', "30 2 * * 1-5"),
        ("0 9 * February monday, Thursday", "0 9 * 2 1,4"),
    ],
)
def test_an_expression_is_read_as_people_write_it(typed, plain):
    assert runs(typed) == runs(plain)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"schedule": "61 * * * *"}, "Bad minute"),
        ({"schedule": "* * *"}, "Wrong number of fields"),
        ({"schedule": "0 0 30 2 *"}, "Bad day-of-month"),
        ({"schedule": "*/5 * * * * ?"}, "the second, which has to be 0"),
        ({"schedule": "@every 5m"}, "one of @hourly"),
        ({"schedule": "CRON_TZ=UTC 0 0 * * *"}, "its own field"),
        ({"schedule": "@daily", "timeZone": "../UTC"}, "not a time zone"),
        ({"schedule": "@daily", "deadline": "1/2/2030"}, "not a date"),
    ],
)
def test_a_mistake_is_named(terms, cause):
    with pytest.raises(pydantic.ValidationError, match=cause):
        Timing.model_validate(terms)


@pytest.mark.parametrize("schedule", ["30 2 * * *", "0 30 2 * * ?"])
def test_a_fixed_time_runs_once_on_the_days_when_the_clocks_change(schedule):
    spring, autumn = datetime(2027, 3, 27, tzinfo=UTC), datetime(2027, 10, 30, tzinfo=UTC)
    repeated_hour = datetime(2027, 10, 31, 1, 15, tzinfo=UTC)
    berlin = {"timeZone": "europe/berlin"}

    assert runs(schedule, spring, **berlin) == ["03-27 01:30", "03-28 01:00", "03-29 00:30"]
    assert runs(schedule, autumn, **berlin) == ["10-30 00:30", "10-31 00:30", "11-01 01:30"]
    assert runs(schedule, repeated_hour, 1, **berlin) == ["11-01 01:30"]


def test_a_deadline_is_in_the_schedules_time_zone_and_includes_its_day():
    assert runs("0 22 * * *", timeZone="America/New York", deadline="2027-01-03") == [
        "01-03 03:00",
        "01-04 03:00",
    ]
