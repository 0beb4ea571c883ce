"""How a call looks in a terminal."""

import time
from datetime import datetime
from typing import Any

from rich.text import Text

from holdgate.cli.terminal import badge, say, show, table, text
from holdgate.core.clock import iso, span
from holdgate.core.text import shorten, visible, visible_lines
from holdgate.core.values import Json, to_json
from holdgate.ledger.calls import Record

_BRIEF_CHARACTERS = 2000


def headline(record: Record) -> str:
    return record.summary or f"{shorten(record.call.name)} {shorten(to_json(record.call.arguments), 100)}"


def local_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%b %d %H:%M:%S")


def as_json(record: Record, expires_at: float | None) -> Json:
    return record.as_json() | {"expires_at": iso(expires_at) if expires_at else None}


def describe(record: Record, expires_at: float | None, *, whole: bool) -> None:
    say(headline(record), "bold")
    facts = table("", "")
    rows = {
        "Call": text(f"{record.id}  {shorten(record.call.label)}"),
        "From": text(f"{record.caller.client}, as {record.caller.person}, at {local_time(record.created_at)}"),
        "Verdict": badge(record.verdict) + text(f"  {record.reason}"),
        "State": badge(record.state) + text(f"  {record.outcome}"),
    }
    if expires_at:
        rows["Expires"] = text(f"in {span(expires_at - time.time())}")
    for label, value in rows.items():
        facts.add_row(text(label, "dim"), value)
    show(facts)
    if record.call.arguments:
        say("")
        arguments = table("", "", "")
        for name, value in record.call.arguments.items():
            arguments.add_row(text(shorten(name, 40), "cyan"), text("│", "dim"), _value(record, value, whole))
        show(arguments)


def _value(record: Record, value: Any, whole: bool) -> Text:
    spelled = value if isinstance(value, str) else to_json(value)
    if whole or len(spelled) <= _BRIEF_CHARACTERS:
        return Text(visible_lines(spelled))
    rest = visible(f"{len(spelled) - _BRIEF_CHARACTERS:,} more characters: holdgate show {record.id} --all")
    return Text(visible_lines(spelled[:_BRIEF_CHARACTERS])) + Text(f"\n{rest}", "bold yellow")
