"""A pause or stop that the store has not recorded yet, because it is locked, full or gone.

Each is a file in the state folder, and is in force from the moment that the file exists. Its name says all that
matters, since a full disk still takes an empty file. Any process records it later, with `Pauses.record_files`.
"""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from holdgate.model.approvals import Pause
from holdgate.store.connection import REPLICA_MARK
from holdgate.system import locks

_NAME = re.compile(r"(pause|stop)-((?:[0-9a-f]{2})+)")
_COPY = re.compile(r"(paused)-((?:[0-9a-f]{2})+)")


class StopFile(NamedTuple):
    path: Path
    pause: Pause


def stop_files(folder: Path, *, copies: bool = False) -> list[StopFile]:
    """Those that are still to be recorded, or else the copies of recorded ones."""
    found = []
    with suppress(FileNotFoundError):
        for name in filter(None, map((_COPY if copies else _NAME).fullmatch, os.listdir(folder))):
            with suppress(FileNotFoundError):  # it was recorded just now
                path, server = folder / name[0], bytes.fromhex(name[2]).decode()
                found.append(StopFile(path, Pause(server, path.stat().st_mtime, *_details(path), name[1] == "stop")))
    return found


@contextmanager
def until_recorded(folder: Path, pause: Pause, *, stop: bool) -> Iterator[bool]:
    """Put a pause in force while the caller records it, and afterwards if that fails. Gives whether it is in force."""
    path = folder / f"{'stop' if stop else 'pause'}-{pause.server.encode().hex()}"
    with ExitStack() as stack:
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = folder / f"draft-{secrets.token_hex(8)}"
            file = stack.enter_context(locks.create(draft))
            draft.replace(path)
            file.write(json.dumps([pause.person, pause.policy]).encode())
        yield os.path.exists(path)
        with suppress(OSError):
            path.unlink()


@contextmanager
def claimed(path: Path) -> Iterator[bool]:
    """Whether this process is the one to record a file. It is removed once the caller has done so."""
    with ExitStack() as stack:
        try:
            is_ours = locks.try_lock(stack.enter_context(locks.opened(path)).fileno()) and path.exists()
        except OSError:
            is_ours = False
        yield is_ours
        if is_ours:
            path.unlink(missing_ok=True)


def is_left(path: Path) -> bool:
    """Whether nobody is trying to record a file any longer."""
    with suppress(OSError), locks.opened(path) as file:
        return not locks.is_locked(file)
    return False


def keep_copy(folder: Path, pause: Pause) -> None:
    """A recorded pause has a file too, so that it outlasts a deleted store. Replicas go by their store alone."""
    with suppress(OSError):
        if not (folder / REPLICA_MARK).exists():
            _copy_of(folder, pause.server).write_text(json.dumps([pause.person, pause.policy]))


def drop_copy(folder: Path, server: str) -> None:
    _copy_of(folder, server).unlink(missing_ok=True)


def _copy_of(folder: Path, server: str) -> Path:
    return folder / f"paused-{server.encode().hex()}"


def _details(path: Path) -> tuple[str, str]:
    with suppress(ValueError):
        person, policy = json.loads(path.read_bytes())
        return person, policy
    return "someone", ""
