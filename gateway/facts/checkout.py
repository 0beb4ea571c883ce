"""Which files a checkout changes.

Git is asked, but never in the repository, whose settings can run anything. It is run in a stand-in that has only the
repository's objects and refs: no settings, hooks, index, remotes or work tree.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from holdgate.facts.files import snapshot
from holdgate.model.text import quote
from holdgate.sandbox import programs
from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.paths import has_repository, parents
from holdgate.system import IS_WINDOWS
from holdgate.system.paths.disk import DISK

MOST_CHANGES = 50_000
_SECONDS = 5
_WITH_LITTLE_MEMORY = () if IS_WINDOWS else ("/bin/sh", "-c", 'ulimit -d 524288 2>/dev/null; exec "$@"', "sh")
_PRIVATE = "/dev/shm"  # no grant opens it to a server
_SUBMODULE = "160000"

Git = Callable[..., str | None]


class Change(NamedTuple):
    path: str
    old: str | None  # the id of its content, or None where there is no such file
    new: str | None
    is_submodule: bool


def refusal(boundary: Boundary, folder: str, target: str) -> str | None:
    """Git skips a file that it cannot write, switches all the same and reports success. So that is found out first."""
    tree = next((each for each in (folder, *parents(folder)) if has_repository(each)), None)
    if tree is None:
        return None
    try:
        paths = {each.path: not each.is_submodule for each in changes(tree, "HEAD", target)}
        found = boundary.first_protected(tree, paths)
    except SandboxError as error:
        return f"Holdgate cannot tell which files {quote(target)} would change. {error} Ask the user to switch to it."
    if found is None:
        return None
    return (
        f"Switching to {quote(target)} would change {quote(found[0])}, which is protected: it is {found[1]}."
        " Nothing was changed. Ask the user to switch to it."
    )


def changes(tree: str, start: str, target: str) -> list[Change]:
    """Empty if there is no such branch, tag or commit. Raises `SandboxError` if git cannot say."""
    with _stand_in(tree) as git:
        if (end := _tree_of(git, target)) is None:
            return []
        begin = _revision(git, start) or git("hash-object", "-t", "tree", os.devnull)  # before the first commit
        listed = git("diff-tree", "-r", "-z", "--no-renames", begin or start, end)
    if listed is None:
        raise SandboxError("Git could not compare the two commits.")
    if listed.count("\0") > 2 * MOST_CHANGES:
        raise SandboxError(f"Over {MOST_CHANGES:,} files differ.")
    fields = listed.split("\0")
    return [_change(f"{tree}/{name}", about) for about, name in zip(fields[::2], fields[1::2], strict=False)]


def _change(path: str, about: str) -> Change:
    old_mode, new_mode, old, new, _ = about.removeprefix(":").split()
    is_submodule = {old_mode, new_mode} <= {_SUBMODULE, "000000"}
    return Change(path, old if int(old_mode) else None, new if int(new_mode) else None, is_submodule)


def _tree_of(git: Git, name: str) -> str | None:
    """In a checkout's own order: a branch, then any other revision, then a remote's branch of that name."""
    if not name.isprintable() or "@{" in name or ".." in name or ":" in name:
        raise SandboxError("It is not the plain name of a branch, tag or commit.")
    is_branch = git("show-ref", "--verify", f"refs/heads/{name}")
    if found := _revision(git, f"refs/heads/{name}" if is_branch else name):
        return found
    remotes = set((git("for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{name}") or "").split())
    if len(remotes) > 1:
        raise SandboxError("Several remotes have a branch of that name.")
    return remotes.pop() if remotes else None


def _revision(git: Git, name: str) -> str | None:
    return git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{tree}}")


@contextmanager
def _stand_in(tree: str) -> Iterator[Git]:
    own = DISK.real(DISK.rules.join(tree, _text(f"{tree}/.git").removeprefix("gitdir: ") or ".git"))
    common = DISK.real(DISK.rules.join(own, _text(f"{own}/commondir")))
    if DISK.rules.is_remote(common):
        raise SandboxError("Git's data is on a network share.")
    try:
        with tempfile.TemporaryDirectory(dir=_PRIVATE if os.access(_PRIVATE, os.W_OK) else None) as folder:
            Path(folder, "HEAD").write_bytes(f"{_text(f'{own}/HEAD')}\n".encode())
            (_copy_into if IS_WINDOWS else _link_into)(Path(folder), common)
            if (git := partial(_git, folder))("for-each-ref", "--count=1") is None:
                raise SandboxError("Git cannot read the repository without its settings.")
            yield git
    except (OSError, subprocess.TimeoutExpired) as error:
        why = error.strerror if isinstance(error, OSError) else f"it took over {_SECONDS} s"
        raise SandboxError(f"Git did not answer: {why}.") from None


def _link_into(folder: Path, common: str) -> None:
    for name in ("objects", "refs", "packed-refs", "shallow"):
        (folder / name).symlink_to(f"{common}/{name}")


def _copy_into(folder: Path, common: str) -> None:
    """On Windows, making a link takes a privilege. So the refs are copied, and git is told where the objects are."""
    (folder / "objects/info").mkdir(parents=True)
    (folder / "objects/info/alternates").write_bytes(os.fsencode(f"{common}/objects\n"))
    shutil.copytree(f"{common}/refs", folder / "refs", symlinks=True)
    for name in ("packed-refs", "shallow"):
        if DISK.is_file(f"{common}/{name}"):
            shutil.copyfile(f"{common}/{name}", folder / name)


def _git(folder: str, *arguments: str) -> str | None:
    env = {"GIT_DIR": folder, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": ""}
    argv = [*_WITH_LITTLE_MEMORY, programs.find("git"), "--bare", *arguments]
    done = subprocess.run(argv, cwd=folder, env=env, input=b"", capture_output=True, timeout=_SECONDS)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def _text(path: str) -> str:
    return (snapshot(DISK.real(path)).text or "").strip()
