"""Paths on this machine, for building a sandbox. `holdgate.system.paths` defines the comparisons."""

import os
from collections.abc import Iterable

from holdgate.system import IS_WINDOWS
from holdgate.system.paths import NATIVE
from holdgate.system.paths.disk import DISK

Stamp = tuple[int, ...] | None

is_under, parents = NATIVE.is_under, NATIVE.parents


def deepest(path: str, folders: Iterable[str]) -> str | None:
    """The innermost of the folders that hold `path`."""
    if isinstance(folders, dict | set):  # these hold real paths, and can be many
        return next((folder for folder in (path, *parents(path)) if folder in folders), None)
    return NATIVE.deepest(path, folders)


def has_repository(folder: str) -> bool:
    """Git passes over a `.git` folder that has no HEAD, such as the empty one that some sandboxes leave behind."""
    return os.path.isfile(f"{folder}/.git") or os.path.lexists(f"{folder}/.git/HEAD")


def stamp(path: str) -> Stamp:
    """Different after any change, even if a new file has been given the old one's inode."""
    try:
        may_exist = IS_WINDOWS or os.access(path, os.F_OK, follow_symlinks=False)  # quicker than an error
        status = os.lstat(path) if may_exist else None
    except OSError:
        return None
    # On Windows, ctime is when the file was made.
    return status and (status.st_ino, status.st_size, status.st_mtime_ns if IS_WINDOWS else status.st_ctime_ns)


def links_on_the_way(path: str) -> list[str]:
    """The real location of each symbolic link that is followed to reach `path`."""
    links: list[str] = []
    todo, real = [path], DISK.many_real()
    while todo and len(links) < 40:
        current = todo.pop()
        for step in (current, *parents(current)):
            link = NATIVE.join(real(NATIVE.parent(step)), NATIVE.name(step))
            if DISK.is_link(link) and link not in links:
                links.append(link)
                todo.append(NATIVE.join(NATIVE.parent(link), os.readlink(link)))
    return links
