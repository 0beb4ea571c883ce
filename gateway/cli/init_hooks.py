"""What `init` and `restore` say and ask about hooks."""

import os
from dataclasses import asdict

import click

from holdgate.adapters.clients.errors import BadFile
from holdgate.adapters.hooks.clients import HOOK_CLIENTS, HookClient
from holdgate.admin.hooks import hook_statuses, is_used
from holdgate.admin.onboarding import hook_entries
from holdgate.admin.onboarding.switches import Switch
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.cli.options import policy_path
from holdgate.cli.terminal import load_config, say
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Json
from holdgate.policy.builtin import name_is_taken

_MEANING = (
    "A hook puts an agent's own shell, editor and web fetcher under your policy. It can deny or hold a call, and never "
    "allows one that the client would ask about. It is not a sandbox. `holdgate restore --hooks` removes it."
)
_NONE = "No hook was added. Holdgate has one for Claude Code, Codex and Gemini CLI: name yours with --from."


def offer(only: str | None, preset: str | None, *, accepts: bool, dry_run: bool, quiet: bool) -> list[Json]:
    """Asks, unless it `accepts`. Gives what `--json` says of each client."""
    tell, policy = (lambda *_: None) if quiet else say, policy_path()
    clients = [each for each in HOOK_CLIENTS.values() if (each.name == only if only else is_used(each))]
    new = [each for each in clients if not hook_entries.is_up_to_date(each, policy)]
    if not (accepts or new):
        return []
    tell("")
    if new:
        tell("These agents have tools of their own, which do not pass through Holdgate:", "bold")
        for each in new:
            tell(f"  {each.title}  ({with_tilde(str(each.hooks_file(os.environ)))})")
        tell(_MEANING)
    elif not clients:
        tell(_NONE, "yellow")
    if dry_run or not clients or not (accepts or click.confirm("Add the hook to these?", default=False)):
        return []
    hook_entries.make_policy(policy, preset)
    if not (config := load_config()).is_builtin(config.builtin.name):
        raise HoldgateError(f"No hook was added. {name_is_taken(policy)}")
    errors = {each.name: _install(each) for each in new}
    report = []
    for status in (each for each in hook_statuses(config, None) if HOOK_CLIENTS[each.client] in clients):
        client, error = HOOK_CLIENTS[status.client], errors.get(status.client)
        done = f"{client.title} has the hook. " + ("Restart it." if client in new else "It was already set up.")
        tell(error or (done if status.in_force else status.message), "green" if status.in_force else "yellow")
        report.append(asdict(status) | {"added": client in new and not error, "error": error})
    return report


def chosen(only: str | None, file: str | None) -> dict[HookClient, list[Switch]]:
    """Those that `restore` would remove."""
    found = {each: hook_entries.present(each) for each in HOOK_CLIENTS.values() if only in (None, each.name)}
    is_named = (lambda each: os.path.realpath(each.file) == os.path.realpath(file)) if file else bool
    return {client: hooks for client, hooks in found.items() if any(map(is_named, hooks))}


def announce(hooks: dict[HookClient, list[Switch]]) -> None:
    for client in hooks:
        say(f"{client.title} will lose its hook, so its own tools will not be covered.")


def undo(client: HookClient, hooks: list[Switch]) -> bool:
    try:
        hook_entries.remove(hooks)
    except (HoldgateError, BadFile) as error:
        say(f"{with_tilde(hooks[0].file)} was left as it is, and keeps its hook. {error}", "red")
        return False
    say(f"{client.title}'s hook is removed.", "green")
    return True


def _install(client: HookClient) -> str | None:
    try:
        hook_entries.install(client, policy_path())
    except (HoldgateError, BadFile) as error:
        return f"{with_tilde(str(client.hooks_file(os.environ)))} was left as it is, so it has no hook. {error}"
    return None
