"""`resolve`, `handoff` and `undo`."""

import logging
from pathlib import Path

import click

from holdgate import handoff as pages
from holdgate.cli import calls, terminal
from holdgate.cli.logs import log_to_stderr
from holdgate.cli.options import call_ids, ignored_yes_option, json_option, yes_option
from holdgate.core.errors import HoldgateError
from holdgate.core.loop import run_async
from holdgate.desk.decisions import Desk, confirming_word
from holdgate.evidence.effects import Observed
from holdgate.evidence.settling import WORDS
from holdgate.ledger.calls import Record
from holdgate.ledger.states import State
from holdgate.undo import Undo

_FINDINGS = [each.value for each in (Observed.MATCHES, Observed.NO_EFFECT, Observed.DIFFERS)]


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.option("--as", "finding", type=click.Choice(_FINDINGS), required=True, help="What you found.")
@click.option("--note", default="", metavar="TEXT", help="How you checked.")
@yes_option
@json_option
def resolve(call_id: str, finding: str, note: str, yes: bool, as_json: bool) -> None:
    """Record what you found of a call whose outcome is unknown."""
    desk, by = Desk(terminal.open_books()), terminal.decider()
    record, attempt = desk.settling.unresolved(call_id)
    desk.require_attended(record, by)
    terminal.require_yes(yes)
    if not yes:
        terminal.say(calls.headline(record), "bold")
        calls.show_facts(record)
        if desk.settling.may_still_run(attempt):
            terminal.say("The server that had this call is still running, and may yet act.", "bold yellow")
        terminal.confirm(f"Have you checked, and found that {WORDS[Observed(finding)]}?")
    record = desk.resolve(record.id, by, Observed(finding), note)
    if as_json:
        terminal.print_json(calls.as_json(record, desk))
    else:
        terminal.say(record.outcome)


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.option("--to", "recipient", metavar="NAME", help="Offer the call to someone. You own it until they accept.")
@click.option("--accept", metavar="NAME", help="Take over a call that was offered to NAME.")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write the page to this file.")
@ignored_yes_option
@json_option
def handoff(call_id: str, recipient: str | None, accept: str | None, output: Path | None, as_json: bool) -> None:
    """Write a Markdown page from which someone else can settle a call."""
    books, by = terminal.open_books(), terminal.decider()
    desk, record = Desk(books), books.calls.find(call_id)
    if recipient:
        desk.settling.offer(record.id, by.person, recipient)
    if accept:
        desk.require_attended(record, by)
        desk.settling.accept(record.id, by.person, accept)
    page = pages.page(books, desk.settling, record)
    try:
        if output:
            output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise HoldgateError(f"{output} cannot be written: {error.strerror}.") from None
    if as_json:
        terminal.print_json(calls.as_json(record, desk) | {"page": page})
    else:
        click.echo(f"Wrote {output}." if output else page)


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@yes_option
@json_option
def undo(call_id: str, yes: bool, as_json: bool) -> None:
    """Reverse a call, after showing what that would change."""
    books, by = terminal.open_books(), terminal.decider()
    log_to_stderr(logging.ERROR, books)
    undoing, desk = Undo(books), Desk(books)
    preview = undoing.preview(call_id)
    scripted = desk.config_for(preview.record, by).settings.approvals.scripted
    if not as_json:
        terminal.say(preview.action, "bold")
        for line in preview.diff:
            terminal.console.print(terminal.diff_line(line), soft_wrap=True)
    terminal.require_yes(yes)
    if not yes:
        terminal.confirm("Undo it?")

    def confirmed(record: Record) -> bool:
        return (yes and scripted) or terminal.types(confirming_word(record))

    undone = run_async(undoing.run(preview, by, confirmed))
    worked = undone.state in (State.SUCCEEDED, State.CONFIRMED)
    if as_json:
        terminal.print_json(calls.as_json(undone, desk))
    else:
        why = undone.reason if undone.state is State.DENIED else undone.outcome
        terminal.say(f"{'Undone' if worked else 'Not undone'}: call {undone.id} is {undone.state}. {why}")
    click.get_current_context().exit(0 if worked else 1)
