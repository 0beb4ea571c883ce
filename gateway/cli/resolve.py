"""`resolve`, `handoff` and `undo`."""

import logging
from pathlib import Path

import click

from holdgate.admin import handoff as pages
from holdgate.admin.undo import Undo
from holdgate.approvals.service import confirming_word
from holdgate.approvals.undoing import undo_now
from holdgate.cli import calls, terminal
from holdgate.cli.logs import log_to_stderr
from holdgate.cli.options import call_ids, ignored_yes_option, json_option, yes_option
from holdgate.cli.terminal import print_json, print_result, say
from holdgate.engine.reconciler import Reconciler
from holdgate.model.errors import HoldgateError
from holdgate.model.records import Observed, Record
from holdgate.model.states import State
from holdgate.service.loop import run_async
from holdgate.service.process import process_environment

_FINDINGS = [each.value for each in (Observed.MATCHES, Observed.NO_EFFECT, Observed.DIFFERS)]


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.option("--as", "finding", type=click.Choice(_FINDINGS), required=True, help="What you found.")
@click.option("--note", default="", metavar="TEXT", help="How you checked.")
@yes_option
@json_option
def resolve(call_id: str, finding: str, note: str, yes: bool, as_json: bool) -> None:
    """Record whether a call with an unknown outcome took effect.

    An outcome is unknown if, for example, the server died before it replied. The same call is refused until you have
    checked. It needs a terminal.

    \b
    Example:
      holdgate resolve 3f9a --as effect_matches --note "It is in the Sent folder."
    """
    db, approvals, by = terminal.open_approvals()
    record, attempt = approvals.unresolved.find(call_id)
    approvals.require_attended(record, by)
    terminal.require_yes(yes)
    if not yes:
        say(record.headline, "bold")
        calls.show_facts(record)
        if Reconciler(db, process_environment()).may_still_run(attempt):
            say("The server that had this call is still running, and may yet act.", "bold yellow")
        terminal.confirm(f"Have you checked, and found that {Observed(finding).in_words}?", yes)
    record = approvals.resolve(record.id, by, Observed(finding), note)
    undo_line = [now.words] if db.undos.of(record.id) and (now := undo_now(db, record)) else []
    print_result(as_json, calls.call_as_json(record, db), record.outcome, *undo_line)


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.option("--to", "recipient", metavar="NAME", help="Offer the call to someone. You own it until they accept.")
@click.option("--accept", metavar="NAME", help="Take over a call that was offered to NAME.")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write the page to this file.")
@ignored_yes_option
@json_option
def handoff(call_id: str, recipient: str | None, accept: str | None, output: Path | None, as_json: bool) -> None:
    """Pass a call with an unknown outcome to someone else.

    It writes a Markdown page that says what is known about the call, and how to check the rest.

    \b
    Example:
      holdgate handoff 3f9a --to ana -o payment.md
    """
    db, approvals, by = terminal.open_approvals()
    record = db.calls.find(call_id)
    if recipient:
        approvals.unresolved.offer(record.id, by.person, recipient)
    if accept:
        approvals.require_attended(record, by)
        approvals.unresolved.accept(record.id, by.person, accept)
    page = pages.page(db, Reconciler(db, process_environment()), record)
    try:
        if output:
            output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise HoldgateError(f"{output} cannot be written: {error.strerror}.") from None
    if as_json:
        print_json(calls.call_as_json(record, db) | {"page": page})
    else:
        click.echo(f"Wrote {output}." if output else page)


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@yes_option
@json_option
def undo(call_id: str, yes: bool, as_json: bool) -> None:
    """Reverse a call, such as a write to a file.

    It shows what that would change, and asks. It needs a terminal.
    """
    db, approvals, by = terminal.open_approvals()
    log_to_stderr(logging.ERROR, db)
    reversal = Undo(db, approvals, by)
    preview = reversal.preview(call_id)
    scripted = approvals.config_for(preview.record, by).settings.approvals.scripted
    if not as_json:
        say(preview.action, "bold")
        terminal.show_diff(preview.diff)
    terminal.confirm("Undo it?", yes)

    def confirmed(record: Record) -> bool:
        return (yes and scripted) or terminal.types_word(confirming_word(record))

    undone = run_async(reversal.run(preview, confirmed))
    worked = undone.state in (State.SUCCEEDED, State.CONFIRMED)
    why = undone.reason if undone.state is State.DENIED else undone.outcome
    summary = (
        f"Undone, by call {undone.id}. {why}"
        if worked
        else f"Not undone: call {undone.id} {undone.state.in_words}. {why}"
    )
    print_result(as_json, calls.call_as_json(undone, db), summary)
    click.get_current_context().exit(0 if worked else 1)
