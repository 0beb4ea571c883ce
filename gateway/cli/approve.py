import time
from pathlib import Path

import click

from holdgate.app import open_books
from holdgate.approvals.holds import Holds, not_waiting
from holdgate.approvals.waiting import is_awaited
from holdgate.cli import calls, terminal
from holdgate.cli.options import json_option, yes_option
from holdgate.config.load import Config
from holdgate.core.clock import span
from holdgate.core.errors import HoldgateError
from holdgate.core.places import current_person
from holdgate.core.values import Verdict
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import State

_PICK_UP_SECONDS = 4.0


@click.command()
@click.argument("call_id", metavar="ID")
@yes_option
@json_option
def approve(call_id: str, yes: bool, as_json: bool) -> None:
    """Let one held call run, once."""
    books = open_books()
    holds = Holds(books)
    holds.expire_overdue()
    record = books.calls.find(call_id)
    if record.state is not State.INPUT_REQUIRED:
        raise not_waiting(record)
    config = Config(Path(record.caller.policy), record.caller.workspace)  # the call's policy, not this shell's
    terminal.require_person(config, yes)
    if not yes:
        calls.describe(record, holds.expires_at(record.id), whole=False)
        terminal.say("")
        terminal.confirm("Approve this call?")
    if record.verdict is Verdict.CONFIRM and not (yes and config.settings.approvals.scripted):
        _second_step(record)
    valid = config.settings.approvals.valid
    holds.approve(record.id, current_person(), valid)
    record = _picked_up(books, record)
    if as_json:
        terminal.print_json(calls.as_json(record, holds.expires_at(record.id)))
    elif record.state is State.AUTHORIZED:
        terminal.say(
            f"Approved. No request is waiting, so nothing runs yet: ask the assistant to continue within {span(valid)}."
        )
    elif record.state in (State.DENIED, State.CANCELLED, State.EXPIRED):
        raise not_waiting(record)
    else:
        terminal.say("Approved, and sent to the server.", "green")


def _second_step(record: Record) -> None:
    word = record.effect or "confirm"
    if (
        click.prompt(f'This call needs confirming. Type "{word}"', default="", show_default=False).strip().lower()
        != word
    ):
        raise HoldgateError("Nothing was changed.")


def _picked_up(books: Books, record: Record) -> Record:
    """Watch what a waiting request does with the approval, so as to report it and not predict it."""
    deadline = time.monotonic() + _PICK_UP_SECONDS
    while (
        time.monotonic() < deadline
        and is_awaited(books, record.id)
        and books.calls.state_of(record.id) is State.AUTHORIZED
    ):
        time.sleep(0.02)
    return books.calls.find(record.id)
