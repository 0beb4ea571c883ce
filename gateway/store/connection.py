"""One connection to either kind of database: one writer at a time, migrations, and telling who is still alive."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

from holdgate.model.errors import StoreError
from holdgate.store import leases
from holdgate.store.leases import Lease
from holdgate.store.write_queue import NeedsThread
from holdgate.system import private

T = TypeVar("T")
Row = tuple[Any, ...]

BUSY_SECONDS = 5
REPLICA_MARK = "replica-id"  # a file in the state folder of each machine that uses PostgreSQL

_MIGRATIONS = Path(__file__).with_name("migrations")


def private_folder(folder: Path) -> Path:
    try:
        private.make_folder(folder)
    except private.NotYours:
        raise StoreError(f"The state folder {folder} belongs to another user. Set HOLDGATE_HOME.") from None
    except OSError as error:
        raise StoreError(f"The state folder {folder} cannot be used: {error.strerror}.") from error
    return folder


class SqlConnection(ABC):
    name: str  # for messages; it holds no password
    folder: Path  # this machine's state folder
    needs_repacking = True  # whether the space that a row gives up stays unused until the row is deleted
    is_in_process = False  # whether a statement can run without waiting for a server

    @abstractmethod
    def run(self, sql: str, *values: Any) -> list[Row]: ...

    @abstractmethod
    def transaction(self, *, durable: bool = True) -> AbstractContextManager[None]:
        """Take the write lock, then commit or roll back. Never await inside.

        Any commit survives the death of the process. A durable one is flushed, and survives a power cut.
        """

    @abstractmethod
    def check(self) -> None:
        """Raises if the database is damaged."""

    @abstractmethod
    def compact(self, rewrite_below: int) -> bool:
        """Clear deleted text out of the files. False if a reader was in the way.

        A store of fewer bytes than `rewrite_below` is rewritten whole, and other writers wait for that.
        """

    @abstractmethod
    def size(self) -> int:
        """In bytes."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _version(self) -> int: ...

    @abstractmethod
    def _apply(self, script: str, version: int) -> None: ...

    def without_waiting(self, work: Callable[[], T]) -> T:
        """Run work whose statements raise `NeedsThread` if they would wait for a lock or a flush."""
        raise NeedsThread

    def lease(self) -> Lease:
        return Lease(self.folder)

    def forget_lease(self, lease: str) -> None:  # noqa: B027
        """Undo whatever `lease` did in the database."""

    def is_held(self, lease: str) -> bool:
        return leases.is_held(self.folder, lease)

    def is_local(self, lease: str) -> bool:
        """Whether its holder ran on this machine, and so saw the files that this process sees."""
        return True

    def check_in_place(self) -> None:  # noqa: B027
        """Raises if other processes would no longer open the same database as this connection has."""

    def limit_waits(self) -> None:  # noqa: B027
        """Give up on a statement that takes seconds. A gateway asks for this, and a long command does not."""

    def migrate(self) -> None:
        scripts = sorted(_MIGRATIONS.glob("*.sql"))
        if self._version() == len(scripts):
            return
        with self.transaction():
            if (version := self._version()) > len(scripts):
                raise StoreError(f"{self.name} was written by a newer Holdgate. Upgrade Holdgate to open it.")
            for number, script in enumerate(scripts[version:], version + 1):
                self._apply(script.read_text(encoding="utf-8"), number)
