"""`log` and `show`, and how any command prints a call."""

import time
from dataclasses import asdict
from datetime import datetime
from itertools import islice

import click
from rich.text import Text

from holdgate.cli import terminal
from holdgate.cli.json_lists import print_json_list
from holdgate.cli.options import call_ids, json_option
from holdgate.cli.terminal import badge, open_database, print_json, say, show_table, text
from holdgate.model.approvals import Card
from holdgate.model.clients import client_title
from holdgate.model.durations import iso, span
from holdgate.model.records import Record
from holdgate.model.states import OPEN, State
from holdgate.model.text import escape_multiline, shorten
from holdgate.model.values import Json, to_json
from holdgate.store.database import Database

_SCREENFUL = 50
_TABLE_ROWS = 1000  # a longer list is printed as several tables, to bound memory
_BRIEF_CHARACTERS = 2000
_DIFF_LINES = 60
_STATES = click.Choice([state.value for state in State])
_COUNT = click.IntRange(0, 2**62)


@click.command()
@click.option("--server", metavar="NAME", help="Only calls to this server.")
@click.option("--person", metavar="NAME", help="Only this person's calls.")
@click.option("--state", type=_STATES, metavar="STATE", help="Only calls in this state.")
@click.option("--limit", "-n", type=_COUNT, help=f"How many; 0 for all. Default: {_SCREENFUL}, or all with --json.")
@json_option
def log(server: str | None, person: str | None, state: str | None, limit: int | None, as_json: bool) -> None:
    """List calls, newest first."""
    db = open_database()
    db.holds.expire_overdue()
    limit = _SCREENFUL if limit is None and not as_json else limit
    records = db.calls.each_newest(limit, server=server, person=person, state=state)
    if as_json:
        print_json_list(record.as_json() for record in records)
        return
    rows, count = map(_log_row, records), 0
    while some := list(islice(rows, _TABLE_ROWS)):
        show_table(("ID", "WHEN", "STATE", "SERVER", "CALL"), some)
        count += len(some)
    if not count:
        say("No calls are on record.")
    elif count == limit:
        say(f"These are the newest {limit}. Use --limit 0 for all.", "dim")


def _log_row(record: Record) -> tuple[Text, ...]:
    when = text(local_time(record.created_at), "dim")
    trial = text(f"  (not enforced: {record.would_be})" if record.would_be else "", "bold yellow")
    return text(record.id), when, badge(record.state), text(record.call.server), text(headline(record)) + trial


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.option("--all", "whole", is_flag=True, help="Show long arguments in full.")
@json_option
def show(call_id: str, whole: bool, as_json: bool) -> None:
    """Show everything about one call.

    That is its arguments, why it got its verdict, who decided it, and what happened. The first four characters of its
    ID are enough.

    \b
    Example:
      holdgate show 3f9a --all
    """
    db = open_database()
    db.holds.expire_overdue()
    record = db.calls.find(call_id)
    story = db.ledger.story(record.id)
    if as_json:
        print_json(call_as_json(record, db) | {"events": [asdict(entry) for entry in story]})
        return
    if card := db.holds.card(record.id):
        hold = db.holds.peek(record.id) if record.state in OPEN else None
        show_card(record, card, hold.expires_at if hold else None, whole=whole)
        say("")
    else:
        say(headline(record), "bold")
    show_facts(record)
    say("")
    _show_arguments(record, whole=whole)
    say("")
    rows = terminal.table("WHEN", "STEP", "STATE", "BY", "")
    for entry in story:
        when = text(local_time(datetime.fromisoformat(entry.at).timestamp()), "dim")
        said = [text(line) for line in (entry.detail.get("outcome"), *entry.detail.get("notes", ())) if line]
        said += map(terminal.diff_line, entry.detail.get("diff", ()))
        rows.add_row(when, text(entry.event), badge(entry.state or ""), text(entry.actor), Text("\n").join(said))
    terminal.show(rows)


def headline(record: Record) -> str:
    return record.summary or f"{shorten(record.call.name)} {shorten(to_json(record.call.arguments), 100)}"


def local_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%b %d %H:%M:%S")


def call_as_json(record: Record, db: Database) -> Json:
    hold, card = db.holds.peek(record.id) if record.state in OPEN else None, db.holds.card(record.id)
    attempt = db.attempts.of(record.id)
    evidence = {name: getattr(attempt, name, None) for name in ("finding", "owner", "offered_to")}
    evidence["approved_so_far"] = list(hold.approvers) if hold else []
    evidence["offers_always"] = bool(hold and hold.request.always and record.state is State.INPUT_REQUIRED)
    if hold and hold.request.openings:
        evidence["openings"] = [each._asdict() for each in hold.request.openings]
    return record.as_json() | evidence | {"expires_at": hold and iso(hold.expires_at), "card": card and card.as_json()}


def show_card(record: Record, card: Card, expires_at: float | None, *, whole: bool = False) -> None:
    say(card.action, "bold")
    rows = terminal.table("", "")
    for part in card.parts():
        shown = part.diff if whole else part.diff[:_DIFF_LINES]
        content = [*map(text, part.lines), *(text("│ ", "dim") + terminal.diff_line(line) for line in shown)]
        if hidden := len(part.diff) - len(shown):
            content.append(text(f"{hidden} more lines", "bold yellow"))
        rows.add_row(text(part.label, "dim"), Text("\n").join(content))
    if expires_at:
        rows.add_row(text("Expires", "dim"), text(f"in {span(expires_at - time.time())}"))
    rows.add_row(text("In full", "dim"), text(f"holdgate show {record.id} --all"))
    terminal.show(rows)


def show_facts(record: Record) -> None:
    rows = {
        "Call": text(f"{record.id}  {shorten(record.call.label)}"),
        "From": text(
            f"{client_title(record.principal.client)}, as {record.principal.person}, at {local_time(record.created_at)}"
        ),
        "Verdict": badge(record.verdict) + text(f"  {record.reason}"),
        "State": badge(record.state) + text(f"  {record.outcome}"),
    }
    show_table(("", ""), ((text(label, "dim"), value) for label, value in rows.items()))


def _show_arguments(record: Record, *, whole: bool) -> None:
    for name, value in record.call.arguments.items():
        say(shorten(name), "cyan")
        spelled = value if isinstance(value, str) else to_json(value)
        for line in escape_multiline(spelled if whole else shorten(spelled, _BRIEF_CHARACTERS)).split("\n"):
            say(f"│ {line}")
