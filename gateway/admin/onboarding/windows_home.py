"""In WSL, the Windows home folder. It is outside the Linux one, so the usual protections do not cover it."""

import os

from holdgate.adapters.clients.places import windows_folder
from holdgate.admin.onboarding.named.paths import WORKSPACE
from holdgate.model.values import Json
from holdgate.policy import patterns
from holdgate.sandbox.paths import is_under

# Clients' settings, browsers' profiles and start-up programs, and what else holds tokens or decides what gets run.
_SETTINGS = (
    *("AppData", ".config", ".local", ".claude.json", ".claude", ".codex", ".cursor", ".gemini", ".codeium"),
    *(".opencode", ".docker", ".npmrc", ".gitconfig", ".wslconfig"),
    *("Documents/PowerShell", "Documents/WindowsPowerShell"),
)


def hide_settings(sandbox: Json) -> None:
    """Add to a `sandbox` block each of those that a grant holds, or that the open project could."""
    home, grants = windows_folder("USERPROFILE"), [*sandbox.get("read", ()), *sandbox.get("write", ())]
    there = [str(home / name) for name in _SETTINGS if os.path.exists(home / name)] if home else []
    if held := [path for path in there if any(_may_hold(grant, path) for grant in grants)]:
        sandbox["hide"] = [*sandbox.get("hide", ()), *held]


def project_globs() -> list[str]:
    """For `workspaces`: any folder inside it, but no hidden one."""
    home = str(windows_folder("USERPROFILE") or "")
    return [f"{home}/[!.]*/**"] if home and patterns.is_literal(home) else []


def _may_hold(grant: str, path: str) -> bool:
    return grant.startswith(WORKSPACE) or is_under(path.casefold(), grant.casefold())
