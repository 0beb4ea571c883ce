"""The ends of a range of time, as a person types them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from holdgate.model.durations import parse_duration
from holdgate.model.errors import UsageError
from holdgate.model.text import quote

_DAYS_AGO = {"today": 0, "yesterday": 1}
_WHOLE_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def parse_range(since: str, until: str, now: float, zone: tzinfo | None) -> tuple[float | None, float | None]:
    """The first moment in the range, and the first one after it. An end that is empty is open.

    A day counts whole, so `since` and `until` can be the same day. With no `zone`, days are this machine's.
    """
    start = _moment(since, now, zone, timedelta()) if since else None
    end = _moment(until, now, zone, timedelta(days=1)) if until else None
    if start is not None and end is not None and start >= end:
        raise UsageError(f"The range starts at {quote(since)}, which is after its end, {quote(until)}. Swap the two.")
    return start, end


def day_of(typed: str, now: float, zone: tzinfo | None) -> date | None:
    """The whole day that a text names, if it names one."""
    if (word := typed.strip().lower()) in _DAYS_AGO:
        return datetime.fromtimestamp(now, zone).date() - timedelta(days=_DAYS_AGO[word])
    with suppress(ValueError):
        return date.fromisoformat(word) if _WHOLE_DAY.fullmatch(word) else None
    return None


def _moment(typed: str, now: float, zone: tzinfo | None, into_day: timedelta) -> float:
    with suppress(ValueError):
        return now - parse_duration(typed)
    with suppress(ValueError, OverflowError, OSError):
        day = day_of(typed, now, zone)
        moment = datetime.combine(day + into_day, time()) if day else datetime.fromisoformat(typed.strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    examples = 'today, yesterday, a day such as 2026-03-31, a time such as "2026-03-31 14:00", or an age such as 2h'
    raise UsageError(f"{quote(typed)} is not a date. Give {examples}.")
