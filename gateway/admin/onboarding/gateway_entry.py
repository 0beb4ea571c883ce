"""The client's new entry, which starts the gateway in the server's place."""

import os
import sys
from pathlib import Path

from holdgate.adapters.clients import wsl
from holdgate.adapters.clients.entries import Entry
from holdgate.adapters.clients.launches import starting
from holdgate.admin.onboarding.proposal import Proposal
from holdgate.model.values import Json
from holdgate.service.process import state_folder
from holdgate.system import IS_WINDOWS, folders, session_bus
from holdgate.system.program_names import program_name


def new_client_entry(proposal: Proposal, entry: Entry, policy: Path, *, portable: bool) -> Json:
    """The entry must work with only HOME and a short PATH. A `portable` entry names no path of this machine."""
    texts = proposal.texts
    program, env = (["holdgate"], {}) if portable else (own_program(), location_variables(policy) | _unusual_bus())
    command, env = [*program, "run", proposal.name], texts.kept | env
    if entry.via_wsl:
        command, env = wsl.starting(command, env, texts.awaited, texts.workspace)
    elif texts.workspace:
        command += ["--workspace", texts.workspace]
    return starting(entry, command, env, proposal.inherited)


def location_variables(policy: Path) -> dict[str, str]:
    """The variables that lead a gateway to the policy and the state folder, if those are not in the usual place."""
    env = {}
    if policy != Path.home().joinpath(*folders.USUAL_CONFIG, "holdgate.yaml"):
        env["HOLDGATE_CONFIG"] = str(policy)
    if state_folder() != Path.home().joinpath(*folders.USUAL_STATE):
        env["HOLDGATE_HOME"] = str(state_folder())
    return env


def _unusual_bus() -> dict[str, str]:
    """The D-Bus address for the keyring and notifications, if it is not the usual address."""
    address = os.environ.get("DBUS_SESSION_BUS_ADDRESS", "").partition(",")[0]
    kind, _, socket = address.partition("=")
    is_there = kind == "unix:abstract" or os.path.exists(socket)
    return {session_bus.VARIABLE: address} if is_there and socket != session_bus.USUAL else {}


def own_program() -> list[str]:
    """Symlinks are not followed: the link that an installer puts on PATH outlasts an upgrade."""
    if program_name(started := os.path.abspath(sys.argv[0])) == "holdgate":
        return [started.removesuffix(".exe") + ".exe" * IS_WINDOWS]  # which `argv` may have lost
    return [sys.executable, "-P", "-m", "holdgate"]
