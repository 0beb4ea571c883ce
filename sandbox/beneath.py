"""The gateway's own access to a granted file. It runs outside the sandbox, so it follows no link at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_STEP = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)


@contextmanager
def opened(real: str) -> Iterator[int]:
    """Open a path that the boundary has passed. If a link has been put on the way since, this fails."""
    *folders, name = real.split("/")[1:]
    folder = os.open("/", _STEP)
    try:
        for step in folders:
            folder, outer = os.open(step, _STEP, dir_fd=folder), folder
            os.close(outer)
        fd = os.open(name or ".", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)  # a pipe must not block
    finally:
        os.close(folder)
    try:
        yield fd
    finally:
        os.close(fd)
