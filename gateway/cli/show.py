from dataclasses import asdict
from datetime import datetime

import click

from holdgate.app import open_books
from holdgate.approvals.holds import OPEN, Holds
from holdgate.cli import calls, terminal
from holdgate.cli.options import json_option
from holdgate.cli.terminal import badge, text


@click.command()
@click.argument("call_id", metavar="ID")
@click.option("--all", "whole", is_flag=True, help="Show long arguments in full.")
@json_option
def show(call_id: str, whole: bool, as_json: bool) -> None:
    """Tell one call's whole story."""
    books = open_books()
    holds = Holds(books)
    holds.expire_overdue()
    record = books.calls.find(call_id)
    story = books.ledger.story(record.id)
    expires_at = holds.expires_at(record.id) if record.state in OPEN else None
    if as_json:
        terminal.print_json(calls.as_json(record, expires_at) | {"events": [asdict(entry) for entry in story]})
        return
    calls.describe(record, expires_at, whole=whole)
    terminal.say("")
    rows = terminal.table("WHEN", "STATE", "BY", "")
    for entry in story:
        when = text(calls.local_time(datetime.fromisoformat(entry.at).timestamp()), "dim")
        rows.add_row(when, badge(entry.state or entry.event), text(entry.actor), text(entry.detail.get("outcome", "")))
    terminal.show(rows)
