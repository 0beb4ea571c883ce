"""The overview's bar charts, arranged for the template."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from holdgate.model.durations import span
from holdgate.service.overview.trends import Tally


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
