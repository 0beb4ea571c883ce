"""Which background processes are running. Each keeps a file about itself, which counts while it holds its lease."""

import json
import os
import signal
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from holdgate.credentials.files import write_whole
from holdgate.store import leases

CONSOLE_SIGNAL = "SIGUSR1"  # asks one to serve the console


@dataclass(frozen=True)
class DaemonStatus:
    pid: int
    version: str
    policy: str
    started_at: str
    namespace: str  # in which `pid` means that process
    sessions: list[dict[str, object]] = field(default_factory=list)  # each with its `client` and `servers`
    is_retired: bool = False  # it serves the clients that it has, and takes no more
    network: str = ""  # its network namespace, outside which its console cannot be reached

    def signal(self, name: str) -> bool:
        """False if it is out of this process's reach. There is no way to command it through its socket."""
        with suppress(ProcessLookupError, PermissionError):
            if self.namespace == namespace("pid"):
                os.kill(self.pid, signal.Signals[name])
                return True
        return False


class DaemonFile:
    def __init__(self, state: Path) -> None:
        self._lease = leases.Lease(state)
        self._path = state / "daemons" / f"{self._lease.name}.json"
        self._written: DaemonStatus | None = None

    def update(self, status: DaemonStatus) -> None:
        if status != self._written:
            with suppress(OSError):  # a full disk is reported elsewhere, and this is tried again
                write_whole(self._path, json.dumps(asdict(status)))
                self._written = status

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
        self._lease.release()


def running(state: Path) -> list[DaemonStatus]:
    """The oldest comes first."""
    found = []
    for path in state.glob("daemons/*.json"):
        with suppress(OSError, ValueError, TypeError):
            if leases.is_held(state, path.stem):
                known = json.loads(path.read_text()).items()  # a later version may say more
                found.append(DaemonStatus(**{k: v for k, v in known if k in DaemonStatus.__dataclass_fields__}))
            else:
                path.unlink()
    return sorted(found, key=lambda each: each.started_at)


def namespace(kind: str) -> str:
    """This process's."""
    with suppress(OSError):
        return f"{os.uname().nodename} {os.readlink(f'/proc/self/ns/{kind}')}"
    return ""
