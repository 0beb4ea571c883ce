"""From a boundary to the mounts that give a process that view of the files, and no more."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.paths import deepest, links_on_the_way
from holdgate.sandbox.protected import FROZEN_NAMES, GIT_CONTROLS, HIDDEN_NAMES

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")

# How far each start searches the grants for protected names. Path arguments are checked at any depth.
SEARCH_DEPTH = 4
SEARCH_FOLDERS = 2000
_NOT_SEARCHED = {"node_modules", "__pycache__", ".venv", ".cache", "site-packages"}


class Access(IntEnum):
    HIDDEN = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class View:
    mounts: dict[str, Access]  # by real path; the innermost one that holds a file decides
    links: dict[str, str]  # symbolic links to recreate, so that paths work as they are spelled
    guarded: dict[str, int | None]  # the inode of each path that has to stay as it was found

    def is_current(self) -> bool:
        """False once a guarded path has appeared or been replaced, which leaves its mount missing or stale."""
        for path, inode in self.guarded.items():
            if os.access(path, os.F_OK, follow_symlinks=False) if inode is None else _inode(path) != inode:
                return False
        return True


def plan(boundary: Boundary, program: Iterable[str], listed_code: Iterable[str] = ()) -> View:
    """Mount the grants and the server's code, then cover whatever is protected inside them."""
    for folder in boundary.write:
        _ensure_exists(folder)
    code = [path for path in (*program, *listed_code) if os.path.exists(path)]
    own = {os.path.realpath(path) for path in code} - set(boundary.write)
    named = _protected_names(boundary, (*boundary.write, *boundary.read))
    candidates = {*boundary.read, *(each.path for each in boundary.protected), *named}
    wanted = {path: _access(boundary, path) for path in {os.path.realpath(each) for each in candidates}}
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
        if not deepest(link, (*mounts, *SYSTEM, "/etc/alternatives"))
    }
    return View(mounts, links, guarded)


def _hidden_in_code(boundary: Boundary, own: set[str], listed: Iterable[str]) -> set[str]:
    """The server's code and the system are mounted with no grant. What is hidden elsewhere is hidden there too."""
    hidden = {each.path for each in boundary.hidden if not (each.yields and each.path in own)}
    named = _protected_names(boundary, map(os.path.realpath, listed))
    hidden |= {path for path in named if os.path.basename(path) in HIDDEN_NAMES}
    inside = (path for path in hidden if deepest(os.path.dirname(path), (*own, *SYSTEM)))
    return {path for path in inside if path == os.path.realpath(path) and _access(boundary, path) is Access.HIDDEN}


def _access(boundary: Boundary, path: str) -> Access:
    if deepest(path, boundary.write) and not boundary.protection(path, write=True):
        return Access.WRITE
    if deepest(path, boundary.read) and not boundary.protection(path, write=False):
        return Access.READ
    return Access.HIDDEN


def _protected_names(boundary: Boundary, folders: Iterable[str]) -> Iterator[str]:
    """Search breadth first for git's controls, clients' settings and credentials."""
    queue = deque((folder, 0) for folder in folders)
    seen: set[str] = set()
    while queue and len(seen) < SEARCH_FOLDERS:
        folder, depth = queue.popleft()
        if folder in seen:
            continue
        seen.add(folder)
        if deepest(folder, boundary.write) and depth == 0:
            yield from (os.path.join(folder, name) for name in FROZEN_NAMES if name != ".git")
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if entry.name == ".git" and is_folder:
                    yield from _git_controls(entry.path) if deepest(folder, boundary.write) else ()
                elif entry.name in HIDDEN_NAMES or entry.name in FROZEN_NAMES:
                    yield entry.path
                elif is_folder and depth < SEARCH_DEPTH and entry.name not in _NOT_SEARCHED:
                    queue.append((entry.path, depth + 1))


def _git_controls(git: str) -> Iterator[str]:
    with suppress(OSError):
        os.mkdir(os.path.join(git, "hooks"))  # only what exists can be mounted read-only
    yield from (os.path.join(git, name) for name in GIT_CONTROLS)
    for group in ("modules", "worktrees"):
        with suppress(OSError), os.scandir(os.path.join(git, group)) as entries:
            yield from (os.path.join(entry.path, name) for entry in entries for name in GIT_CONTROLS)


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
