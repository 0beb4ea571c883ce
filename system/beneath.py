"""The gateway's own access to a granted file. It runs outside the sandbox, so it follows no link at all.

Each function takes a real path that the boundary has passed. If a link has been put on the way since, it fails.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

if sys.platform == "win32":
    from holdgate.system import win32

    @contextmanager
    def opened(real: str, access: int = win32.READ) -> Iterator[int]:
        """Windows cannot open one step at a time. So the file is used only if, once open, it is where it should be."""
        fd = win32.open_shared(real, access)
        try:
            drive, rest = os.path.splitdrive(os.path.normpath(real))
            expected = os.path.realpath(f"{drive}\\").rstrip("\\") + rest  # a drive can stand for a share or a folder
            if os.path.normcase(win32.final_path(fd)).rstrip("\\") != os.path.normcase(expected).rstrip("\\"):
                raise OSError(errno.ELOOP, "A link or a junction is on the way", real)
            yield fd
        finally:
            os.close(fd)

    def remove(real: str) -> None:
        with opened(real, win32.DELETE) as fd:
            win32.delete(fd)

    def make(real: str, content: bytes | None) -> None:
        raise OSError(errno.ENOSYS, "Only a sandbox needs this, and Windows has none", real)

else:
    _STEP = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)

    @contextmanager
    def opened(real: str) -> Iterator[int]:
        with _folder_of(real) as folder:  # a pipe must not block
            fd = os.open(os.path.basename(real) or ".", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            yield fd
        finally:
            os.close(fd)

    def remove(real: str) -> None:
        with _folder_of(real) as folder:
            os.unlink(os.path.basename(real), dir_fd=folder)

    def make(real: str, content: bytes | None) -> None:
        """Make a file, or with no content a folder, and the folders above it. What is there already is left alone."""
        name = os.path.basename(real)
        with _folder_of(real, make=True) as folder, suppress(FileExistsError):
            if content is None:
                os.mkdir(name, dir_fd=folder)
            else:
                with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                    file.write(content)

    @contextmanager
    def _folder_of(real: str, *, make: bool = False) -> Iterator[int]:
        folder = os.open("/", _STEP)
        try:
            for step in real.split("/")[1:-1]:
                if make and not os.access(step, os.F_OK, dir_fd=folder):
                    with suppress(FileExistsError):
                        os.mkdir(step, dir_fd=folder)
                folder, outer = os.open(step, _STEP, dir_fd=folder), folder
                os.close(outer)
            yield folder
        finally:
            os.close(folder)
