"""Locks on files. A lock lasts until its file is closed or its process ends, so it also shows that a process is alive.

A lock keeps out only other locks: anyone can still read, rename or delete the file.
"""

import io
import os
import sys

if sys.platform == "win32":
    from holdgate.system import win32

    def _open(path: str, flags: int) -> int:
        if flags & os.O_CREAT:
            return win32.open_shared(path, win32.WRITE, win32.CREATE_ALWAYS)
        return win32.open_shared(path, win32.READ)

    _lock = win32.lock

else:
    import fcntl

    def _open(path: str, flags: int) -> int:
        return os.open(path, flags, 0o666)

    def _lock(fd: int, *, exclusive: bool, wait: bool) -> bool:
        try:
            fcntl.flock(fd, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True


def create(path: os.PathLike[str]) -> io.FileIO:
    """An empty file, open for writing, that this process has locked."""
    file = io.FileIO(os.fspath(path), "w", opener=_open)
    _lock(file.fileno(), exclusive=True, wait=True)
    return file


def opened(path: os.PathLike[str]) -> io.FileIO:
    """For reading a file that another process may have locked, and may delete."""
    return io.FileIO(os.fspath(path), opener=_open)


def try_lock(fd: int) -> bool:
    return _lock(fd, exclusive=True, wait=False)


def is_locked(file: io.FileIO) -> bool:
    """Any number of processes can ask at once without taking each other for the holder."""
    return not _lock(file.fileno(), exclusive=False, wait=False)
