"""The hook's command for each client, and whether hooks are really in force."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from holdgate.adapters.hooks import settings, shells
from holdgate.adapters.hooks.clients import HOOK_CLIENTS, HookClient
from holdgate.admin.onboarding.gateway_entry import location_variables, own_program
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.durations import span
from holdgate.model.values import BUILTIN
from holdgate.policy.builtin import name_is_taken
from holdgate.service.process import launch_folder
from holdgate.store.database import Database


@dataclass(frozen=True)
class HookStatus:
    client: str
    installed: bool
    in_force: bool
    managed: bool
    file: str | None
    message: str


def hook_command(client: HookClient, policy: Path) -> str:
    return shells.of_this_system().command([*own_program(), "hook", client.name], location_variables(policy))


def managed_settings_for(name: str, policy: str | None) -> tuple[str, str]:
    """The client's managed file, and what to put there. Each person's own policy is used, unless one is named."""
    client, named = HOOK_CLIENTS[name], ["--config", os.path.abspath(policy)] if policy else []
    command = shells.of_this_system().command([*own_program(), "hook", name, *named], {})
    return client.managed, settings.managed_text(client, command)


def hook_statuses(config: ConfigSnapshot | None, db: Database | None) -> list[HookStatus]:
    """For each client that is on this machine, as it would be if it were started in this folder."""
    found = []
    for client in HOOK_CLIENTS.values():
        standing = settings.standing(client, Path(launch_folder() or "/"), os.environ)
        if standing.file or is_used(client):
            obstacle = standing.obstacle or (_mismatch(standing, config) if standing.file else "")
            in_force, file = bool(standing.file and not obstacle), str(standing.file) if standing.file else None
            message = _in_words(client, standing, obstacle, db)
            found.append(HookStatus(client.name, bool(file), in_force, standing.is_managed, file, message))
    return found


def is_used(client: HookClient) -> bool:
    folder = client.user_folder(os.environ)
    return folder.is_dir() or folder.with_name(f"{client.folder}.json").exists()


def _mismatch(standing: settings.Standing, config: ConfigSnapshot | None) -> str:
    if config is None:
        return "It denies every call until the policy loads."
    if BUILTIN in config.servers:
        return f"It denies every call. {name_is_taken(config.path)}"
    named = next((word.partition("=")[2] for word in standing.words if word.startswith("HOLDGATE_CONFIG=")), "")
    is_other = named and os.path.realpath(named) != os.path.realpath(config.path)
    return f"It uses another policy, {named}." if is_other else ""


def _in_words(client: HookClient, standing: settings.Standing, obstacle: str, db: Database | None) -> str:
    if not standing.file:
        return f"{client.title} has no hook, so its own tools are not covered. `holdgate init --hooks` adds one."
    if obstacle:
        return f"{client.title}'s hook is NOT in force. {obstacle}"
    last = db.calls.newest(1, server=BUILTIN, client=client.name) if db else []
    heard = (
        f"Its last call was {span(max(1, time.time() - last[0].created_at))} ago."
        if last
        else "It has not seen a call yet."
    )
    weak = "" if standing.is_managed else " A project's own settings could switch it off."
    return f"{client.title}'s {'managed ' * standing.is_managed}hook is in force here. {heard}{weak}"
