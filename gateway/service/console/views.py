"""Calls and bar charts, arranged for the templates."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from holdgate.adapters import numbers
from holdgate.approvals.undoing import card_now
from holdgate.model.approvals import Card, Hold
from holdgate.model.durations import span
from holdgate.model.records import Attempt, Record
from holdgate.model.text import can_be_edited
from holdgate.service.console.site import Site
from holdgate.service.overview.trends import Tally
from holdgate.store.ledger import Entry

_SHOWN = 20_000  # characters of one argument; the whole is a link away
_MOST_FIELDS = 50


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    text: str
    is_json: bool
    more: int  # characters that are not shown

    @property
    def rows(self) -> int:
        return min(12, 1 + self.text.count("\n") + len(self.text) // 90)


@dataclass(frozen=True, slots=True)
class CallView:
    record: Record
    hold: Hold | None  # while it waits for a decision
    card: Card | None
    fields: list[Field]
    story: list[tuple[float, Entry]]
    attempt: Attempt | None

    @property
    def conversation(self) -> list[Entry]:
        return [entry for _, entry in self.story if entry.event in ("question", "answer")]


def view(site: Site, record: Record, hold: Hold | None) -> CallView:
    fields = [_field(name, value) for name, value in list(record.call.arguments.items())[:_MOST_FIELDS]]
    story = [(datetime.fromisoformat(entry.at).timestamp(), entry) for entry in site.db.ledger.story(record.id)]
    return CallView(record, hold, card_now(site.db, record), fields, story, site.db.attempts.of(record.id))


def _field(name: str, value: Any) -> Field:
    """Text that a box would alter, or would hide characters in, is edited as JSON."""
    as_text = isinstance(value, str) and can_be_edited(value[:_SHOWN])
    text = value if as_text else numbers.dumps(value, indent=2)
    return Field(name, text[:_SHOWN], not as_text, max(0, len(text) - _SHOWN))


@dataclass(frozen=True)
class Bar:
    day: str
    label: str
    height: int  # of 100


@dataclass(frozen=True)
class Chart:
    title: str
    overall: str
    top: str
    bars: list[Bar]


def charts(days: dict[date, Tally], whole: Tally) -> list[Chart]:
    def chart(title: str, value: Callable[[Tally], float | None], say: Callable[[float], str], top: float = 0) -> Chart:
        def label(tally: Tally) -> str:
            return "none" if (number := value(tally)) is None else say(number)

        top = top or max(value(each) or 0 for each in days.values()) or 1
        bars = []
        for day, tally in days.items():
            number = value(tally) or 0
            bars.append(Bar(f"{day:%b %d}", label(tally), max(round(100 * number / top), 2 * bool(number))))
        return Chart(title, label(whole), say(top), bars)

    return [
        chart("Calls", lambda each: each.calls, "{:,.0f}".format),
        chart("Prompts", lambda each: each.prompts, "{:,.0f}".format),
        chart("Approval rate", lambda each: each.approval_rate, "{:.0%}".format, top=1),
        chart("Median time to decide", lambda each: each.seconds_to_decide, span),
    ]
