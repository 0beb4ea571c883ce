"""`init`: putting clients' servers behind the gateway."""

import asyncio
import logging
import os
from pathlib import Path

import click
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from holdgate.adapters.clients.entries import ConfigFile
from holdgate.adapters.clients.finding import find_configs, named_config, with_windows_files
from holdgate.adapters.clients.table import CLIENTS
from holdgate.adapters.notify.notice import Undelivered
from holdgate.admin.onboarding import apply, sign_ins, trial
from holdgate.admin.onboarding.draft import Draft
from holdgate.admin.onboarding.plan import Plan
from holdgate.admin.onboarding.proposal import Proposal
from holdgate.cli import init_hooks, one_prompt, terminal
from holdgate.cli.credentials import stored_secrets
from holdgate.cli.init_report import InitReport
from holdgate.cli.options import json_option, policy_path, yes_option
from holdgate.cli.suggestions import offer_in_init
from holdgate.cli.terminal import load_config, say
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.sources import PASSPHRASE_VARIABLE
from holdgate.model.errors import HoldgateError, UsageError
from holdgate.model.text import did_you_mean, escape_controls, quote
from holdgate.service import startup
from holdgate.service.loop import run_async
from holdgate.service.process import launch_folder
from holdgate.system.terminal import is_terminal

_PARALLEL_TRIALS = 4
_TEST_APPROVAL_SECONDS = 20


@click.command()
@click.option("--from", "client", type=click.Choice(list(CLIENTS), case_sensitive=False), help="Only this client.")
@click.option("--file", type=click.Path(exists=True, dir_okay=False), help="Only this settings file of that client's.")
@click.option("--only", metavar="SERVER", multiple=True, help="Only the server of this name. Can be repeated.")
@click.option(
    "--preset",
    type=click.Choice(["balanced", "strict"], case_sensitive=False),
    help="How often to ask. Default: balanced.",
)
@click.option("--workspaces", metavar="GLOB", multiple=True, help="Your projects' folders. Default: any in your home.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and stop.")
@click.option("--no-try", is_flag=True, help="Do not install, start or contact anything.")
@click.option("--accept-suggestions", is_flag=True, help="Let unknown servers' tools that look like reads run unasked.")
@click.option("--one-prompt", "prompts_once", is_flag=True, help="Switch off clients' own prompts for guarded servers.")
@click.option("--hooks", is_flag=True, help="Put coding agents' own shell, editor and fetcher under the policy.")
@yes_option
@json_option
def init(
    client: str | None,
    file: str | None,
    only: tuple[str, ...],
    preset: str | None,
    workspaces: tuple[str, ...],
    dry_run: bool,
    no_try: bool,
    accept_suggestions: bool,
    prompts_once: bool,
    hooks: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Put your AI clients' tool servers behind Holdgate.

    It finds the servers in each client's settings, shows what it would change, and asks before it changes anything.
    `holdgate restore` undoes it.

    \b
    Examples:
      holdgate init --dry-run
      holdgate init --from claude-code --hooks
    """
    if as_json and not (yes or dry_run):
        raise UsageError("--json cannot ask, so it needs --yes or --dry-run.")
    if accept_suggestions and no_try:
        raise UsageError("--accept-suggestions has to start each server to see its tools, so leave out --no-try.")
    logging.disable()
    found, stored = _find_client_files(client, file, only), stored_secrets(create=False)
    has_passphrase = dry_run or is_terminal() or bool(os.environ.get(PASSPHRASE_VARIABLE))

    answers: sign_ins.Answers = {}

    def make_plan(preset: str | None) -> Plan:
        draft = Draft(policy_path(), preset, list(workspaces), set(stored.places()))
        if draft.config:  # no gateway would load a policy whose own tests fail
            startup.require_own_tests(draft.config)
        draft.answers = None if dry_run or no_try else answers
        plan = Plan(draft, stored, has_passphrase=has_passphrase)
        for each in found:
            plan.add(each, only, is_named=bool(file))
        return plan

    plan, is_asking = make_plan(preset), is_terminal() and not (yes or dry_run)
    if is_asking and plan.changes and plan.draft.is_new and not preset and (preset := _ask_preset()) != "balanced":
        plan = make_plan(preset)
    report = InitReport(plan, as_json=as_json)
    report.planned()
    if plan.changes and not dry_run:
        terminal.confirm("Go ahead?", yes)
        done = _apply(plan, report)
        if done and not no_try:
            config = load_config()
            report.tried(run_async(_try_servers(config, done, quiet=as_json)))
            names = [each.name for each in done]
            report.suggestions = offer_in_init(config, names, accepts=accept_suggestions, asks=is_asking, quiet=as_json)
            if config.settings.notifications.desktop:
                run_async(_send_test_approval(report, waits=is_asking))
    elif accept_suggestions and not dry_run:
        terminal.warn("No server was added. For one that is already behind Holdgate, use `holdgate profile accept`.")
    if prompts_once and dry_run and not as_json:
        say(one_prompt.MEANING)
    elif (prompts_once or is_asking) and not dry_run:
        terminal.require_yes(yes)
        now = _find_client_files(client, file, ())
        report.one_prompt = one_prompt.offer(now, only, accepts=prompts_once, asks=is_asking, quiet=as_json)
        report.errors |= {each["file"]: each["why_not"] for each in report.one_prompt if each["failed"]}
    if hooks or (is_asking and not (only or file)):
        terminal.require_yes(yes or dry_run)
        report.hooks = init_hooks.offer(client, preset, accepts=hooks, dry_run=dry_run, quiet=as_json)
        report.errors |= {each["client"]: each["error"] for each in report.hooks if each["error"]}
    report.finish(dry_run=dry_run)
    click.get_current_context().exit(int(plan.has_failures or bool(report.errors)))


def _find_client_files(client: str | None, file: str | None, only: tuple[str, ...]) -> list[ConfigFile]:
    if file and not client:
        raise UsageError(f"--file needs --from, to say whose file it is: {', '.join(CLIENTS)}.")
    clients = [client] if client else list(CLIENTS)
    if file and client:
        found = [named_config(CLIENTS[client], Path(os.path.abspath(file)))]
    else:
        found = find_configs(Path(launch_folder() or "/"), clients)
    try:
        found = [each for each in with_windows_files(found, clients) if not file or each.path.samefile(file)]
    except OSError as error:
        terminal.warn(f"The clients on Windows were not checked: {error}. See that WSL's interop is switched on.")
    names = {entry.name for each in found for entry in each.entries}
    if unknown := next((name for name in only if name not in names), None):
        raise UsageError(f"No client has a server called {quote(unknown)}.{did_you_mean(unknown, names)}")
    return found


def _ask_preset() -> str:
    say("How much should Holdgate ask?", "bold")
    say("  balanced  Ordinary changes run, and you are told. Risky ones wait for you.")
    say("  strict    Only reading runs freely. Everything else waits for you.")
    choice = click.Choice(["balanced", "strict"], case_sensitive=False)
    preset = str(click.prompt("Preset", default="balanced", type=choice, show_choices=False))
    say("")
    return preset


def _apply(plan: Plan, report: InitReport) -> list[Proposal]:
    apply.prepare(plan)
    done = {}
    for planned in (each for each in plan.files if each.changes):
        try:
            apply.rewrite(plan, planned)
        except HoldgateError as error:
            report.not_written(planned, str(error))
        else:
            report.written.append(planned)
            for proposal in (change.proposal for change in planned.changes):
                if proposal.entry.enabled or proposal.name not in done:
                    done[proposal.name] = proposal
    return list(done.values())


async def _try_servers(
    config: ConfigSnapshot, proposals: list[Proposal], *, quiet: bool
) -> dict[str, trial.TrialResult]:
    db, slots = await asyncio.to_thread(startup.open_database, config), asyncio.Semaphore(_PARALLEL_TRIALS)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    is_drawn = terminal.console.is_terminal and not quiet

    async def try_server(proposal: Proposal) -> trial.TrialResult:
        def show(step: str) -> None:
            progress.update(task, description=(line := escape_controls(f"{proposal.name}: {step}")))
            if step.startswith("installing") and not (is_drawn or quiet):
                say(f"{line} ...", "dim")

        task = progress.add_task(f"{proposal.name}: waiting", total=None)
        async with slots:
            outcome = await trial.attempt(config, db, proposal, show)
        progress.update(task, description=f"{proposal.name}: {outcome.status}", total=1, completed=1)
        return outcome

    with Progress(*columns, console=terminal.console, transient=True, disable=not is_drawn) as progress:
        outcomes = await asyncio.gather(*map(try_server, proposals))
    return {proposal.name: outcome for proposal, outcome in zip(proposals, outcomes, strict=True)}


async def _send_test_approval(report: InitReport, *, waits: bool) -> None:
    sample = trial.SampleApproval()
    try:
        await sample.send(with_buttons=waits)
    except Undelivered as error:
        report.test_approval_sent(problem=str(error))
        return
    report.test_approval_sent()
    if waits:
        with terminal.console.status("Press one of its buttons."):
            if pressed := await sample.answer(_TEST_APPROVAL_SECONDS):
                say(f"You pressed {pressed}, and Holdgate received the press.", "green")
