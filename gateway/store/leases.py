"""Telling whether a process is still alive, without disturbing it: it holds a lock that dies with it."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from holdgate.system import locks

REMOTE = "remote "  # starts the name that stands for a remote server's process, which can never be known to have ended


class Lease:
    def __init__(self, state: Path, prefix: str = "") -> None:
        self.name = prefix + secrets.token_hex(8)
        self.on_release: Callable[[str], None] = lambda _: None
        self._path = state / "leases" / self.name
        self._path.parent.mkdir(exist_ok=True)
        self._file = locks.create(self._path)

    def release(self) -> None:
        self._path.unlink(missing_ok=True)
        self._file.close()
        self.on_release(self.name)


def is_held(state: Path, name: str) -> bool:
    path = state / "leases" / name
    try:
        with locks.opened(path) as file:
            if locks.is_locked(file):
                return True
    except FileNotFoundError:
        return False
    with suppress(OSError):  # another process is removing it too
        path.unlink()
    return False


def clear_dead(state: Path) -> None:
    """The files that killed processes left. A new one may not be locked yet."""
    for path in state.glob("leases/*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - 60:
                is_held(state, path.name)
