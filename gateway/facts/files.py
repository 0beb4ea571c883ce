"""The files that a call would change, as they are at this moment."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Literal, ParamSpec, TypeVar

from holdgate.system import beneath
from holdgate.system.paths.disk import DISK

P = ParamSpec("P")
T = TypeVar("T")
MAX_BYTES = 8 << 20  # a larger file is known by its size and time alone
_MOST_KEPT = 4  # snapshots, in one step of a call
_CLOCK_GRAIN = 0.02  # two writes this close together can leave the same timestamps


@dataclass(frozen=True)
class Snapshot:
    real: str
    kind: Literal["absent", "file", "folder", "other"]
    signature: str = ""
    content: bytes | None = None
    size: int = 0

    @property
    def fingerprint(self) -> str:
        return f"{self.mark} {self.real}"

    @property
    def mark(self) -> str:
        """Equal for equal content, wherever it is."""
        return self.signature or self.kind

    @cached_property
    def text(self) -> str | None:
        try:
            return None if self.content is None or b"\0" in self.content else self.content.decode()
        except UnicodeDecodeError:
            return None

    @staticmethod
    def mark_of(content: bytes) -> str | None:
        return hashlib.sha256(content).hexdigest() if len(content) <= MAX_BYTES else None


_taken: ContextVar[dict[tuple[object, ...], Snapshot] | None] = ContextVar("taken", default=None)


def reading_once(step: Callable[P, T]) -> Callable[P, T]:
    """Within this step of a call, a file is read again only if its status has changed."""

    @wraps(step)
    def with_memory(*args: P.args, **kwargs: P.kwargs) -> T:
        token = _taken.set({})
        try:
            return step(*args, **kwargs)
        finally:
            _taken.reset(token)

    return with_memory


def snapshot(real: str) -> Snapshot:
    if DISK.rules.is_remote(real):
        return Snapshot(real, "other")
    try:
        with beneath.opened(real) as fd:
            status = os.fstat(fd)
            if not stat.S_ISREG(status.st_mode):
                return Snapshot(real, "folder" if stat.S_ISDIR(status.st_mode) else "other")
            if status.st_size > MAX_BYTES:
                return Snapshot(real, "file", f"{status.st_size}@{status.st_mtime_ns}", None, status.st_size)
            return _of_file(real, fd, status)
    except FileNotFoundError:
        return Snapshot(real, "absent")
    except (OSError, ValueError):
        return Snapshot(real, "other")


def _of_file(real: str, fd: int, status: os.stat_result) -> Snapshot:
    taken, key = _taken.get(), (real, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if taken and key in taken:
        return taken[key]
    # A time with no fraction is a sign of a file system that counts in whole seconds, or in twos.
    changed_at = max(status.st_ctime_ns, status.st_mtime_ns)  # on Windows, the first is when it was made
    is_settled = time.time() - changed_at / 1e9 > (_CLOCK_GRAIN if changed_at % 10**9 else 2)
    with open(fd, "rb", closefd=False) as file:
        content = file.read(status.st_size + 1)
        content += file.read(MAX_BYTES - status.st_size) if len(content) > status.st_size else b""  # it has grown
    found = Snapshot(real, "file", hashlib.sha256(content).hexdigest(), content, len(content))
    if taken is not None and is_settled and len(taken) < _MOST_KEPT:
        taken[key] = found
    return found


def first_changed(fingerprints: Mapping[str, str]) -> str | None:
    """A path that no longer leads to the same place, or whose content is no longer the same."""
    return next((p for p, was in fingerprints.items() if snapshot(DISK.real(p)).fingerprint != was), None)


def version_of(real: str) -> str:
    """Cheaper than a snapshot, and different after any change."""
    try:
        status = os.stat(real)
    except OSError:
        return "absent"
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def versions_of(paths: Iterable[str]) -> list[str]:
    return [version_of(path) for path in sorted(paths)]
