"""From a boundary to the mounts that give a process that view of the files, and no more."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from errno import EACCES, EPERM, EROFS

from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.git.survey import Survey
from holdgate.sandbox.paths import Stamp, deepest, is_under, links_on_the_way, parents, stamp
from holdgate.sandbox.protected import FROZEN_NAMES, HIDDEN_NAMES
from holdgate.sandbox.search import protected_names
from holdgate.system import beneath

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")


class Access(IntEnum):
    HIDDEN = 0
    READ = 1
    WRITE = 2


@dataclass
class View:
    mounts: dict[str, Access]  # by real path; the innermost one that holds a file decides
    links: dict[str, str]  # symbolic links to recreate, so that paths work as they are spelled
    guarded: dict[str, int | None]  # the inode of each path that has to stay as it was found
    pinned: list[str]  # links that lead to what is protected, in folders that can be written
    boundary: Boundary
    survey: Survey
    controls: dict[str, Stamp]  # those of git's controls, and of the links to them, that lie in a write grant

    def is_current(self) -> bool:
        """False once a guarded path has appeared or been replaced, which leaves its mount missing or stale."""
        for path, inode in self.guarded.items():
            if os.access(path, os.F_OK, follow_symlinks=False) if inode is None else _inode(path) != inode:
                return False
        try:
            survey = self.boundary.survey()
        except SandboxError:
            return False  # the next start says why
        if survey is not self.survey and _controls(self.boundary, survey) != self.controls:
            return False
        self.survey = survey
        return True


def plan(boundary: Boundary, program: Iterable[str], listed_code: Iterable[str] = ()) -> View:
    """Mount the grants and the server's code, then cover whatever is protected inside them."""
    for folder in boundary.write:
        _ensure_exists(folder)
    code = [path for path in (*program, *listed_code) if os.path.exists(path)]
    own = {os.path.realpath(path) for path in code} - set(boundary.write)
    found = list(protected_names((*boundary.write, *boundary.read)))
    _make_placeholders(boundary, boundary.survey(found if boundary.write else ()))
    controls = _controls(boundary, survey := boundary.survey())
    named = [path for path in found if not _is_git_data(path)]
    named += (os.path.join(grant, name) for grant in boundary.write for name in FROZEN_NAMES if name != ".git")
    candidates = {*boundary.read, *(each.path for each in boundary.protected), *named}
    frozen = {path for path in survey.controls if path == os.path.realpath(path)}
    reals = {*map(os.path.realpath, candidates), *controls.keys() & frozen}
    wanted = {path: _access(boundary, path) for path in reals}
    wanted |= {path: Access.READ for path in reals if wanted[path] is Access.WRITE and deepest(path, frozen)}
    wanted |= {path: Access.READ for path in own if not deepest(path, SYSTEM) or deepest(path, boundary.write)}
    wanted |= dict.fromkeys(covered := _hidden_in_code(boundary, own, listed_code), Access.HIDDEN)

    mounts: dict[str, Access] = {}
    guarded: dict[str, int | None] = {}
    for path, access in sorted(wanted.items()):
        outer = deepest(path, mounts)
        if access == (mounts[outer] if outer else Access.READ if path in covered else Access.HIDDEN):
            continue
        inode = _inode(path)
        if path not in own or (outer and access < mounts[outer]):
            guarded[path] = inode
        if inode is not None:
            mounts[path] = access
    links = {
        link: os.readlink(link)
        for path in (*boundary.spellings, *code)
        for link in links_on_the_way(path)
        if not (deepest(link, mounts) or deepest(link, (*SYSTEM, "/etc/alternatives")))
    }
    pinned = [link for link in sorted(survey.links) if mounts.get(deepest(link, mounts) or "") is Access.WRITE]
    return View(mounts, links, guarded, pinned, boundary, survey, controls)


def _is_git_data(path: str) -> bool:
    """Of such a folder only the controls are frozen, so that a git server can commit."""
    return os.path.basename(path) == "HEAD" or (os.path.basename(path) == ".git" and os.path.isdir(path))


def _controls(boundary: Boundary, survey: Survey) -> dict[str, Stamp]:
    """A control that holds a whole grant is not mounted itself, so changes to it do not matter."""
    paths = (*survey.controls, *survey.links)
    holding = {path: None for path in paths if any(is_under(grant, path) for grant in boundary.write)}
    return {path: stamp(path) for path in paths if deepest(path, boundary.write)} | holding


def _make_placeholders(boundary: Boundary, survey: Survey) -> None:
    """Only what exists can be mounted read-only, so each control that the server could make is made first."""
    for path, control in sorted(survey.controls.items()):
        if (control.placeholder is None and not control.is_folder) or os.path.lexists(path):
            continue
        holder = next(filter(os.path.lexists, parents(path)))
        is_open = _access(boundary, holder) is Access.WRITE or _in_git_data(boundary, holder)
        if path != os.path.realpath(path) or not is_open or deepest(holder, survey.controls):
            continue
        try:
            beneath.make(path, None if control.is_folder else control.placeholder)
        except OSError as error:
            if error.errno != EROFS and not (error.errno in (EACCES, EPERM) and os.stat(holder).st_uid != os.getuid()):
                problem = f"{path} is {control.what}. It is missing, and its place cannot be kept: {error.strerror}."
                raise SandboxError(f"{problem} Make it, or remove the setting that names it.") from None


def _in_git_data(boundary: Boundary, folder: str) -> bool:
    return ".git" in folder.split("/") and bool(deepest(folder, boundary.write))


def _hidden_in_code(boundary: Boundary, own: set[str], listed: Iterable[str]) -> set[str]:
    """The server's code and the system are mounted with no grant. What is hidden elsewhere is hidden there too."""
    hidden = {each.path for each in boundary.hidden if not (each.yields and each.path in own)}
    named = protected_names(map(os.path.realpath, listed))
    hidden |= {path for path in named if os.path.basename(path) in HIDDEN_NAMES}
    mounted = tuple(f"{folder.rstrip('/')}/" for folder in (*own, *SYSTEM))
    inside = (path for path in hidden if path.startswith(mounted))
    return {path for path in inside if path == os.path.realpath(path) and _access(boundary, path) is Access.HIDDEN}


def _access(boundary: Boundary, path: str) -> Access:
    if deepest(path, boundary.write) and not boundary.protection(path, write=True):
        return Access.WRITE
    if deepest(path, boundary.read) and not boundary.protection(path, write=False):
        return Access.READ
    return Access.HIDDEN


def _ensure_exists(folder: str) -> None:
    try:
        if not os.path.exists(folder):
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise SandboxError(f"The write grant {folder} is missing and cannot be made: {error.strerror}.") from None


def _inode(path: str) -> int | None:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return None
