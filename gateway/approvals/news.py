"""What a notice says. One batch of calls is one notice."""

import re
import time
from dataclasses import dataclass

from holdgate.model.approvals import Hold
from holdgate.model.durations import iso
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.text import escape_controls, shorten
from holdgate.model.values import Json, Kind

_LISTED = 6
DIFF_LINES = 12


@dataclass(frozen=True)
class News:
    held: list[Hold]
    ran: list[tuple[Record, list[str]]]  # each with the notes that the model got, such as advice

    @property
    def has_unknown_outcome(self) -> bool:
        return any(record.state is State.UNRESOLVED for record, _ in self.ran)

    @property
    def title(self) -> str:
        held, ran = len(self.held), len(self.ran)
        if not held and self.has_unknown_outcome:
            return "Holdgate: The outcome of a call is unknown"
        waiting = "A call needs you" if held == 1 else f"{held} calls need you"
        return f"Holdgate: {waiting if held else 'A call ran' if ran == 1 else f'{ran} calls ran'}"

    def text(self, *, arguments: bool, first: str = "") -> str:
        if arguments and len(self.held) == 1 and not self.ran:
            return self.held[0].request.card.as_text(self.held[0].expires_at - time.time(), DIFF_LINES, first)
        lines = [f"Waiting: {_line(hold.record, arguments)}" for hold in self.held]
        for record, notes in self.ran:
            line = f"{record.state.capitalize()}: {_line(record, arguments)}"
            lines.append(" ".join([line, *map(escape_controls, notes if arguments else ())]))
        more = [f"And {len(lines) - _LISTED} more."] if len(lines) > _LISTED else []
        return "\n".join([*(shorten(line, 400) for line in lines[:_LISTED]), *more])

    def as_json(self, console: str, *, arguments: bool) -> Json:
        def call(record: Record) -> Json:
            brief = {"id": record.id, "server": record.call.server, "tool": tool_name(record), "effect": record.effect}
            brief |= {"state": record.state, "verdict": record.verdict, "url": f"{console}/calls/{record.id}"}
            return brief | ({"summary": record.summary} if arguments else {})

        held = [call(hold.record) | {"expires_at": iso(hold.expires_at)} for hold in self.held]
        for entry, hold in zip(held, self.held, strict=True) if arguments else ():
            entry["card"] = hold.request.card.as_json()
        return {"type": "holdgate.notice", "title": self.title, "calls": held + [call(each) for each, _ in self.ran]}


def _line(record: Record, arguments: bool) -> str:
    return record.summary if arguments and record.summary else f"{record.call.server}/{tool_name(record)} ({record.id})"


def tool_name(record: Record) -> str:
    """A server chooses its tools' names, and a resource's URI is as good as an argument."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", record.call.name[:64])
    return "(a resource)" if record.call.kind is Kind.RESOURCE else plain
