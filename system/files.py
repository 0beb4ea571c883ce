"""Replacing a file that others may be reading."""

import os
import time

from holdgate.system import IS_WINDOWS

_BUSY_SECONDS = 2 if IS_WINDOWS else 0


def replace(draft: str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Windows refuses while any process has the file open, as a reader or a virus scanner has for a moment."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            return os.replace(draft, path)
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)
