"""Deciding held calls: `pending`, `approve`, `reject` and `ask`."""

import time
from dataclasses import replace
from typing import NamedTuple

import click

from holdgate.adapters import numbers
from holdgate.approvals import openings
from holdgate.approvals.edits import Edit
from holdgate.approvals.reviewers import Reviewer, always_grantable, check_approver
from holdgate.approvals.service import Approval, ApprovalService, NeedsConfirming, confirming_word
from holdgate.approvals.void import why_void
from holdgate.cli import calls, terminal
from holdgate.cli.explain import read_arguments
from holdgate.cli.options import call_ids, duration, ignored_yes_option, json_option, yes_option
from holdgate.cli.terminal import badge, open_database, print_json, print_result, say, show_table, text
from holdgate.model.approvals import Hold
from holdgate.model.durations import span
from holdgate.model.errors import HoldgateError, UsageError
from holdgate.model.states import State
from holdgate.model.values import Json
from holdgate.model.walls import Wall
from holdgate.service.loop import run_async
from holdgate.store.grants import MOST_USES, USUAL_USES

_OTHER_CHOICES = "edit (e), reject (r), ask the assistant (a), or leave it (Enter)"
_FOR_HELP = "Also allow this tool, for the same folder, recipient or command, for up to 24h."
_USES = click.IntRange(1, MOST_USES)


@click.command()
@json_option
def pending(as_json: bool) -> None:
    """List the held calls: those that wait for a person's decision."""
    db = open_database()
    holds = db.holds.pending()
    if as_json:
        print_json([calls.call_as_json(hold.record, db) for hold in holds])
        return
    for attempt in (each for each in db.attempts.unsettled() if each.state is State.UNRESOLVED):
        call_id = attempt.call_id
        say(f"The outcome of call {call_id} is unknown. See `holdgate handoff {call_id}`.", "bold magenta")
    if not holds:
        say("No call is waiting for you.")
        return
    rows, now = [], time.time()
    void = {hold.record.id: why for hold in holds if (why := why_void(hold))}
    for hold in holds:
        record = hold.record
        times = f"{span(max(1, now - record.created_at))} ago", f"in {span(hold.expires_at - now)}"
        what = record.call.server, record.headline
        rows.append((text(record.id, "bold"), *times, badge("void" if record.id in void else record.verdict), *what))
    show_table(("ID", "HELD", "EXPIRES", "VERDICT", "SERVER", "CALL"), rows)
    for call_id, why in void.items():
        say(f"{call_id}: {why}", "yellow")
    say("")
    say("Next: holdgate approve ID shows a call and asks; the start of an id is enough. Or holdgate open.", "dim")


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.option("--edit", metavar="JSON", help="Approve with these arguments in place of the call's own.")
@click.option(
    "--always", is_flag=True, help='Also allow such calls from now on, as the card says under "Always allow".'
)
@click.option("--for", "seconds", metavar="TIME", callback=duration, help=_FOR_HELP)
@click.option("--uses", type=_USES, default=USUAL_USES, show_default=True, help="How many calls --for covers.")
@click.option("--group", metavar="NAME", help="Make --for cover everyone in this group of the caller's.")
@click.option("--once", is_flag=True, help="Ask again the next time that something goes to the same recipient or site.")
@click.option(
    "--open", "opens", is_flag=True, help="Also let the server reach what its sandbox would block for this call."
)
@yes_option
@json_option
def approve(
    call_id: str,
    edit: str | None,
    always: bool,
    seconds: float | None,
    uses: int,
    group: str | None,
    once: bool,
    opens: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Approve a held call.

    It shows what the call would do, and asks. If the assistant is still waiting, the call runs at once. If not, ask the
    assistant to continue. It needs a terminal.

    \b
    Examples:
      holdgate approve 3f9a
      holdgate approve 3f9a --for 1h --uses 20
    """
    db, approvals, by = terminal.open_approvals()
    arguments = None if edit is None else read_arguments(edit)
    hold = approvals.undecided(call_id)
    record, config = hold.record, approvals.config_for(hold.record, by)  # the call's policy, not this shell's
    check_approver(config, record, hold.request.quorum, by)
    if group and seconds is None:
        raise UsageError("--group needs --for.")
    if always and (once or seconds is not None):
        raise UsageError("--always cannot go with --once or --for.")
    if always and arguments is None:
        always_grantable(record, hold.request)
    terminal.require_yes(yes)
    approvals.require_valid(hold, by)
    edited = approvals.check_edit(config, hold, arguments)
    granted_for = f"{span(seconds)} or {uses} calls" if seconds else None
    if yes and edited and edited.surprises(hold) and not as_json:
        _preview(hold, edited, granted_for)
    while not yes:
        _preview(hold, edited, granted_for)
        request = edited.request if edited else hold.request
        walls = openings.standing(config, replace(record.call, arguments=arguments or record.call.arguments), request)
        offered = _ways_to_approve(walls, opens=opens)
        if always:
            offered = {key: way.and_always() for key, way in offered.items()}
        elif "y" in offered and request.always and not (once or seconds):
            offered["always"] = offered["y"].and_always()
        choices = ", ".join([*(f"{way.words} ({key})" for key, way in offered.items()), _OTHER_CHOICES])
        choice = click.prompt(choices[0].upper() + choices[1:], default="", show_default=False).strip().lower()
        if way := offered.get("y" if choice == "yes" else choice):
            opens, always = way.opens, way.always
            break
        if choice != "e":
            _decline(approvals, record.id, by, choice)
            return
        try:
            typed = _in_editor(record.call.arguments if arguments is None else arguments)
            edited, arguments = approvals.check_edit(config, hold, typed), typed
        except HoldgateError as error:
            say(error, "bold red")
    confirmed, previewed = yes and config.settings.approvals.scripted, edited.version if edited else None
    approval = Approval(
        arguments, confirmed, seconds, uses, previewed, group, hold.request.version, once, opens, always
    )
    try:
        approvals.approve(record.id, by, approval)
    except NeedsConfirming:
        if not terminal.types_word(confirming_word(record)):
            raise
        approvals.approve(record.id, by, replace(approval, confirmed=True))
    outcome = run_async(approvals.after_approval(record.id))
    document = calls.call_as_json(db.calls.find(record.id), db) | {"grants": db.grants.made_with(record.id)}
    print_result(as_json, document, outcome, *[approvals.how_to_revoke(record.id)] * always, style="green")


class _Way(NamedTuple):
    """One way to approve."""

    words: str
    opens: bool = False  # the sandbox
    always: bool = False

    def and_always(self) -> "_Way":
        return _Way(self.words.replace("approve", "always allow"), self.opens, always=True)


def _ways_to_approve(walls: list[Wall], *, opens: bool) -> dict[str, _Way]:
    """By what to type."""
    plain, opening = _Way("approve"), _Way("open the sandbox and approve", opens=True)
    if any(wall.is_sure and not wall.opening for wall in walls):
        return {}
    if not any(wall.opening for wall in walls):
        return {"y": plain}
    return {"y": opening} if opens or any(wall.is_sure for wall in walls) else {"y": plain, "o": opening}


def _preview(hold: Hold, edited: Edit | None, granted_for: str | None) -> None:
    request = edited.request if edited else hold.request
    calls.show_card(hold.record, request.card, hold.expires_at)
    if granted_for and request.grant_scope:
        say(f"This also allows the tool {request.grant_scope.in_words()}, for {granted_for}.", "bold yellow")
    say("")


def _decline(approvals: ApprovalService, call_id: str, by: Reviewer, choice: str) -> None:
    if choice == "a":
        say(approvals.ask(call_id, by, click.prompt("Your question")))
    elif choice == "r":
        approvals.reject(call_id, by, click.prompt("Reason, for the assistant", default="", show_default=False))
        say("Rejected. It will not run.")
    else:
        raise HoldgateError("Nothing was changed. The call is still held.")


def _in_editor(arguments: Json) -> Json:
    """Let the person edit one string argument as plain text, or all of the arguments as JSON."""
    texts = [name for name, value in arguments.items() if isinstance(value, str) and name.isidentifier()]
    longest = max(texts, key=lambda name: len(arguments[name]), default="json")
    name = click.prompt("Edit which", type=click.Choice([*texts, "json"]), default=longest)
    before = arguments[name] if name in texts else numbers.dumps(arguments, indent=2)
    after = click.edit(before)
    if after is None:
        return arguments
    if name not in texts:
        return read_arguments(after)
    return arguments | {name: after if before.endswith("\n") else after.removesuffix("\n")}


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.option("--reason", default="", metavar="TEXT", help="Why, or what to do instead. The model gets this.")
@click.option("--take-back", is_flag=True, help="Withdraw your approval of a call that has not run yet.")
@ignored_yes_option
@json_option
def reject(call_id: str, reason: str, take_back: bool, as_json: bool) -> None:
    """Reject a held call.

    \b
    Example:
      holdgate reject 3f9a --reason "Save it as a draft instead."
    """
    db, approvals, by = terminal.open_approvals()
    call_id = db.calls.find(call_id).id
    record = approvals.take_back(call_id, by) if take_back else approvals.reject(call_id, by, reason)
    print_result(as_json, record.as_json(), "Rejected. It will not run.")


@click.command()
@click.argument("call_id", metavar="ID", shell_complete=call_ids)
@click.argument("question")
def ask(call_id: str, question: str) -> None:
    """Ask the assistant a question about a held call.

    The call stays held, and `holdgate show ID` has the answer.

    \b
    Example:
      holdgate ask 3f9a "Why does this need the whole folder?"
    """
    db, approvals, by = terminal.open_approvals()
    say(approvals.ask(db.calls.find(call_id).id, by, question))
