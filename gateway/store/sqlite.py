"""SQLite in WAL mode, in a folder that only its user can open."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import apsw

from holdgate.model.errors import StoreError
from holdgate.store.connection import BUSY_SECONDS, Row, SqlConnection, private_folder
from holdgate.store.write_queue import NeedsThread
from holdgate.system import IS_WINDOWS

T = TypeVar("T")
_WRITE_LOCK_BYTE = 120  # of the `-shm` file
_CHECKPOINT_PAGES = 1000  # a commit that leaves more in the write-ahead log copies them to the database, and flushes


class SqliteConnection(SqlConnection):
    is_in_process = True

    def __init__(self, folder: Path) -> None:
        self.folder = private_folder(folder)
        self.name = str(path := folder / "holdgate.db")
        self._durable: bool | None = None
        self._may_wait = True
        self._files: dict[str, int | None] = {}
        try:
            self._db = apsw.Connection(self.name)
            path.chmod(0o600)  # SQLite gives its other files the same mode
            self._wait_for_locks(BUSY_SECONDS * 1000)
            self._db.pragma("fullfsync", True)  # on macOS, a plain flush stops at the drive's cache
            self._db.pragma("secure_delete", True)  # or pruned text would linger in free space
            self._use_wal()
            self._version()  # a first read opens the write-ahead log
        except (apsw.Error, OSError) as error:
            raise self._failure(error) from error
        self._files = {file: _inode(file) for file in (self.name, f"{self.name}-wal", f"{self.name}-shm")}

    def run(self, sql: str, *values: Any) -> list[Row]:
        try:
            return self._db.execute(sql, values).fetchall()
        except apsw.Error as error:
            if isinstance(error, apsw.BusyError) and not self._may_wait:
                raise NeedsThread from None
            raise self._failure(error) from error

    def without_waiting(self, work: Callable[[], T]) -> T:
        self._allow_waiting(False)
        try:
            if self._is_flush_near():
                raise NeedsThread
            return work()
        finally:
            self._allow_waiting(True)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        self.check_in_place()
        if durable != self._durable:
            self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self._db.in_transaction:
                self.run("ROLLBACK")

    def check_in_place(self) -> None:
        """An open file outlives its name. What this process wrote there, no other would see, and the reverse."""
        if [*map(_inode, self._files)] != [*self._files.values()]:
            fix = "Restart the AI client, or `holdgate serve`, to use the new file."
            raise StoreError(f"The store {self.name} was deleted or replaced after this gateway opened it. {fix}")

    def check(self) -> None:
        if (found := self.run("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise StoreError(f"The store {self.name} is damaged: {found}.")

    def compact(self, rewrite_below: int) -> bool:
        if self.run("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0] < rewrite_below:
            self.run("VACUUM")
        self.run("PRAGMA wal_checkpoint(PASSIVE)")  # most of the work, without the write lock
        self._wait_for_locks(20)  # in milliseconds; it holds the write lock while it waits for readers
        try:
            return not self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
        finally:
            self._wait_for_locks(BUSY_SECONDS * 1000)

    def size(self) -> int:
        pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(self.run(f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}")[0][0])

    def close(self) -> None:
        self._db.close()

    def _wait_for_locks(self, milliseconds: int) -> None:
        self._db.set_busy_timeout(milliseconds)
        if IS_WINDOWS:  # try again and again, rather than queue for the lock: Wine never serves that queue
            self._db.setlk_timeout(0, 0)

    def _allow_waiting(self, may_wait: bool) -> None:
        self._may_wait = may_wait
        self._wait_for_locks(BUSY_SECONDS * 1000 if may_wait else 0)
        self._db.wal_autocheckpoint(_CHECKPOINT_PAGES if may_wait else 0)

    def _is_flush_near(self) -> bool:
        """Even a commit that is not durable flushes, if it ends a write-ahead log or begins a new one."""
        try:
            _, pages, copied = self._db.execute("PRAGMA wal_checkpoint(NOOP)").get
        except apsw.Error:
            return True
        return not copied < pages < _CHECKPOINT_PAGES

    def _use_wal(self) -> None:
        """Changing the journal mode ignores the busy timeout, and first starts do come together."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._db.pragma("journal_mode", "wal")
                return
            except apsw.BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _version(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def _apply(self, script: str, version: int) -> None:
        self.run(f"{script}; PRAGMA user_version = {version}")

    def _failure(self, error: Exception) -> StoreError:
        if isinstance(error, apsw.BusyError):
            fix = _lock_holder(f"{self.name}-shm") or "Another process has locked it. End that process, or wait."
        elif isinstance(error, apsw.FullError | apsw.IOError):
            fix = "Its disk may be full. Free some space, and calls will work again."
        elif isinstance(error, apsw.CorruptError | apsw.NotADBError):
            fix = "Restore it from a backup, or move it aside to start afresh."
        else:
            fix = "Check that you can write to its folder, and run `holdgate doctor`."
        return StoreError(f"The store {self.name} cannot be used: {error}. {fix}")


def _inode(file: str) -> int | None:
    try:
        return os.stat(file).st_ino
    except OSError:
        return None


def _lock_holder(shared_memory: str) -> str | None:
    """Who has the write lock, where Linux tells. Opening the file to ask would drop this process's own locks on it."""
    with suppress(OSError):
        write_lock = rf"WRITE +(\d+) \w+:\w+:{_inode(shared_memory)} {_WRITE_LOCK_BYTE} "
        if found := re.search(write_lock, Path("/proc/locks").read_text()):
            state = Path(f"/proc/{(pid := found[1])}/stat").read_bytes().rpartition(b") ")[2][:1]
            if state in b"Tt":
                fix = f"Resume it with `fg` or `kill -CONT {pid}`, or end it."
                return f"Process {pid} has locked it, and is suspended, as by Ctrl-Z. {fix}"
            return f"Process {pid} has locked it. Wait for that process, or end it."
    return None
