"""`restore`: putting clients' settings back as they were before `init`."""

import os

import click

from holdgate.adapters.clients.errors import BadFile
from holdgate.adapters.clients.table import CLIENTS
from holdgate.admin.onboarding import backups
from holdgate.admin.onboarding.backups import Backup
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.cli import init_hooks, one_prompt, terminal
from holdgate.cli.credentials import stored_secrets
from holdgate.cli.options import yes_option
from holdgate.cli.terminal import say
from holdgate.credentials.errors import SecretError
from holdgate.credentials.stored import Stored
from holdgate.model.errors import HoldgateError


@click.command()
@click.option("--from", "client", type=click.Choice(list(CLIENTS), case_sensitive=False), help="Only this client.")
@click.option("--file", type=click.Path(dir_okay=False), help="Only this settings file.")
@click.option("--only", metavar="SERVER", multiple=True, help="Only the server of this name. Can be repeated.")
@click.option("--one-prompt", "only_prompts", is_flag=True, help="Only switch the clients' own prompts back on.")
@click.option("--hooks", "only_hooks", is_flag=True, help="Only remove the hooks.")
@click.option("--dry-run", is_flag=True, help="Show what would be given back, and stop.")
@yes_option
def restore(
    client: str | None,
    file: str | None,
    only: tuple[str, ...],
    only_prompts: bool,
    only_hooks: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Put your AI clients' settings back as they were before `init`.

    Your policy and your history are kept.

    \b
    Example:
      holdgate restore --from cursor --only github
    """
    chosen = [
        each
        for each in backups.listed()
        if not (only_prompts or only_hooks)
        and client in (None, each.client)
        and (not file or os.path.realpath(file) == os.path.realpath(each.file))
        and (not only or {each.place[-1], each.place[-1].rpartition(":")[2], each.server} & set(only))
    ]
    switches = one_prompt.chosen(client, file, only) if only_prompts or not only_hooks else []
    hooks = init_hooks.chosen(client, file) if only_hooks or not (only_prompts or only) else {}
    if not (chosen or switches or hooks):
        say("There is nothing to restore.")
        return
    by_file = backups.by_file(chosen)
    for path, saved in by_file.items():
        say(f"{CLIENTS[saved[0].client].title}  {with_tilde(path)}", "bold")
        say(f"  {', '.join(each.place[-1] for each in reversed(saved))}")
    tokens = ", and their secrets will be back in plain text" * any(each.is_sealed for each in chosen)
    if chosen:
        say(f"These will run without Holdgate{tokens}.")
    one_prompt.announce(switches)
    init_hooks.announce(hooks)
    if dry_run:
        return
    terminal.confirm("Go ahead?", yes)
    say("")
    results = [init_hooks.undo(*each) for each in hooks.items()]
    stored, stuck = stored_secrets(), one_prompt.undo(switches)  # first, so that no server is left with nobody asking
    results += [_restore(with_tilde(path), saved, stored) for path, saved in by_file.items() if path not in stuck]
    results += [not stuck] * bool(switches)
    if any(results):
        say("Restart your clients. The policy, the stored secrets and the ledger are kept.")
    if not all(results):
        say("Not everything was restored. Fix the reason above, and run this again before you uninstall.", "bold red")
        click.get_current_context().exit(1)


def _restore(path: str, saved: list[Backup], stored: Stored) -> bool:
    try:
        result = backups.restore(saved, stored)
    except (HoldgateError, SecretError, BadFile) as error:
        say(f"{path} was left as it is. {error}", "red")
        return False
    if result.is_missing:
        say(f"{path} is not there. Its backup is kept: if it has moved, put it back and run this again.", "yellow")
    if result.is_removed:
        say(f"{path} was made by `init`, and is removed.", "green")
    elif result.names:
        state = "exactly as it was" if result.is_exact else "restored, with the other changes to it kept"
        say(f"{path} is {state}.", "green")
    if result.gone:
        say(f"{path} no longer starts {', '.join(result.gone)} through Holdgate, so there was nothing to restore.")
    return True
