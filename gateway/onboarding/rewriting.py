"""The client's new entry. It has to work with nothing in its environment but HOME and a short PATH."""

import os
import sys
from pathlib import Path

from holdgate.adapters.clients.launches import starting
from holdgate.core import places
from holdgate.core.values import Json
from holdgate.credentials.keychain import BUS_VARIABLE, USUAL_BUS
from holdgate.onboarding.proposal import Proposal

_ON_A_MAC = "Library/Application Support"


def new_entry(proposal: Proposal, policy: Path, *, portable: bool) -> Json:
    """A `portable` one has nothing of this machine in it."""
    texts = proposal.texts
    arguments = ["run", proposal.name, *(["--workspace", texts.workspace] if texts.workspace else [])]
    program, env = (["holdgate"], {}) if portable else (_program(), whereabouts(policy))
    return starting(proposal.entry, [*program, *arguments], texts.kept | env, proposal.inherited)


def whereabouts(policy: Path) -> dict[str, str]:
    """What this shell knows, and a gateway with a bare environment would not."""
    config, state = (_ON_A_MAC, _ON_A_MAC) if sys.platform == "darwin" else (".config", ".local/state")
    env = {}
    if policy != Path.home() / config / "holdgate/holdgate.yaml":
        env["HOLDGATE_CONFIG"] = str(policy)
    if places.state_folder() != Path.home() / state / "holdgate":
        env["HOLDGATE_HOME"] = str(places.state_folder())
    if (bus := os.environ.get("DBUS_SESSION_BUS_ADDRESS")) and bus.partition(",")[0] != f"unix:path={USUAL_BUS}":
        env[BUS_VARIABLE] = bus
    return env


def _program() -> list[str]:
    """Links are not followed: the one that an installer puts on PATH outlasts an upgrade."""
    if os.path.basename(sys.argv[0]) == "holdgate":
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-P", "-m", "holdgate"]
