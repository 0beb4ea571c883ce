"""Noticing that Holdgate was upgraded under a running daemon."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from holdgate import adapters, credentials, sandbox, service, system
from holdgate.sandbox.paths import stamp
from holdgate.service.front import messages

_SETTLING_SECONDS = 3.0


class Installation:
    """Holdgate's files, and the packages beside them, as they were when the daemon started. Its methods block."""

    def __init__(self) -> None:
        self._at_start = _files()
        self._folders = [*map(stamp, _package_folders())]
        self._changed_at: float | None = None
        self._is_replaced = False

    def has_changed(self) -> bool:
        return _files() != self._at_start

    def is_replaced(self) -> bool:
        """Whether an upgrade has finished, to a version that can serve the same fronts. This is cheap to ask often."""
        if (folders := [*map(stamp, _package_folders())]) != self._folders:
            self._folders, self._changed_at, self._is_replaced = folders, time.monotonic(), False
        elif self._changed_at and time.monotonic() > self._changed_at + _SETTLING_SECONDS:
            self._changed_at, self._is_replaced = None, self.has_changed() and _has_the_same_protocol()
        return self._is_replaced


def _has_the_same_protocol() -> bool:
    with suppress(OSError):  # Holdgate was removed
        return b"\nPROTOCOL = %d " % messages.PROTOCOL in Path(messages.__file__).read_bytes()
    return False


def _package_folders() -> list[str]:
    return [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]


def _files() -> set[object]:
    """Changes with any file of Holdgate, and when a package beside it is installed or removed."""
    found: set[object] = set()
    main = os.path.dirname(service.__path__[0])
    libraries = (each.__path__[0] for each in (adapters, credentials, sandbox, system))
    folders = [main, *(each for each in libraries if os.path.dirname(each) != main)]  # as in an editable install
    for folder in _package_folders():
        with suppress(OSError):
            found.update(packages := [name for name in os.listdir(folder) if name.endswith(".dist-info")])
            folders += (os.path.join(folder, name) for name in packages if name.startswith("holdgate-"))
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_file():
                    found.add((entry.path, (status := entry.stat()).st_ino, status.st_mtime_ns))
                elif entry.name != "__pycache__" and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return found
