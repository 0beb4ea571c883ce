"""Noticing what a server writes to its private home folder or /tmp, where the person will never find it."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

_MOST_ENTRIES = 1000  # in one look
_CLOCK_TICK = 20_000_000  # a file's time can lag the clock by this many nanoseconds


class PrivateFolder:
    """The server sees it at `path`. The gateway finds it at `steps` below `root`, and follows no link to get there.

    `mounts` are the paths inside it that are not private. What was there before `begin` is never reported.
    """

    def __init__(self, root: str, steps: str, path: str, mounts: Collection[str], *, is_own_disk: bool) -> None:
        self.path = path
        self.ignored = set(mounts)
        self._root, self._steps, self._is_own_disk = root, steps, is_own_disk
        self._fd: int | None = None
        self._usage: object = None
        self._seen: set[tuple[str, int]] = set()
        self._began_at = 0

    def begin(self) -> None:
        with suppress(OSError):
            folder = os.open(self._root, os.O_DIRECTORY)
            for step in filter(None, self._steps.split("/")):
                try:
                    inner = os.open(step, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                finally:
                    os.close(folder)
                folder = inner
            self._fd, self._began_at = folder, time.time_ns() - _CLOCK_TICK
            self.written()

    def written(self) -> list[tuple[str, bool]]:
        """Each file and empty folder that is new or changed since the last look, and whether it is a folder."""
        if self._fd is None:
            return []
        found = []
        with suppress(OSError):
            if self._is_own_disk:  # then one system call shows that nothing was added
                before, self._usage = self._usage, os.fstatvfs(self._fd)
                if before == self._usage:
                    return []
            seen, self._seen = self._seen, set()
            for path, is_folder, changed_at in islice(self._entries(self._fd), _MOST_ENTRIES):
                self._seen.add(key := (path, 0 if is_folder else changed_at))
                if is_folder is not None and changed_at >= self._began_at and key not in seen:
                    found.append((path, is_folder))
        return found

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
        self._fd = None

    def _entries(self, top: int) -> Iterator[tuple[str, bool | None, int]]:
        """A folder with something in it has None for its kind. It is given only so that it counts toward the limit."""
        for relative, folders, files, fd in os.fwalk(".", dir_fd=top):
            here = os.path.normpath(os.path.join(self.path, relative))
            is_empty = not (folders or files) and here != self.path
            yield here, is_empty or None, os.fstat(fd).st_ctime_ns
            kept = (name for name in folders if f"{here}/{name}" not in self.ignored)
            folders[:] = sorted(kept, key=lambda name: name.startswith("."))
            for name in (name for name in files if f"{here}/{name}" not in self.ignored):
                with suppress(FileNotFoundError):
                    yield f"{here}/{name}", False, os.lstat(name, dir_fd=fd).st_ctime_ns
