"""Reporting on the set-up: `status` and `doctor`."""

import logging
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

import click

from holdgate.admin.hooks import hook_statuses
from holdgate.admin.onboarding import one_prompt, overrides
from holdgate.cli import daemon, terminal
from holdgate.cli.options import json_option, policy_path
from holdgate.cli.terminal import badge, load_config, open_database, print_json, print_result, say, text
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import operator
from holdgate.model.approvals import ALL
from holdgate.model.durations import span
from holdgate.model.errors import HoldgateError, PolicyError, StoreError
from holdgate.model.states import State
from holdgate.model.text import quote
from holdgate.service import startup
from holdgate.service.health import Fault, FaultKind, find_faults
from holdgate.service.loop import run_async
from holdgate.service.overview.blocks import HOURS, recent_blocks
from holdgate.service.overview.bypasses import Bypass, bypasses
from holdgate.service.overview.protection import Protection, not_enforced, protection_of
from holdgate.service.overview.trends import DAYS, Tally, trends
from holdgate.service.process import launch_folder, state_folder
from holdgate.store import daemons
from holdgate.store.stop_files import stop_files

_LISTED = 5
_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what needs you, and what is protected.

    It also names each server in your clients' settings that bypasses Holdgate.
    """
    config, problem = None, None
    try:
        startup.require_own_tests(loaded := load_config())
        config = loaded
    except PolicyError as error:
        problem = str(error)
    try:
        faults = find_faults(config or str(problem), db := open_database(), state_folder())
    except HoldgateError as error:
        _fail(find_faults(config or str(problem), str(error), state_folder()), as_json)
    with suppress(StoreError):  # a store that cannot be written can still be read
        db.holds.expire_overdue()
    held, pauses = [hold.record for hold in db.holds.in_state(State.INPUT_REQUIRED)], db.pauses.in_force()
    unresolved = db.calls.newest(None, state=State.UNRESOLVED)
    servers = [protection_of(config, db, each, operator()) for each in config.servers.values()] if config else []
    (around, unread), (_, lately) = bypasses(launch_folder()), trends(db, None)

    blocks = recent_blocks(config, db) if config else []
    in_background = daemons.running(state_folder())
    hooks = hook_statuses(config, db)

    stuck = [quote(each.name) for each in servers if each.obstacle]  # a gateway's report of one would only repeat it
    needs = [f.message for f in faults if f.kind is not FaultKind.SERVER or not any(n in f.message for n in stuck)]
    if not os.path.lexists(path := policy_path()):
        needs = [f"Holdgate is not set up: there is no policy at {path}. Run `holdgate init`."]
    needs += (f"{each.name} cannot start. {each.obstacle}" for each in servers if each.obstacle)
    needs += (f"Held: {each.headline}. Run `holdgate approve {each.id}`." for each in held[:_LISTED])
    needs += [f"{len(held) - _LISTED} more calls are held. Run `holdgate pending`."] * (len(held) > _LISTED)
    approved = [hold.record for hold in db.holds.in_state(State.AUTHORIZED) if not db.waiters.any_on(hold.record.id)]
    needs += (f"Approved: ask the assistant to continue. Not run yet: {each.headline}." for each in approved)
    needs += (f"The outcome of call {each.id} is unknown. Run `holdgate handoff {each.id}`." for each in unresolved)
    changed = [each.name for each in servers if each.withheld]
    needs += (f"{name} has new or changed tools. Run `holdgate tools review`." for name in changed)
    resume = {each: "holdgate resume" + f" {each.server}" * (each.server != ALL) for each in pauses}
    needs += (f"{each.person} has {each.verb} {each.what}. Run `{resume[each]}`." for each in pauses)
    needs += (each.message for each in hooks if each.installed and not each.in_force)
    try:
        needs += overrides.out_of_date()
        needs += one_prompt.warnings(config, Path(launch_folder() or "/"))
    except HoldgateError as error:
        needs.append(str(error))
    if as_json:
        document = {
            "needs_you": needs,
            "faults": [fault._asdict() for fault in faults],
            "policy_problem": problem,
            "enforcing": bool(config and not config.rules.report_only),
            "managed": [str(layer.document.path) for layer in config.managed] if config else [],
            "pending": [each.as_json() for each in held],
            "approved": [each.as_json() for each in approved],
            "unresolved": [each.as_json() for each in unresolved],
            "paused": [each.server for each in pauses],
            "servers": [asdict(each) for each in servers],
            "blocked": [each.as_json() for each in blocks],
            "bypassing": [asdict(each) for each in around],
            "unread_client_files": unread,
            "hooks": [asdict(each) for each in hooks],
            "lately": lately.as_json(),
            "daemons": [*map(daemon.as_document, in_background)],
        }
        print_json(document)
        return
    say("These need you:" if needs else "Nothing needs you.", "bold")
    for line in needs:
        say(f"  {' '.join(line.splitlines())}", "yellow")
    if config:
        _show_protection(config, servers, around, lately)
    for hook in (each for each in hooks if each.message not in needs):
        say(f"  {hook.message}", "" if hook.in_force else "dim")
    for each_daemon in in_background:
        say(f"  {daemon.in_words(each_daemon)} `holdgate daemon stop` ends it.", "dim")
    if blocks:
        say("")
        say(
            f"Blocked by a sandbox, or failed to connect, in the last {HOURS} hours. "
            "Allow only what you expect the server to need:",
            "bold",
        )
        for block in blocks:
            say(f"  {block.server}: {block.what}" + (f" To allow it: {block.fix}" if block.fix else ""), "yellow")
    if around or unread:
        say("")
        say("Not protected, because a client starts them itself:", "bold")
        lines = (f"{each.name}, in {each.client} ({each.source or each.file}). {each.advice}" for each in around)
        for line in [*lines, *unread]:
            say(f"  {line}", "red")
    if lately.calls:
        say("")
        rate, wait = lately.approval_rate, span(lately.seconds_to_decide or 0)
        decided = (
            "" if rate is None else f" {rate:.0%} of the decisions were approvals, and half were made within {wait}."
        )
        say(
            f"Calls in the last {DAYS} days: {lately.calls:,}, of which {lately.prompts:,} needed approval.{decided}",
            "dim",
        )
        if lately.looks_like_rubber_stamping:
            say("Nearly everything is approved at once. `holdgate suggest` finds rules that would ask less.", "yellow")


def _fail(faults: list[Fault], as_json: bool) -> NoReturn:
    """Without the store, the faults are all that can be told."""
    needs = [fault.message for fault in faults]
    needs += (f"{each.pause.person} has {each.pause.verb} {each.pause.what}." for each in stop_files(state_folder()))
    document = {"needs_you": needs, "faults": [fault._asdict() for fault in faults]}
    print_result(as_json, document, "These need you:", *(f"  {line}" for line in needs))
    click.get_current_context().exit(1)


def _show_protection(config: ConfigSnapshot, servers: list[Protection], around: list[Bypass], lately: Tally) -> None:
    say("")
    if why := not_enforced(config):
        say(f"NOT ENFORCING. {why} {lately.not_enforced:,} calls would have been decided differently.", "bold red")
    unguarded = {each.name for each in around if not each.is_also_guarded}
    if guarded := [each for each in servers if each.name not in unguarded]:
        say(f"Behind Holdgate, under the {config.settings.preset} preset:", "bold")
        rows = terminal.table("", "", "")
        for each in guarded:
            about = text(f"{each.boundary} {each.in_words} ") + text(" ".join(each.gaps), "yellow")
            rows.add_row(text(f"  {each.name}"), badge(each.confinement), about)
        terminal.show(rows)
    if unused := [each.name for each in servers if each.name in unguarded]:
        say(f"In the policy, but no client here starts it through Holdgate: {', '.join(unused)}.", "bold")
    if not servers:
        say("The policy has no servers.", "bold")
    for layer in config.managed:
        say(f"  {layer.in_words()}", "dim")


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check that the sandbox, each server and each secret work.

    It tries the sandbox on decoy files, starts each server and reads each secret. Warnings leave the exit status at 0.
    """
    from holdgate.admin.doctor import Check, examine

    checks: list[Check] = []

    async def collect() -> None:
        async for check in examine(policy_path()):
            checks.append(check)
            if not as_json:
                heading = text(f"{check.status:8}", _STYLES[check.status]) + text(f"{check.subject}: ", "bold")
                terminal.console.print(heading + text(" ".join(check.message.splitlines())), soft_wrap=True)

    logging.disable()
    run_async(collect())
    failed, warned = (sum(check.status == status for check in checks) for status in ("failed", "warning"))
    summary = f"{failed} failed, {warned} to know about, {len(checks) - failed - warned} fine."
    print_result(as_json, {"ok": not failed, "checks": [asdict(check) for check in checks]}, "", summary)
    click.get_current_context().exit(1 if failed else 0)
