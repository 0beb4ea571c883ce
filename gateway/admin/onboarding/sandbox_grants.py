"""Proposing a profile and a sandbox for a local server, from its command and its variables."""

import os
import re
from collections.abc import Collection

from holdgate.admin.onboarding import matching, own_code
from holdgate.admin.onboarding.entry_grants import EntryGrants
from holdgate.admin.onboarding.grant_list import SandboxGrants
from holdgate.admin.onboarding.named.paths import WORKSPACE, absolute
from holdgate.sandbox import containers, enforcement, programs
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages import command as packages
from holdgate.sandbox.paths import deepest, is_under
from holdgate.sandbox.protected import in_home
from holdgate.sandbox.view import SYSTEM
from holdgate.service.process import state_folder
from holdgate.system.program_names import program_name

_FETCHES_OR_BUILDS = {
    *("uv", "pipx", "poetry", "pdm", "conda", "npm", "pnpm", "pnpx", "yarn", "bunx", "deno"),
    *("go", "cargo", "dotnet", "dnx", "nix", "mise"),
}
_STARTS_ANOTHER = {"env", "op", "ssh", "sudo", "wsl"}
_SHELLS = {"sh", "bash", "zsh", "dash", "fish"}
_CODE_VARIABLES = ("PYTHONPATH", "NODE_PATH")


def propose(
    command: list[str], env: dict[str, str], folder: str, secrets: Collection[str], *, offline: bool, project: str = ""
) -> SandboxGrants:
    """`folder` is the server's working folder, if known. `offline` means that its client denied it the network."""
    try:
        package = packages.parse(command)
    except SandboxError as error:
        note = f"It cannot be sandboxed as it stands. {error}" if enforcement.declared() else enforcement.not_confined()
        return SandboxGrants(notes=[note])
    profile = matching.by_package(package.name, package.manager) if package else matching.by_command(command)
    if package is None and (why := _cannot_confine(command)):
        return SandboxGrants(profile, notes=[f"It cannot be sandboxed, as {why}."])

    arguments = list(package.arguments) if package else command[3 if command[1:2] == ["-m"] else 1 :]
    cwd = folder or WORKSPACE
    code = [] if package else _code(programs.anchored(command, cwd), env, cwd, bool(folder))
    variables = {name: value for name, value in env.items() if name not in _CODE_VARIABLES}
    entry = EntryGrants(profile, arguments, variables, secrets, folder=folder, project=project)
    return entry.grants(package.name if package else matching.installed_name(command), code, offline=offline)


def _cannot_confine(command: list[str]) -> str | None:
    program = program_name(command[0])
    if containers.explanation(command):
        return f"{program} starts it in a container"
    if not enforcement.declared():  # then no other way of starting it would help
        return None
    if program in _FETCHES_OR_BUILDS:
        return (
            f"{program} fetches or builds it at each start. "
            "With npx, uvx, uv run or the program's own path, it can be sandboxed"
        )
    if program in _STARTS_ANOTHER or (program in _SHELLS and any(re.fullmatch(r"-\w*c", word) for word in command)):
        return f"{program} hides what it needs. With the program itself as its command, it can be sandboxed"
    return None


def _code(command: list[str], env: dict[str, str], cwd: str, has_folder: bool) -> list[str]:
    """The folders of the server's code. Code is mounted whole, so a folder with a hidden path is left out."""
    folders = [absolute(path, cwd) for name in _CODE_VARIABLES for path in env.get(name, "").split(os.pathsep) if path]
    if script := programs.script_of(command):
        folders.append(own_code.project_of(script))
    elif command[1:2] == ["-m"] and has_folder:
        folders.append(cwd)
    hidden = [str(state_folder()), *(each.path for each in in_home() if each.hidden)]
    return [each for each in folders if not (deepest(each, SYSTEM) or any(is_under(path, each) for path in hidden))]
