"""The files that decide what Holdgate does and whether it is asked at all. A built-in tool may not change them."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import lru_cache

from holdgate.adapters.clients import places
from holdgate.adapters.clients.table import CLIENTS
from holdgate.adapters.hooks.clients import HOOK_CLIENTS
from holdgate.config.authority import own_packages
from holdgate.config.managed import SYSTEM_FILE
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials import unlocked
from holdgate.facts.shell.files import Use
from holdgate.facts.shell.words import is_known
from holdgate.sandbox.protected import Protected
from holdgate.system.paths import Location
from holdgate.system.paths.disk import Disk

_SETTINGS = "an AI client's settings for hooks or servers"
_IN_ANY_PROJECT = (
    *(f"/{name}" for each in CLIENTS.values() for name in each.project_files),
    *(f"/{name}" for each in HOOK_CLIENTS.values() for name in each.project_files),
)
_CLIENT_FOLDERS = tuple(f"/{each.folder}" for each in HOOK_CLIENTS.values())


class OwnFiles:
    def __init__(self, config: ConfigSnapshot) -> None:
        self._disk = disk = config.places.disk
        fold, listed = disk.rules.fold, list(_protected(config))
        self._transcripts = fold(
            str(HOOK_CLIENTS["claude-code"].user_folder(config.environment.variables) / "projects")
        )
        self._files = [(path, each) for each in listed for path in {fold(each.path), fold(disk.real(each.path))}]

    def refusal(self, at: Location, use: Use, only: str = "") -> str | None:
        """What the path is, if it may not be used in this way. `only` narrows what is affected inside a folder."""
        disk, is_under, fold = self._disk, at.rules.is_under, at.rules.fold_names
        for path in {at.rules.fold(at.spelled), at.rules.fold(at.real)}:
            for own, each in self._files:
                if is_under(path, own) and (use is not Use.READ or each.hidden):
                    return each.what
                if use is Use.REPLACE and is_under(own, path) and _is_affected(disk, each.path, at, only):
                    return f"a folder that holds {each.what}"
                if use is not Use.READ and not is_known(path) and _may_end_as(path, own):
                    return each.what
            if use is not Use.READ and path.endswith(_IN_ANY_PROJECT):
                return _SETTINGS
            if use in (Use.WRITE, Use.REPLACE) and is_under(path, self._transcripts) and path.endswith(".jsonl"):
                return "the client's record of what the user typed"
            if use is Use.REPLACE and not only and path.endswith(_CLIENT_FOLDERS):
                return f"the folder for {_SETTINGS}"
        if only and any(fnmatch(fold(at.rules.name(each)), fold(only)) for each in _project_settings_in(disk, at.real)):
            return f"a folder that holds {_SETTINGS}"
        return None if use is Use.READ else self._hard_link(at.real)

    def _hard_link(self, path: str) -> str | None:
        if self._disk.is_local(path) and os.path.isfile(path) and os.stat(path).st_nlink > 1:
            same = (each for _, each in self._files if os.path.isfile(each.path) and os.path.samefile(path, each.path))
            return next((f"another name for {each.what}" for each in same), None)
        return None


@lru_cache(maxsize=16)
def own_files(config: ConfigSnapshot) -> OwnFiles:
    return OwnFiles(config)


def _protected(config: ConfigSnapshot) -> Iterator[Protected]:
    environment, variables = config.environment, config.environment.variables
    for folder in (environment.state_folder, environment.default_state_folder):
        yield Protected(str(folder), "Holdgate's state", hidden=True)
    if unlocked.FOLDER:
        yield Protected(str(unlocked.FOLDER), "the key to Holdgate's vault", hidden=True)
    for file in filter(None, (each.file for each in config.secrets.values())):
        yield Protected(file, "one of Holdgate's secrets", hidden=True)
    for path in (*config.sources, environment.config_folder, SYSTEM_FILE.parent):
        yield Protected(str(path), "Holdgate's policy")
    yield from own_packages()
    yield Protected(
        os.path.join(os.path.dirname(sys.executable), f"holdgate{sysconfig.get_config_var('EXE')}"),
        "Holdgate's own code",
    )
    for client in CLIENTS.values():
        yield from (Protected(str(file), _SETTINGS) for file in (places.main_file(client), *places.user_files(client)))
    for each in HOOK_CLIENTS.values():
        yield from (Protected(str(file), _SETTINGS) for file in each.settings_files(variables))


def _is_affected(disk: Disk, own: str, folder: Location, only: str) -> bool:
    """A file that is not there cannot be removed, but can come with a folder that is put in place."""
    fold = disk.rules.fold_names
    if only:
        return disk.exists(own) and any(fnmatch(fold(name), fold(only)) for name in _names_in(disk, own))
    return disk.exists(own) or not disk.exists(folder.real)


def _project_settings_in(disk: Disk, folder: str) -> Iterator[str]:
    """The folder may be a project, or a client's folder in one."""
    files = (project + name for project in (folder, disk.rules.parent(folder)) for name in _IN_ANY_PROJECT)
    return (file for file in files if disk.rules.is_under(file, folder) and disk.exists(file))


def _names_in(disk: Disk, path: str) -> list[str]:
    return [*disk.rules.slashed(path).split("/")[-2:], *(os.listdir(path) if os.path.isdir(path) else ())]


def _may_end_as(path: str, own: str) -> bool:
    """As `$(some command)/holdgate/holdgate.yaml` may."""
    steps = path.split("/")
    known = steps[max(at for at, step in enumerate(steps) if not is_known(step)) + 1 :]
    return "holdgate" in "".join(known) and own.endswith("/" + "/".join(known))
