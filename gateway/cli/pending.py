import time

import click

from holdgate.app import open_books
from holdgate.approvals.holds import Holds
from holdgate.cli import calls
from holdgate.cli.options import json_option
from holdgate.cli.terminal import badge, print_json, say, show, table, text
from holdgate.core.clock import span


@click.command()
@json_option
def pending(as_json: bool) -> None:
    """List the calls that wait for a person."""
    table_of_holds = Holds(open_books())
    holds = table_of_holds.pending()
    if as_json:
        print_json([calls.as_json(hold.record, table_of_holds) for hold in holds])
        return
    if not holds:
        say("Nothing is waiting for you.")
        return
    rows, now = table("ID", "HELD", "EXPIRES", "VERDICT", "SERVER", "CALL"), time.time()
    for hold in holds:
        record = hold.record
        times = (
            text(f"{span(max(1, now - record.created_at))} ago"),
            text(f"in {span(hold.expires_at - now)}"),
        )
        rows.add_row(
            text(record.id, "bold"),
            *times,
            badge(record.verdict),
            text(record.call.server),
            text(calls.headline(record)),
        )
    show(rows)
    say("")
    say("Next: holdgate approve ID shows a call and asks; the start of an id is enough. Or holdgate open.", "dim")
