"""`log` and `show`, and how any command prints a call."""

import time
from dataclasses import asdict
from datetime import datetime
from itertools import islice
from typing import Any

import click
from rich.text import Text

from holdgate.approvals.diffs import diff_json
from holdgate.approvals.undoing import card_now, undo_now
from holdgate.approvals.void import why_void
from holdgate.cli import terminal
from holdgate.cli.json_lists import print_json_list
from holdgate.cli.options import call_ids, json_option
from holdgate.cli.terminal import badge, open_database, print_json, say, show_table, text
from holdgate.config.environment import current_person
from holdgate.model.approvals import WARNING, Card
from holdgate.model.clients import client_title
from holdgate.model.dates import parse_range
from holdgate.model.diffs import excerpt, marked
from holdgate.model.durations import iso, span
from holdgate.model.errors import UsageError
from holdgate.model.records import Record
from holdgate.model.states import LABELS, OPEN, State
from holdgate.model.text import escape_multiline, shorten
from holdgate.model.values import Json, Verdict, to_json
from holdgate.store.database import Database
from holdgate.store.history import CallQuery
from holdgate.store.ledger import Entry

_SCREENFUL = 50
_TABLE_ROWS = 1000  # a longer list is printed as several tables, to bound memory
_BRIEF_CHARACTERS = 2000
_DIFF_LINES = 60
_LABELLED = {label: state for state, label in LABELS.items()}
_STATES = click.Choice([*(state.value for state in State), *_LABELLED])
_VERDICTS = click.Choice([verdict.value for verdict in Verdict])
_COUNT = click.IntRange(0, 2**62)


@click.command()
@click.argument("words", nargs=-1)
@click.option("--changes", is_flag=True, help="Only calls that changed something, or may have.")
@click.option("--today", is_flag=True, help="The same as --since today.")
@click.option("--since", default="", metavar="WHEN", help="From this day or time: yesterday, 2026-03-31 or 2h.")
@click.option("--until", default="", metavar="WHEN", help="Up to this time, or to the end of this day.")
@click.option("--search", "phrase", default="", metavar="TEXT", help="The same as giving WORDS.")
@click.option("--server", metavar="NAME", help="Only calls to this server.")
@click.option("--person", metavar="NAME", help="Only this person's calls.")
@click.option("--state", type=_STATES, metavar="STATE", help="Only calls in this state, such as denied.")
@click.option("--verdict", type=_VERDICTS, metavar="VERDICT", help="Only calls with this verdict, such as ask.")
@click.option("--count", "only_count", is_flag=True, help="Print only how many calls match.")
@click.option("--limit", "-n", type=_COUNT, help=f"How many; 0 for all. Default: {_SCREENFUL}, or all with --json.")
@json_option
def log(
    words: tuple[str, ...],
    phrase: str,
    today: bool,
    since: str,
    until: str,
    only_count: bool,
    limit: int | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """List calls, newest first.

    With WORDS, only the calls that have each of them: in an argument, the tool's name, the call's id or the id of the
    rule that decided it. Days and times are this machine's.

    \b
    Examples:
      holdgate log --changes --today
      holdgate log ana@corp.example --since 2026-03-01 --until 2026-03-31
    """
    if today and since:
        raise UsageError("--today is the same as --since today. Give only one of the two.")
    start, end = parse_range("today" if today else since, until, time.time(), None)
    filters["state"] = _LABELLED.get(filters["state"], filters["state"])
    query = CallQuery(" ".join([*words, phrase]).strip(), since=start, until=end, **filters)
    db = open_database()
    db.holds.expire_overdue()
    if only_count:
        count = db.history.count(query)
        terminal.print_result(as_json, {"count": count}, str(count))
    elif as_json:
        print_json_list(record.as_json() for record in db.history.newest(query, limit))
    else:
        _show_log(db, query, _SCREENFUL if limit is None else limit)


def _show_log(db: Database, query: CallQuery, limit: int) -> None:
    rows, shown = map(_log_row, db.history.newest(query, limit)), 0
    while some := list(islice(rows, _TABLE_ROWS)):
        show_table(("ID", "WHEN", "STATE", "SERVER", "CALL"), some)
        shown += len(some)
    if not shown:
        say("No calls are on record." if query == CallQuery() else "No calls match.")
    elif shown == limit and (count := db.history.count(query)) > shown:
        say(f"These are the newest {shown:,} of {count:,} calls. Use --limit 0 for all.", "dim")
    else:
        say(f"{shown:,} call{'s' * (shown > 1)}.", "dim")


def _log_row(record: Record) -> tuple[Text, ...]:
    when = text(local_time(record.created_at), "dim")
    trial = text(f"  (not enforced: {record.would_be})" if record.would_be else "", "bold yellow")
    whose = text("" if record.principal.person == current_person() else f"  (for {record.principal.person})", "dim")
    what = text(record.headline, "dim" if record.is_dry_run else "") + whose + trial
    return text(record.id), when, badge(record.state), text(record.call.server), what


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
    hold = db.holds.peek(record.id) if record.state in OPEN else None
    if void := hold and why_void(hold):
        say(void, "bold yellow")
    if card := card_now(db, record):
        show_card(record, card, hold.expires_at if hold else None, whole=whole)
        say("")
    else:
        say(record.headline, "bold")
    undo = undo_now(db, record) if not card and db.undos.of(record.id) else None
    show_facts(record, undo.words if undo else "")
    say("")
    _show_versions(record, whole=whole)
    say("")
    _show_story(record, story)


def _show_versions(record: Record, *, whole: bool) -> None:
    """The arguments. After a person's edit, also what the edit changed, and with `whole` the assistant's version."""
    if record.original is not None:
        say("What the edit changed", "bold")
        terminal.show_diff(diff_json(record.original, record.call.arguments))
        if whole:
            say("")
            say("As the assistant sent it", "bold")
            _show_arguments(record.original, whole=True)
        else:
            say(f"For both versions in full, run: holdgate show {record.id} --all", "dim")
        say("")
        say("As edited", "bold")
    _show_arguments(record.call.arguments, whole=whole)


def _show_story(record: Record, story: list[Entry]) -> None:
    rows, edits = terminal.table("WHEN", "STEP", "STATE", "BY", ""), sum(entry.event == "edit" for entry in story)
    for entry in story:
        when = text(local_time(datetime.fromisoformat(entry.at).timestamp()), "dim")
        said = [text(line) for line in (entry.detail.get("outcome"), *entry.detail.get("notes", ())) if line]
        said += map(terminal.diff_line, marked(entry.detail.get("diff", ()) if edits > 1 else ()))
        # The ledger names the person whose assistant it is.
        by = client_title(record.principal.client) if entry.event in ("propose", "answer") else entry.actor
        rows.add_row(when, text(entry.event), badge(entry.state or ""), text(by), Text("\n").join(said))
    terminal.show(rows)


def local_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%b %d %H:%M:%S")


def call_as_json(record: Record, db: Database) -> Json:
    hold, card = db.holds.peek(record.id) if record.state in OPEN else None, db.holds.card(record.id)
    attempt = db.attempts.of(record.id)
    evidence = {name: getattr(attempt, name, None) for name in ("finding", "owner", "offered_to")}
    evidence["approved_so_far"] = list(hold.approvers) if hold else []
    evidence["offers_always"] = bool(hold and hold.request.always and record.state is State.INPUT_REQUIRED)
    evidence["undo"] = (now := undo_now(db, record)) and now._asdict()
    evidence["void"] = hold and why_void(hold)
    if hold and hold.request.openings:
        evidence["openings"] = [each._asdict() for each in hold.request.openings]
    return record.as_json() | evidence | {"expires_at": hold and iso(hold.expires_at), "card": card and card.as_json()}


def show_card(record: Record, card: Card, expires_at: float | None, *, whole: bool = False) -> None:
    """`expires_at` is None once the call has been sent or has ended, when the card has nothing more to offer."""
    card = card.concise()
    say(card.action, "bold")
    rows = terminal.table("", "")
    for part in (each for each in card.parts() if expires_at or not each.is_offer):
        shown, left_out = excerpt(part.diff, None if whole else _DIFF_LINES)
        content = [*map(text, part.lines), *(text("│ ", "dim") + terminal.diff_line(line) for line in shown)]
        if left_out:
            content.append(text(f"Not shown here: {left_out}", "bold yellow"))
        rows.add_row(text(part.label, "bold red" if part.label == WARNING else "dim"), Text("\n").join(content))
    if expires_at:
        rows.add_row(text("Expires", "dim"), text(f"in {span(expires_at - time.time())}"))
    rows.add_row(text("In full", "dim"), text(f"holdgate show {record.id} --all"))
    terminal.show(rows)


def show_facts(record: Record, undo: str = "") -> None:
    rows = {
        "Call": text(f"{record.id}  {shorten(record.call.label)}"),
        "From": text(
            f"{client_title(record.principal.client)}, as {record.principal.person}, at {local_time(record.created_at)}"
        ),
        "Verdict": badge(record.verdict) + text(f"  {record.reason}"),
        "State": badge(record.state) + text(f"  {record.outcome}"),
    } | ({"Undo": text(undo)} if undo else {})
    show_table(("", ""), ((text(label, "dim"), value) for label, value in rows.items()))


def _show_arguments(arguments: Json, *, whole: bool) -> None:
    for name, value in arguments.items():
        say(shorten(name), "cyan")
        spelled = value if isinstance(value, str) else to_json(value)
        for line in escape_multiline(spelled if whole else shorten(spelled, _BRIEF_CHARACTERS)).split("\n"):
            say(f"│ {line}")
