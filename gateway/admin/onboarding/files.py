"""A client's files and git: whether one is tracked or writable, and keeping one that `init` made out of git."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from holdgate.adapters.clients import places
from holdgate.config.files import replace
from holdgate.model.errors import HoldgateError
from holdgate.sandbox.paths import has_repository


def remove(path: Path, was: bytes) -> None:
    """Remove a file that `init` made, with its line in `info/exclude`, and its folder if that is empty."""
    try:
        if path.read_bytes() != was:
            raise HoldgateError(f"{path} changed after it was read, so it was not removed. Run this again.")
        path.unlink()
    except OSError as error:
        raise HoldgateError(f"{path} cannot be removed: {error.strerror}.") from None
    exclude, lines = _exclusion(path)
    with suppress(OSError):
        if lines in (listed := exclude.read_bytes()):
            replace(exclude, listed, listed.replace(lines, b"", 1))
    if path.parent.name in (".opencode", ".claude"):
        with suppress(OSError):
            path.parent.rmdir()


def keep_out_of_git(path: Path) -> None:
    """List a file in the repository's `info/exclude`, which is like a `.gitignore` that is never shared."""
    exclude, lines = _exclusion(path)
    try:
        listed = exclude.read_bytes() if exclude.exists() else None
    except OSError as error:
        raise HoldgateError(f"{exclude} cannot be read: {error.strerror}.") from None
    if lines not in (listed or b""):
        replace(exclude, listed, lines + (listed or b""))


def _exclusion(path: Path) -> tuple[Path, bytes]:
    inside = path.relative_to(places.upwards(path.parent)[-1])
    pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", inside.as_posix()).replace("\n", "?")
    return places.git_folder(path.parent) / "info/exclude", os.fsencode(f"# Made by holdgate init\n/{pattern}\n")


def is_writable(path: Path) -> bool:
    """A file that is not there is writable if it can be made."""
    real = Path(os.path.realpath(path))
    folder = next(filter(os.path.exists, real.parents))
    return (os.access(real, os.W_OK) or not os.path.exists(real)) and os.access(folder, os.W_OK)


def is_tracked(path: Path) -> bool:
    """If git gives no answer, any file in a repository counts as tracked."""
    real = Path(os.path.realpath(path))
    if not any(has_repository(str(folder)) for folder in real.parents):
        return False
    # A repository's own settings can name a program for git to run.
    ask = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--error-unmatch", "--", str(real)]
    folder = next(filter(os.path.isdir, real.parents))
    try:
        return subprocess.run(ask, cwd=folder, input=b"", capture_output=True, timeout=20).returncode != 1
    except (OSError, subprocess.TimeoutExpired):
        return True
