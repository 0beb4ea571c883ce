"""What makes calls fail for no fault of their own. `status`, `doctor`, `/healthz`, `/metrics` and the console ask here.

Some faults can be seen from any process, such as a full disk. Others are known only to a running gateway, such as a
server that keeps crashing. A gateway writes those to a file in the state folder, which counts while it is locked.
"""

import asyncio
import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import StrEnum
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import StoreError
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import BUILTIN, Verdict
from holdgate.policy.patterns import name_matches
from holdgate.store.connection import private_folder
from holdgate.store.database import Database
from holdgate.system import locks

LOW_SPACE, LARGE_STORE = 50 << 20, 500 << 20
_FRESH_SECONDS = 0.1
_NETWORK = re.compile(r"nfs\d?|cifs|smb\w*|9p|afs|ceph|lustre|(fuse\.)?(sshfs|glusterfs|rclone|s3fs|gcsfuse|davfs)")


class Severity(StrEnum):
    OUTAGE = "outage"  # every call is denied
    DEGRADED = "degraded"  # some calls fail
    WARNING = "warning"


class FaultKind(StrEnum):
    POLICY = "policy"
    STORE = "store"
    DISK = "disk"
    SERVER = "server"
    RULE = "rule"
    LOG = "log"
    CHANNEL = "channel"


class Fault(NamedTuple):
    kind: FaultKind
    severity: Severity
    message: str  # what is wrong, and what to do about it


def find_faults(config: ConfigSnapshot | str, db: Database | str, state_folder: Path) -> list[Fault]:
    """In place of the policy or the store, a caller passes the reason why it could not be opened. This blocks."""
    faults = [*policy_faults(config), *_store_faults(config, db), *_disk_faults(config, state_folder)]
    known = {fault.message for fault in faults}
    return faults + [fault for fault in _reported(state_folder) if fault.message not in known]


def policy_faults(config: ConfigSnapshot | str) -> Iterator[Fault]:
    """A rule that should stop something, and names a server that does not exist, stops nothing."""
    if isinstance(config, str):
        yield Fault(FaultKind.POLICY, Severity.OUTAGE, f"No call can run. {config}")
        return
    rules = (each for each in config.rules.own if each.verdict.rank >= Verdict.ASK.rank)
    named = [("rules", r.index, r.id, [*r.settings.tools, *r.settings.resources, *r.settings.prompts]) for r in rules]
    named += (("limits", at, limit.id, limit.tools) for at, limit in enumerate(config.settings.limits))
    for key, position, name, targets in named:
        for server in dict.fromkeys(target.partition("/")[0] for target in targets if "/" in target):
            if not any(name_matches(server, each) for each in (*config.servers, BUILTIN)):
                said = f'"{name}" has no effect on {quote(server)}: there is no such server.'
                fix = did_you_mean(server, config.servers) or " Correct the name."
                yield Fault(FaultKind.RULE, Severity.WARNING, f"{config.where(key, position)}: {said}{fix}")


def _store_faults(config: ConfigSnapshot | str, db: Database | str) -> Iterator[Fault]:
    if isinstance(db, str):
        yield Fault(FaultKind.STORE, Severity.OUTAGE, f"No call can run. {db}")
        return
    try:
        db.probe()
        size = db.size()
        yield from () if isinstance(config, str) else _channel_faults(config, db)
    except StoreError as error:
        yield Fault(FaultKind.STORE, Severity.OUTAGE, f"No call can run. {error}")
        return
    if not isinstance(config, str) and not config.settings.retention and size > LARGE_STORE:
        fix = "To drop the details of old calls, add `retention: 90d` to the policy."
        yield Fault(FaultKind.STORE, Severity.WARNING, f"The store has grown to {size >> 20:,} MB. {fix}")


def _channel_faults(config: ConfigSnapshot, db: Database) -> Iterator[Fault]:
    for name in config.banned_phones:
        said = f"The channel {name} is off: the managed policy does not allow it, or does not allow its `url`."
        yield Fault(FaultKind.CHANNEL, Severity.WARNING, f"{said} Remove it from `approvals.channels`.")
    for name in config.settings.approvals.phones:
        if problem := db.phone_workers.problem(str(config.path), name):
            said = f"Held calls cannot be decided through {name}. {problem}"
            yield Fault(FaultKind.CHANNEL, Severity.WARNING, f"{said} Run `holdgate phone test` to try again.")


def _disk_faults(config: ConfigSnapshot | str, folder: Path) -> Iterator[Fault]:
    with suppress(OSError):
        if (free := shutil.disk_usage(folder).free) < LOW_SPACE:
            room = f"has only {free >> 20} MB free" if free >> 20 else "is full"
            said = f"The disk that holds {folder} {room}. A call that cannot be recorded is denied. Free some space."
            yield Fault(FaultKind.DISK, Severity.WARNING if free >> 20 else Severity.DEGRADED, said)
        has_sqlite = isinstance(config, str) or not config.settings.store
        mountinfo = Path("/proc/self/mountinfo").read_text(errors="replace")
        if has_sqlite and (kind := network_file_system(folder, mountinfo)):
            said = f"{folder} is on a network file system ({kind}), where SQLite's locks cannot be trusted."
            fix = "The store can be damaged there. Set HOLDGATE_HOME to a folder on a local disk."
            yield Fault(FaultKind.DISK, Severity.WARNING, f"{said} {fix}")


def network_file_system(folder: Path, mountinfo: str) -> str | None:
    """The type of the file system that holds a folder, if it is a network's. `mountinfo` is as Linux gives it."""
    mounts = dict(re.findall(r"^\S+ \S+ \S+ \S+ (\S+) .*? - (\S+)", mountinfo, re.MULTILINE))
    real = Path(os.path.realpath(folder))
    kind = next(filter(None, (mounts.get(str(each).replace(" ", r"\040")) for each in (real, *real.parents))), "")
    return kind if _NETWORK.fullmatch(kind) else None


class FaultReport:
    """One gateway's own faults, for other processes to read."""

    def __init__(self, state_folder: Path) -> None:
        self._path = state_folder / f"faults-{secrets.token_hex(8)}.json"
        self._file: FileIO | None = None
        self.faults: list[Fault] = []

    def update(self, faults: list[Fault]) -> list[Fault]:
        """Gives the faults that are new."""
        new = [fault for fault in faults if fault not in self.faults]
        if faults != self.faults or (faults and not self._path.exists()):
            self.faults = faults
            with suppress(OSError, StoreError):  # a full disk is a fault that others can see for themselves
                self._write()
        return new

    def _write(self) -> None:
        self._path.unlink(missing_ok=True)
        if self._file:
            self._file.close()
        if self.faults:
            private_folder(self._path.parent)
            self._file = locks.create(self._path)
            self._file.write(json.dumps(self.faults).encode())


def _reported(folder: Path) -> list[Fault]:
    """One gateway's outage is not everyone's."""
    faults = []
    for path in sorted(folder.glob("faults-*.json")):
        with suppress(OSError, ValueError), locks.opened(path) as file:
            if not locks.is_locked(file):
                path.unlink()  # its gateway has died
            else:
                for kind, severity, message in json.load(file):
                    milder = Severity.WARNING if severity == Severity.WARNING else Severity.DEGRADED
                    faults.append(Fault(FaultKind(kind), milder, message))
    return list(dict.fromkeys(faults))


class HealthMonitor:
    """For a process that is asked often. Everyone who asks within a moment shares one look."""

    def __init__(self, look: Callable[[], list[Fault]]) -> None:
        self.latest: list[Fault] = []
        self._look = look
        self._looking: asyncio.Task[None] | None = None
        self._looked_at = -_FRESH_SECONDS

    async def faults(self, timeout: float | None = None) -> list[Fault]:
        """A look can take seconds while the store is locked. After `timeout`, this gives what was found last."""
        if (not self._looking or self._looking.done()) and time.monotonic() > self._looked_at + _FRESH_SECONDS:
            self._looking = asyncio.create_task(self._refresh())
        if self._looking:
            await asyncio.wait([self._looking], timeout=timeout)
        return self.latest

    async def _refresh(self) -> None:
        self.latest = await asyncio.to_thread(self._look)
        self._looked_at = time.monotonic()
