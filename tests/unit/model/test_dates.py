"""Ranges of time, as a person types them."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from holdgate.model.dates import parse_range
from holdgate.model.errors import UsageError

BERLIN = ZoneInfo("Europe/Berlin")  # its clocks went forward on 29 March 2026


def at(text):
    return text and datetime.fromisoformat(text).timestamp()


NOW = at("2026-03-29T22:30Z")  # the 30th, in Berlin


@pytest.mark.parametrize(
    ("since", "until", "start", "end"),
    [
        ("today", "", "2026-03-29T22:00Z", None),
        ("Yesterday", "yesterday", "2026-03-28T23:00Z", "2026-03-29T22:00Z"),
        ("2026-01-05", "2026-01-05", "2026-01-04T23:00Z", "2026-01-05T23:00Z"),
        ("2026-01-05 14:00", "2026-01-05T15:00Z", "2026-01-05T13:00Z", "2026-01-05T15:00Z"),
        ("2h", "30m", "2026-03-29T20:30Z", "2026-03-29T22:00Z"),
        ("", "", None, None),
    ],
)
def test_a_range_is_in_the_given_zone_and_a_day_counts_whole(since, until, start, end):
    assert parse_range(since, until, NOW, BERLIN) == (at(start), at(end))


@pytest.mark.parametrize(
    ("since", "until", "said"),
    [
        ("soon", "", "is not a date"),
        ("2026-02-30", "", "is not a date"),
        ("", "9999-12-31", "is not a date"),
        ("today", "yesterday", "Swap the two"),
    ],
)
def test_a_bad_range_is_explained(since, until, said):
    with pytest.raises(UsageError, match=said):
        parse_range(since, until, NOW, BERLIN)
